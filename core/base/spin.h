/* Waiting without sleeping. Every spin is bounded by the clock, and gives itself up while it is not
 * paying. */
#ifndef FX_BASE_SPIN_H
#define FX_BASE_SPIN_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* From waking a thread until it runs. A thread that waits for one that it has just woken must spin
 * this long to see the answer. */
#define FX_WAKE_DELAY INT64_C(40000)

/* Spins to forgo, while they keep coming to nothing. */
typedef struct {
    uint16_t skip;
    uint8_t misses; /* in a row */
} fx_backoff;

/* One thread's recent luck. Zero to start. */
typedef struct {
    fx_backoff pausing, yielding;
    bool crowded;   /* the last yield ran another thread, so pausing would only delay it */
    bool forbidden; /* by the settings of the thread's pool */
} fx_spin;

/* No spin lasts longer. Tests set it to 0 to exercise parking. */
extern _Atomic(int64_t) fx__spin_limit;

/* Polls ready(arg) for up to `time`, not past the deadline. Returns whether it became true. With a
 * NULL `spin`, it spins whatever its luck has been. */
bool fx__spin_until(fx_spin *spin, int64_t time, bool (*ready)(void *), void *arg,
                    int64_t deadline);

/* The same for FX_WAKE_DELAY, but lets any thread that shares the CPU run. That is best for
 * throughput, and bad for latency: the kernel moves a thread to an idle CPU when it wakes, but not
 * when it has yielded. */
bool fx__yield_until(fx_spin *spin, bool (*ready)(void *), void *arg, int64_t deadline);

void fx__pause_for(int64_t time);

/* Sleeps for a moment, while another thread finishes a few instructions and will wake nobody. A
 * yield would not let it run if it has a lower priority. */
void fx__nap(void);

#endif
