/* Scenarios whose contenders report set figures, or go wrong in set ways. */
#include "bench/scenario.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    RIGHT_ANSWER = 42
};

static uint64_t right_answer(void) {
    return RIGHT_ANSWER;
}

static void answer(uint64_t result) {
    bench_start();
    bench_stop(1);
    bench_result(result);
}

/* The warm-up is far off. The trials after it report base, base + 1, base + 2... */
static void report_from(long base) {
    for (long trial = -1; bench_next(); trial++) {
        answer(RIGHT_ANSWER);
        bench_report("delay", trial < 0 ? 1e9 : (double)(base + trial));
    }
}

static void ours(void) {
    report_from(bench_param("base"));
}

static void slower(void) {
    report_from(296);
}

BENCH_CONTENDER("figures", "slower", slower)
BENCH_CONTENDER("figures", "fastexec", ours)
BENCH_SCENARIO(.name = "figures/a", .summary = "It's \"100%\" <set> & `fixed`",
               .workload = "figures", .metrics = "delay",
               .params = "base=96 n=1000000 task_ns=0 producers=1 capacity=8",
               .targets = {{.against = "slower", .ratio = 3},
                           {.against = "slower", .ratio = 4},
                           {.against = BENCH_BEST_PEER, .ratio = 2},
                           {.absolute = true, .limit = 99}})
BENCH_SCENARIO(.name = "figures/ab", .workload = "figures", .metrics = "delay",
               .params = "base=316", .expect = right_answer,
               .targets = {{.against = "slower", .ratio = BENCH_WITHIN(5), .slack = 20},
                           {.against = BENCH_BEST_RIVAL, .ratio = 2},
                           {.against = "slower", .ratio = BENCH_WITHIN(10), .or_previous = true}})
BENCH_SCENARIO(.name = "figures/large", .workload = "figures", .metrics = "delay",
               .params = "base=1", .tier = BENCH_LARGE)

static void misbehave(void) {
    const char *fault = bench_text_param("fault");
    if (strcmp(fault, "skip") == 0)
        bench_skip();
    while (bench_next()) {
        if (strcmp(fault, "die") == 0)
            raise(SIGTERM);
        while (strcmp(fault, "hang") == 0)
            pause();
        if (strcmp(fault, "mute") != 0)
            answer(RIGHT_ANSWER + (strcmp(fault, "wrong") == 0));
    }
    if (strcmp(fault, "teardown") == 0)
        _Exit(3);
}

BENCH_CONTENDER("faults", "fastexec", slower)
BENCH_CONTENDER("faults", "faulty", misbehave)
BENCH_SCENARIO(.name = "faults/known", .workload = "faults", .params = "fault=none",
               .expect = right_answer, .tier = BENCH_LARGE)
BENCH_SCENARIO(.name = "faults/agreed", .workload = "faults", .params = "fault=none",
               .tier = BENCH_LARGE)

static void describe_process(void) {
    cpu_set_t allowed;
    BENCH_REQUIRE(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    for (int trial = 0; bench_next(); trial++) {
        answer(RIGHT_ANSWER);
        bench_report("cpu_count", CPU_COUNT(&allowed));
        bench_report("trial_count", trial);
    }
}

BENCH_CONTENDER("process", "fastexec", describe_process)
BENCH_SCENARIO(.name = "process", .workload = "process", .metrics = "cpu_count trial_count",
               .params = "cpus=1 cold=1 neighbours=1", .tier = BENCH_LARGE)
