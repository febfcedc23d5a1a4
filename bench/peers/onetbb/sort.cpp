// oneTBB in the typed sort, and std::sort, which it calls on short ranges.
#include "bench/workloads/sorting.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_sort.h>

#include <algorithm>

static void with_onetbb() {
    tbb::global_control limit(tbb::global_control::max_allowed_parallelism, bench_param("workers"));
    bench_typed_sort([](uint64_t *keys, size_t count) { tbb::parallel_sort(keys, keys + count); });
}
BENCH_CONTENDER("typed-sort", "onetbb", with_onetbb)

static void with_std() {
    bench_typed_sort([](uint64_t *keys, size_t count) { std::sort(keys, keys + count); });
}
BENCH_CONTENDER("typed-sort", "std-sort", with_std)
