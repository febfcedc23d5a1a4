#include "bench/workloads/lookups.h"

#include <stdlib.h>
#include <string.h>

enum {
    KEYS_IN_A_TRIAL = 20000000,
    HASHES_IN_A_TRIAL = 1000000,
    HASH_ROUNDS = 24,
    LANES = 4, /* at a time, because gcc's -O2 leaves a loop of unknown length scalar */
};

BENCH_KERNEL void bench_count_keys(size_t begin, size_t end, void *counts, void *keys) {
    const uint32_t *key = ((bench_keys *)keys)->keys;
    for (size_t i = begin; i < end; i++)
        ((uint32_t *)counts)[key[i]]++;
}

BENCH_KERNEL void bench_add_counts(void *restrict counts, const void *restrict more, void *keys) {
    size_t bins = ((bench_keys *)keys)->bins;
    for (size_t bin = 0; bin < bins; bin += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            ((uint32_t *)counts)[bin + lane] += ((const uint32_t *)more)[bin + lane];
}

void bench_run_histogram(void (*count)(bench_keys *keys, uint32_t *counts)) {
    bench_keys keys = {(size_t)bench_param("n"), (size_t)bench_param("bins"), NULL};
    BENCH_REQUIRE(keys.bins % LANES == 0);
    keys.keys = bench_alloc(keys.count, sizeof *keys.keys);
    uint32_t *counts = bench_alloc(keys.bins, sizeof *counts);
    unsigned seed = 1;
    for (size_t i = 0; i < keys.count; i++)
        keys.keys[i] = (uint32_t)((size_t)rand_r(&seed) % keys.bins);
    long repeats = (long)(KEYS_IN_A_TRIAL / (keys.count + keys.bins)) + 1;
    while (bench_next()) {
        bench_start();
        for (long repeat = 0; repeat < repeats; repeat++)
            count(&keys, memset(counts, 0, keys.bins * sizeof *counts));
        bench_stop(repeats);
        uint64_t check = 0;
        for (size_t bin = 0; bin < keys.bins; bin++)
            check += counts[bin] * (bin + 1);
        bench_result(check);
    }
    free(counts);
    free(keys.keys);
}

/* No two numbers have the same hash. */
static inline uint64_t hash(uint64_t number) {
    for (int round = 0; round < HASH_ROUNDS; round++)
        number = (number ^ number >> 29) * UINT64_C(0xbf58476d1ce4e5b9) + 1;
    return number;
}

BENCH_KERNEL size_t bench_find(size_t begin, size_t end, void *wanted) {
    while (begin < end && hash(begin) != *(uint64_t *)wanted)
        begin++;
    return begin;
}

void bench_run_find(size_t (*find)(size_t count, void *wanted)) {
    size_t count = (size_t)bench_param("n"), hit = count * (size_t)bench_param("hit_percent") / 100;
    uint64_t wanted = hash(hit);
    long repeats = (long)(HASHES_IN_A_TRIAL / (hit + HASH_ROUNDS)) + 1;
    while (bench_next()) {
        long right = 0;
        bench_start();
        for (long repeat = 0; repeat < repeats; repeat++)
            right += find(count, &wanted) == hit;
        bench_stop(repeats);
        bench_result(right == repeats);
    }
}
