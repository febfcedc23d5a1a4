/* The cheapest way there is to time a piece of work, for decisions that only affect speed. A short
 * loop would notice two calls of fx_now(). Times are right to a few percent, but may be anything
 * when a thread changes CPU. */
#ifndef FX_FORKJOIN_STOPWATCH_H
#define FX_FORKJOIN_STOPWATCH_H

#include "core/base/cpu.h"

#include <fastexec/time.h>

#include <stdatomic.h>

typedef struct {
    uint64_t ticks; /* when it was started */
} fx_stopwatch;

#ifdef __x86_64__
/* The length of one tick of the cycle counter, in 2^-32 ns. 0 until it has been measured. */
extern _Atomic(uint64_t) fx__tick_length;
__attribute__((cold)) uint64_t fx__measure_tick(void);

static inline fx_stopwatch fx__stopwatch(void) {
    return (fx_stopwatch){__builtin_ia32_rdtsc()};
}

static inline uint64_t fx__nanoseconds(uint64_t ticks) {
    /* Relaxed: pairs with nothing, since it stands for no other data. */
    uint64_t length = atomic_load_explicit(&fx__tick_length, memory_order_relaxed);
    return (uint64_t)((__uint128_t)ticks * (fx__likely(length) ? length : fx__measure_tick()) >>
                      32);
}
#else
static inline fx_stopwatch fx__stopwatch(void) {
    return (fx_stopwatch){(uint64_t)fx_now()};
}

static inline uint64_t fx__nanoseconds(uint64_t ticks) {
    return ticks;
}
#endif

/* Returns the nanoseconds since the stopwatch was started, and starts it again. */
static inline uint64_t fx__lap(fx_stopwatch *watch) {
    uint64_t began = watch->ticks;
    *watch = fx__stopwatch();
    return fx__likely(watch->ticks > began) ? fx__nanoseconds(watch->ticks - began) : 0;
}

#endif
