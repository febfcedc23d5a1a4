/* OpenMP in the histogram and the search. */
#include "bench/workloads/lookups.h"
#include "bench/peers/openmp/team.h"

#include <stdatomic.h>

enum {
    SEARCH_CHUNK = 256
};

static void count_keys(bench_keys *keys, uint32_t *counts) {
#pragma omp parallel reduction(+ : counts[:keys->bins])
    {
        share own = own_share(keys->count);
        bench_count_keys(own.begin, own.end, counts, keys);
    }
}

static void histogram(void) {
    size_team();
    bench_run_histogram(count_keys);
}
BENCH_CONTENDER("histogram", "libgomp", histogram)

/* By hand, since a worksharing loop can be left early only if the environment allows it. */
static size_t find_first(size_t count, void *wanted) {
    atomic_size_t next = 0, first = count;
#pragma omp parallel
    for (size_t begin; (begin = atomic_fetch_add(&next, SEARCH_CHUNK)) < first;) {
        size_t end = begin + SEARCH_CHUNK < count ? begin + SEARCH_CHUNK : count;
        size_t index = bench_find(begin, end, wanted);
        if (index < end) {
#pragma omp critical
            first = index < first ? index : first;
        }
    }
    return first;
}

static void search(void) {
    size_team();
    bench_run_find(find_first);
}
BENCH_CONTENDER("find", "libgomp", search)
