/* The deque, from one or two slots, so that it wraps and grows under its thieves. */
#include "core/sched/deque.h"
#include "tests/model/model.h"

enum {
    JOBS = 6
};

static fx_deque deque;
static int payload[JOBS];
static model_tally taken[JOBS];
static uintptr_t pushed;

static void push(size_t count) {
    fx_job jobs[JOBS];
    for (size_t i = 0; i < count; i++, pushed++) {
        payload[pushed] = 1;
        jobs[i] = (fx_job){pushed, &payload[pushed]};
    }
    REQUIRE(fx__deque_push(&deque, jobs, count));
}

static void consume(fx_job job) {
    REQUIRE(job.code < JOBS && job.data == &payload[job.code]);
    REQUIRE(payload[job.code]++ == 1);
    REQUIRE(model_count(&taken[job.code]) == 1);
}

static bool take_by(bool (*take)(fx_deque *, fx_job *)) {
    fx_job job;
    bool found = take(&deque, &job);
    if (found)
        consume(job);
    return found;
}

static bool in_bulk; /* thieves take several jobs at once, and so the owner never pops */

static void thief(void *unused) {
    uintptr_t least = 0;
    for (int turn = 0; turn < 3; turn++) {
        fx_job jobs[3];
        size_t count = in_bulk ? fx__deque_take_many(&deque, jobs, 1 + model_choose(3))
                               : fx__deque_take(&deque, jobs);
        for (size_t i = 0; i < count; i++) {
            REQUIRE(jobs[i].code >= least);
            least = jobs[i].code + 1;
            consume(jobs[i]);
        }
    }
}

static void race_thieves(void (*owner)(void)) {
    int thieves[] = {model_spawn(thief, NULL), model_spawn(thief, NULL)};
    owner();
    model_join(thieves[0]);
    model_join(thieves[1]);
    for (int i = 0; i < JOBS; i++)
        REQUIRE(model_tallied(&taken[i]) == 1);
    fx__deque_destroy(&deque);
}

static void push_some(void) {
    push(pushed + 1 < JOBS ? 1 + model_choose(2) : 1);
}

static void push_and_take(void) {
    bool (*take)(fx_deque *, fx_job *) = in_bulk ? fx__deque_take : fx__deque_pop;
    while (pushed < JOBS) {
        if (model_choose(2))
            push_some();
        else
            take_by(take);
    }
    while (take_by(take))
        continue;
}

MODEL(deque_gives_each_job_to_one_taker, 60000) {
    REQUIRE(fx__deque_init(&deque, 1U << model_choose(2)) == 0);
    push(model_choose(4));
    race_thieves(push_and_take);
}

MODEL(deque_gives_each_job_to_one_taker_in_bulk, 60000) {
    in_bulk = true;
    REQUIRE(fx__deque_init(&deque, 1U << model_choose(2)) == 0);
    push(1 + model_choose(3));
    race_thieves(push_and_take);
}
