/* The cheapest clock there is, for decisions that only affect speed. Its rate is known only to
 * within a factor of two, and it may jump when a thread changes CPU. */
#ifndef FX_FORKJOIN_TICKS_H
#define FX_FORKJOIN_TICKS_H

#include <fastexec/time.h>

#ifdef __x86_64__
#define FX_TICKS(nanoseconds) (UINT64_C(3) * (nanoseconds))
#else
#define FX_TICKS(nanoseconds) (UINT64_C(1) * (nanoseconds))
#endif

static inline uint64_t fx__ticks(void) {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return (uint64_t)fx_now();
#endif
}

#endif
