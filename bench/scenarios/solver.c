/* The scenarios for what solvers do with loops: time steps, histograms, searches and extremes. */
#include "bench/scenario.h"

static uint64_t every_item(void) {
    return (uint64_t)bench_param("n");
}

static uint64_t every_cell(void) {
    return (uint64_t)(bench_param("side") * bench_param("side"));
}

static uint64_t always_right(void) {
    return 1;
}

static void add_two_loops(int side) {
    bench_add_scenario(&(bench_scenario){
        .name = BENCH_TEXT("loop/two-%d", side),
        .summary = BENCH_TEXT("A stencil and an update in turn, on a grid of side %d", side),
        .workload = "two-loops",
        .without = "fastexec-pinned",
        .params = BENCH_TEXT("side=%d", side),
        .expect = every_cell,
        .targets = {{.against = "libgomp", .ratio = BENCH_WITHIN(5)}}});
}

static void add_gapped_loop(int microseconds) {
    bench_add_scenario(&(bench_scenario){
        .name = BENCH_TEXT("loop/gap-%dus", microseconds),
        .summary = BENCH_TEXT("Loops of %d us, with 100 us of serial work between", microseconds),
        .workload = "gapped-loop",
        .without = "fastexec-pinned",
        .params = BENCH_TEXT("n=%d gap_us=100", 10 * microseconds),
        .metrics = "loop",
        .expect = every_item,
        .targets = {{.against = "libgomp", .ratio = BENCH_WITHIN(10)}}});
}

static void add_stream(long count, int loops) {
    bench_add_scenario(&(bench_scenario){
        .name = BENCH_TEXT("loop/barriers-%ld", count),
        .summary = BENCH_TEXT("Calls of membarrier in %d loops of %ld items", loops, count),
        .workload = "loop-stream",
        .params = BENCH_TEXT("n=%ld loops=%d", count, loops),
        .metrics = "membarrier_count",
        .expect = always_right,
        .targets = {{.absolute = true, .limit = 0}}});
}

static void add_neighbours(bool first_call) {
    bench_add_scenario(
        &(bench_scenario){.name = BENCH_TEXT("loop/neighbours%s", first_call ? "-first" : ""),
                          .summary = BENCH_TEXT("64 costly neighbours among 100,000 cheap items%s",
                                                first_call ? ", first call" : ""),
                          .workload = "skewed-loop",
                          .without = "fastexec-pinned",
                          .params = BENCH_TEXT("n=100000 shape=neighbours cold=%d", first_call),
                          .expect = every_item,
                          .targets = {{.against = "serial", .ratio = 1.7}}});
}

static void add_histogram(long count, long bins) {
    bench_add_scenario(
        &(bench_scenario){.name = BENCH_TEXT("reduce/bins-%ld-%ld", bins, count),
                          .summary = BENCH_TEXT("Count %ld keys into %ld bins", count, bins),
                          .workload = "histogram",
                          .params = BENCH_TEXT("n=%ld bins=%ld", count, bins),
                          .targets = {{.against = "serial", .ratio = BENCH_WITHIN(3)},
                                      {.against = "libgomp", .ratio = BENCH_WITHIN(25)}}});
}

static void add_search(const char *name, long count, int percent, double over_serial) {
    bench_add_scenario(&(bench_scenario){
        .name = BENCH_TEXT("find/%s", name),
        .summary = percent < 100 ? BENCH_TEXT("Find a match %d%% into %ld items", percent, count)
                                 : BENCH_TEXT("Find no match in %ld items", count),
        .workload = "find",
        .params = BENCH_TEXT("n=%ld hit_percent=%d", count, percent),
        .expect = always_right,
        .rounds = 5,
        .targets = {{.against = "serial", .ratio = over_serial, .slack = 200},
                    {.against = "libgomp", .ratio = BENCH_WITHIN(5)}}});
}

static void add_doubles(const char *workload, const char *what, long count) {
    bench_add_scenario(&(bench_scenario){
        .name = BENCH_TEXT("reduce/%s-%ld", workload, count),
        .summary = BENCH_TEXT("%s of %ld doubles", what, count),
        .workload = workload,
        .params = BENCH_TEXT("n=%ld", count),
        .rounds = 5,
        .targets = {{.against = BENCH_BEST_RIVAL, .ratio = BENCH_WITHIN(10), .slack = 30}}});
}

BENCH_AT_START {
    add_two_loops(240);
    add_two_loops(400);
    add_gapped_loop(28);
    add_gapped_loop(70);
    add_stream(10000, 2000);
    add_stream(1000000, 30);
    add_neighbours(true);
    add_neighbours(false);
    for (long count = 100000; count <= 10000000; count *= 10) {
        add_histogram(count, 65536);
        add_histogram(count, 262144);
    }
    add_search("early", 4000000, 1, 1.8);
    add_search("middle", 1000000, 40, 1.8);
    add_search("nowhere", 1000000, 100, 1.8);
    add_search("short", 20, 50, 1);
    for (long count = 1000; count <= 1000000; count *= 1000) {
        add_doubles("sum", "The reproducible sum", count);
        add_doubles("extremes", "The places of the least and the greatest", count);
    }
}
