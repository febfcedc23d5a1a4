/* The sorting workloads. Both take the parameters n and pattern. A short array is one of many
 * different ones, so that the CPU cannot learn its branches. */
#ifndef BENCH_WORKLOADS_SORTING_H
#define BENCH_WORKLOADS_SORTING_H

#include "bench/driver/driver.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int (*bench_compare_fn)(const void *a, const void *b, void *arg);

/* 64-bit keys. */
void bench_typed_sort(void (*sort)(uint64_t *keys, size_t count));

/* Elements of `size` bytes that start with a 32-bit key. `sort` is called as qsort_r is. */
void bench_generic_sort(void (*sort)(void *base, size_t count, size_t size,
                                     bench_compare_fn compare, void *arg));

#ifdef __cplusplus
}
#endif

#endif
