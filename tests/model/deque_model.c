/* The deque, from one or two slots, so that it wraps and grows under its thieves. */
#include "core/sched/lease.h"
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

static void thief(void *unused) {
    uintptr_t least = 0;
    for (int i = 0; i < 3; i++) {
        fx_job job;
        fx__lease_recall(&deque);
        if (!fx__deque_take(&deque, &job))
            continue;
        REQUIRE(job.code >= least);
        least = job.code + 1;
        consume(job);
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

static void push_and_pop(void) {
    while (pushed < JOBS) {
        if (model_choose(2))
            push_some();
        else
            take_by(fx__deque_pop);
    }
    while (take_by(fx__deque_pop))
        continue;
}

MODEL(deque_gives_each_job_to_one_taker, 60000) {
    REQUIRE(fx__deque_init(&deque, 1U << model_choose(2)) == 0);
    push(model_choose(4));
    race_thieves(push_and_pop);
}

static void lease_and_take(void) {
    while (pushed < JOBS) {
        if (model_choose(2) && take_by(fx__lease_take))
            continue;
        (model_choose(4) ? fx__lease_begin : fx__lease_end)(&deque);
        push_some();
    }
    while (take_by(fx__lease_take))
        continue;
}

MODEL(deque_under_lease_gives_each_job_to_one_taker, 60000) {
    fx__fence_init();
    REQUIRE(fx__deque_init(&deque, 1U << model_choose(2)) == 0);
    fx__lease_begin(&deque);
    push(1 + model_choose(3));
    race_thieves(lease_and_take);
}
