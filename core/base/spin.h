/* A short spin before sleeping, which gives itself up while it is not paying. */
#ifndef FX_BASE_SPIN_H
#define FX_BASE_SPIN_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Spins to forgo, while they keep coming to nothing. */
typedef struct {
    uint16_t skip;
    uint8_t misses; /* in a row */
} fx_backoff;

/* One thread's recent luck. Zero to start. */
typedef struct {
    fx_backoff pausing, yielding;
    bool crowded; /* the last yield ran another thread, so pausing would only delay it */
    bool patient; /* set by its user: pause for three times the limit, unless it never pays */
} fx_spin;

/* The usual limit of a spin, in nanoseconds. Tests set it to 0 to exercise parking. */
extern _Atomic(int64_t) fx__spin_limit;

/* For a spin that is known not to pay, such as a new thread's while others are being started. */
static inline void fx__spin_forgo_next(fx_spin *spin) {
    spin->pausing.skip = 1;
}

/* Polls ready(arg) for a short while, not past the deadline. Returns whether it became true. */
bool fx__spin_until(fx_spin *spin, bool (*ready)(void *), void *arg, int64_t deadline);

/* The same, but lets any thread that shares the CPU run. That is best for throughput, and bad for
 * latency: the kernel moves a thread to an idle CPU when it wakes, but not when it has yielded. */
bool fx__yield_until(fx_spin *spin, bool (*ready)(void *), void *arg, int64_t deadline);

#endif
