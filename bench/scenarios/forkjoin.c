/* The fork-join scenarios. */
#include "bench/scenario.h"

static uint64_t fibonacci(void) {
    uint64_t current = 0, next = 1;
    for (long n = bench_param("depth"); n > 0; n--) {
        next += current;
        current = next - current;
    }
    return current;
}

static uint64_t one_more_than_depth(void) {
    return (uint64_t)bench_param("depth") + 1;
}

static uint64_t every_item(void) {
    return (uint64_t)bench_param("n");
}

BENCH_SCENARIO(.name = "forkjoin/fib-27", .summary = "fib(27), a fork at every call",
               .workload = "fib", .without = "fastexec-pinned", .params = "depth=27",
               .expect = fibonacci, .rounds = 5, .tier = BENCH_DEMO,
               .targets = {{.against = "mutex", .ratio = 2}, BENCH_TWICE_PEERS})

BENCH_SCENARIO(.name = "forkjoin/fib-36", .summary = "fib(36), a fork at every call",
               .workload = "fib", .only = "fastexec,fastexec-1,rayon", .params = "depth=36",
               .expect = fibonacci, .targets = {{.against = "rayon", .ratio = 8}})

BENCH_SCENARIO(.name = "forkjoin/fib-36-alone",
               .summary = "fib(36) on one thread, beside plain recursion with every call real",
               .workload = "fib", .only = "fastexec,serial,serial-calls",
               .params = "depth=36 workers=1", .expect = fibonacci,
               .targets = {{.against = "serial-calls", .ratio = 1}})

BENCH_SCENARIO(.name = "forkjoin/two-way", .summary = "fib(30), a two-way join at every call",
               .workload = "fib-by-join", .params = "depth=30", .expect = fibonacci,
               .targets = {{.against = "rayon", .ratio = 2}})

BENCH_SCENARIO(.name = "forkjoin/group", .summary = "fib(30), a group of one child at every call",
               .workload = "fib-by-group", .params = "depth=30", .expect = fibonacci,
               .targets = {{.against = "rayon", .ratio = 2}})

BENCH_AT_START {
    for (int forks = 7; forks <= 10; forks += 3)
        bench_add_scenario(&(bench_scenario){
            .name = BENCH_TEXT("forkjoin/wide-%d", forks),
            .summary = BENCH_TEXT("A tree with %d forks a node and empty leaves, alone", forks),
            .workload = "wide-tree",
            .params = BENCH_TEXT("forks=%d depth=%d workers=1", forks, forks == 7 ? 8 : 7),
            .targets = {{.against = "serial-calls", .ratio = BENCH_WITHIN(10)}}});
}

BENCH_SCENARIO(.name = "forkjoin/long-leaf",
               .summary = "60 forks of 5 ms, then a 300 ms leaf before any join",
               .workload = "long-leaf", .params = "depth=60 fork_ms=5 leaf_ms=300",
               .expect = one_more_than_depth, .rounds = 3,
               .targets = {{.absolute = true, .limit = 330e6}})

/* Twice oneTBB or, where its overhead leaves no such room, within 10% of perfect. */
#define SEARCH_TARGETS                                                                             \
    {                                                                                              \
        {.against = "onetbb", .ratio = 2},                                                         \
            {.against = "serial", .ratio = 2 * BENCH_WITHIN(10), .or_previous = true},             \
    }

BENCH_SCENARIO(.name = "forkjoin/queens", .summary = "12 queens, a fork for every placement",
               .workload = "queens", .params = "depth=12", .targets = SEARCH_TARGETS)

BENCH_SCENARIO(.name = "forkjoin/unbalanced",
               .summary = "Count a random tree whose subtrees differ vastly in size",
               .workload = "unbalanced", .params = "depth=8000", .targets = SEARCH_TARGETS)

BENCH_SCENARIO(.name = "forkjoin/tree-sum", .summary = "Sum a binary tree of 16 million nodes",
               .workload = "tree-sum", .params = "depth=24", .rounds = 5, .targets = SEARCH_TARGETS)

static void add_light_loop(long count, const char *size, bool paused) {
    bench_scenario scenario = {
        .name = BENCH_TEXT("loop/%s-%s", paused ? "paused" : "hot", size),
        .summary = BENCH_TEXT("Add 1 to each of %ld floats, %s", count,
                              paused ? "after a pause of 5 ms" : "again and again"),
        .workload = "light-loop",
        .without = "fastexec-pinned",
        .params = BENCH_TEXT("n=%ld pause_us=%d", count, paused ? 5000 : 0),
        .expect = every_item,
        .tier = count > 10000000 ? BENCH_LARGE : BENCH_USUAL,
        .targets = {{.against = BENCH_BEST_RIVAL, .ratio = BENCH_WITHIN(10), .slack = 30}}};
    if (paused)
        scenario.targets[0] = (bench_target){0};
    if (count == 1000 && !paused) {
        scenario.targets[1] = (bench_target)BENCH_TWICE_PEERS;
        scenario.targets[2] = (bench_target){.against = "serial", .ratio = BENCH_WITHIN(30)};
    }
    bench_add_scenario(&scenario);
}

BENCH_AT_START {
    const char *sizes[] = {"10", "100", "1k", "10k", "100k", "1m", "10m", "100m"};
    for (int paused = 0; paused < 2; paused++) {
        long count = 10;
        for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++, count *= 10)
            add_light_loop(count, sizes[i], paused);
    }
}

BENCH_SCENARIO(.name = "loop/triangular", .summary = "Each item costs more than the last",
               .workload = "skewed-loop", .without = "fastexec-pinned",
               .params = "n=10000 shape=triangular", .expect = every_item,
               .targets = {{.against = "serial", .ratio = 1.85}})

BENCH_SCENARIO(.name = "loop/random", .summary = "One item in 64 has nine tenths of the work",
               .workload = "skewed-loop", .without = "fastexec-pinned",
               .params = "n=10000 shape=random", .expect = every_item,
               .targets = {{.against = "serial", .ratio = 1.85}})

#define BESIDE_PINNED .only = "fastexec fastexec-pinned"

BENCH_SCENARIO(.name = "pinned/loop", .summary = "Add 1 to 100,000 floats, unpinned and pinned",
               .workload = "light-loop", .params = "n=100000 pause_us=0", .expect = every_item,
               BESIDE_PINNED)

BENCH_SCENARIO(.name = "pinned/fib", .summary = "fib(36), unpinned and pinned", .workload = "fib",
               .params = "depth=36", .expect = fibonacci, BESIDE_PINNED)

static void add_solver(const char *size, const char *grid, bool crowded) {
    bench_add_scenario(
        &(bench_scenario){.name = BENCH_TEXT("cg/%s%s", size, crowded ? "-neighbour" : ""),
                          .summary = BENCH_TEXT("An iteration of conjugate gradient, %s unknowns%s",
                                                size, crowded ? ", beside a busy process" : ""),
                          .workload = "poisson",
                          .params = BENCH_TEXT("%s neighbours=%d", grid, crowded),
                          .rounds = crowded ? 5 : 9,
                          .targets = {{.against = "libgomp", .ratio = 1}}});
}

BENCH_AT_START {
    for (int crowded = 0; crowded < 2; crowded++) {
        add_solver("10k", "side=100 iterations=100 solves=8", crowded);
        add_solver("1m", "side=1000 iterations=12 solves=1", crowded);
    }
}
