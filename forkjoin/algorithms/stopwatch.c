/* Measuring the cycle counter's rate, which Linux does not tell a process. */
#include "forkjoin/algorithms/stopwatch.h"

#include <sys/param.h>

#ifdef __x86_64__
/* Some hundred readings of the clock, so that the cost of one is an error of about 1%. */
#define SAMPLE_TIME FX_US(3)

_Atomic(uint64_t) fx__tick_length;

static uint64_t sample_tick_length(void) {
    int64_t began = fx_now(), elapsed;
    uint64_t first_tick = __builtin_ia32_rdtsc();
    do
        elapsed = fx_now() - began;
    while (elapsed < SAMPLE_TIME);
    uint64_t ticks = __builtin_ia32_rdtsc() - first_tick;
    return (uint64_t)(((__uint128_t)elapsed << 32) / MAX(ticks, 1)) + 1;
}

uint64_t fx__measure_tick(void) {
    /* The median of three, since an interrupt can spoil one. */
    uint64_t a = sample_tick_length(), b = sample_tick_length(), c = sample_tick_length();
    uint64_t median = MAX(MIN(a, b), MIN(MAX(a, b), c));
    atomic_store(&fx__tick_length, median);
    return median;
}
#endif
