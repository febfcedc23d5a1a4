/* Counting n keys into bins, and finding the first of n items that matches. */
#ifndef BENCH_WORKLOADS_LOOKUPS_H
#define BENCH_WORKLOADS_LOOKUPS_H

#include "bench/driver/driver.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    size_t count, bins;
    uint32_t *keys;
} bench_keys;

/* What every contender does to its ranges, and to its private bins. */
void bench_count_keys(size_t begin, size_t end, void *counts, void *keys);
void bench_add_counts(void *counts, const void *more, void *keys);

/* Times `count`, which is given zeroed bins. */
void bench_run_histogram(void (*count)(bench_keys *keys, uint32_t *counts));

/* The first match in the range, or `end`. An item takes some tens of nanoseconds. */
size_t bench_find(size_t begin, size_t end, void *wanted);

/* Times `find`, with the match at hit_percent of the way along; at 100 there is none. */
void bench_run_find(size_t (*find)(size_t count, void *wanted));

#ifdef __cplusplus
}
#endif

#endif
