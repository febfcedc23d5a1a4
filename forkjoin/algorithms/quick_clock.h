/* The cheapest clock there is, in nanoseconds, for decisions that only affect speed. A short loop
 * reads it twice, and would notice fx_now(). Its rate is right to a few percent, and it may jump
 * when a thread changes CPU. */
#ifndef FX_FORKJOIN_QUICK_CLOCK_H
#define FX_FORKJOIN_QUICK_CLOCK_H

#include "core/base/cpu.h"

#include <fastexec/time.h>

#include <stdatomic.h>

#ifdef __x86_64__
/* The length of one tick of the cycle counter, in 2^-32 ns. 0 until it has been measured. */
extern _Atomic(uint64_t) fx__tick_length;
__attribute__((cold)) uint64_t fx__measure_tick(void);

static inline uint64_t fx__quick_now(void) {
    /* Relaxed: pairs with nothing, since it is set once and stands for no other data. */
    uint64_t length = atomic_load_explicit(&fx__tick_length, memory_order_relaxed);
    if (fx__unlikely(!length))
        length = fx__measure_tick();
    return (uint64_t)((__uint128_t)__builtin_ia32_rdtsc() * length >> 32);
}
#else
static inline uint64_t fx__quick_now(void) {
    return (uint64_t)fx_now();
}
#endif

/* The time from `*mark` to now, which becomes the mark. */
static inline uint64_t fx__lap(uint64_t *mark) {
    uint64_t before = *mark;
    *mark = fx__quick_now();
    return *mark > before ? *mark - before : 0;
}

#endif
