/* Seeded random numbers (SplitMix64). */
#ifndef TESTS_STRESS_DICE_H
#define TESTS_STRESS_DICE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} dice;

static inline uint64_t roll(dice *d) {
    uint64_t z = d->state += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return z ^ z >> 31;
}

static inline int below(dice *d, int bound) {
    return (int)(roll(d) % (uint64_t)bound);
}

static inline bool one_in(dice *d, int n) {
    return below(d, n) == 0;
}

#define ONE_OF(d, ...)                                                                             \
    ((const int64_t[]){__VA_ARGS__})[below(d, sizeof(int64_t[]){__VA_ARGS__} / sizeof(int64_t))]

#endif
