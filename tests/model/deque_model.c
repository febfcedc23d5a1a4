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

static bool pop(void) {
    fx_job job;
    bool found = fx__deque_pop(&deque, &job);
    if (found)
        consume(job);
    return found;
}

static void thief(void *unused) {
    uintptr_t least = 0;
    for (int i = 0; i < 3; i++) {
        fx_job job;
        if (!fx__deque_take(&deque, &job))
            continue;
        REQUIRE(job.code >= least);
        least = job.code + 1;
        consume(job);
    }
}

MODEL(deque_gives_each_job_to_one_taker, 60000) {
    REQUIRE(fx__deque_init(&deque, 1U << model_choose(2)) == 0);
    push(model_choose(4));
    int thieves[] = {model_spawn(thief, NULL), model_spawn(thief, NULL)};
    while (pushed < JOBS) {
        if (model_choose(2))
            push(pushed + 1 < JOBS ? 1 + model_choose(2) : 1);
        else
            pop();
    }
    while (pop())
        continue;
    model_join(thieves[0]);
    model_join(thieves[1]);
    for (int i = 0; i < JOBS; i++)
        REQUIRE(model_tallied(&taken[i]) == 1);
    fx__deque_destroy(&deque);
}
