/* The scenarios for reduce, scan and sort. */
#include "bench/scenario.h"

static const char *const patterns[] = {"random",   "sorted",     "reversed",
                                       "few-keys", "organ-pipe", NULL};

static void add_sums(long count) {
    bench_add_scenario(
        &(bench_scenario){.name = BENCH_TEXT("reduce/dot-%ld", count),
                          .summary = BENCH_TEXT("A reproducible dot product of %ld doubles", count),
                          .workload = "dot",
                          .params = BENCH_TEXT("n=%ld", count),
                          .targets = {{.against = "libgomp", .ratio = 1}}});
    bench_add_scenario(
        &(bench_scenario){.name = BENCH_TEXT("scan/sum-%ld", count),
                          .summary = BENCH_TEXT("Reproducible prefix sums of %ld doubles", count),
                          .workload = "prefix-sum",
                          .params = BENCH_TEXT("n=%ld", count),
                          .rounds = 5,
                          .tier = count == 1000 || count == 1000000 ? BENCH_USUAL : BENCH_LARGE,
                          .targets = {{.against = BENCH_BEST_RIVAL, .ratio = BENCH_WITHIN(10)}}});
}

static void add_typed_sort(const char *pattern, long count, bench_tier tier) {
    bench_add_scenario(&(bench_scenario){
        .name = BENCH_TEXT("sort/typed-%s-%ld", pattern, count),
        .summary = BENCH_TEXT("Sort %ld 64-bit keys, %s, comparison inlined", count, pattern),
        .workload = "typed-sort",
        .params = BENCH_TEXT("n=%ld pattern=%s", count, pattern),
        .rounds = 5,
        .tier = tier,
        .targets = {{.against = "onetbb", .ratio = count > 1000 && pattern == patterns[0] ? 2 : 1},
                    {.against = "rayon", .ratio = 1}}});
}

static void add_generic_sort(const char *pattern, long count, int size, bench_tier tier) {
    bench_add_scenario(&(bench_scenario){
        .name = BENCH_TEXT("sort/generic-%s-%ldx%d", pattern, count, size),
        .summary = BENCH_TEXT("Sort %ld elements of %d bytes, %s", count, size, pattern),
        .workload = "generic-sort",
        .params = BENCH_TEXT("n=%ld pattern=%s size=%d", count, pattern, size),
        .rounds = 5,
        .tier = tier,
        .targets = {{.against = "qsort_r", .ratio = count > 1000 ? 2 : 1}}});
}

BENCH_AT_START {
    for (long count = 1000; count <= 10000000; count *= 10)
        add_sums(count);
    for (const char *const *pattern = patterns; *pattern; pattern++) {
        bench_tier tier = pattern == patterns ? BENCH_USUAL : BENCH_LARGE;
        for (long count = 10; count <= 100000; count *= 10)
            add_typed_sort(*pattern, count, count <= 1000 ? tier : BENCH_LARGE);
        add_typed_sort(*pattern, 4000000, tier);
        for (long count = 10; count <= 1000; count *= 10)
            add_generic_sort(*pattern, count, 8, tier);
        for (int size = 4; size <= 64; size *= 2)
            add_generic_sort(*pattern, 250000, size,
                             size == 4 || size == 64 ? BENCH_USUAL : BENCH_LARGE);
        add_generic_sort(*pattern, 250000, 256, BENCH_LARGE);
    }
}
