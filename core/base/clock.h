/* Deadlines: absolute times on the monotonic clock. FX_FOREVER is never. */
#ifndef FX_BASE_CLOCK_H
#define FX_BASE_CLOCK_H

#include <fastexec/time.h>

#include <stdbool.h>
#include <time.h>

/* `time` + `span`, saturating; a negative span counts as 0. */
static inline int64_t fx__later(int64_t time, int64_t span) {
    if (span <= 0)
        return time;
    return span >= FX_FOREVER - time ? FX_FOREVER : time + span;
}

/* The deadline of a timeout that starts now. A poll and an endless wait read no clock. */
static inline int64_t fx__deadline(int64_t timeout) {
    if (timeout <= 0)
        return 0;
    return timeout == FX_FOREVER ? FX_FOREVER : fx__later(fx_now(), timeout);
}

static inline bool fx__expired(int64_t deadline) {
    return deadline != FX_FOREVER && (deadline <= 0 || fx_now() >= deadline);
}

/* What fx_now() last returned on this thread. */
extern _Thread_local int64_t fx__last_now;

struct timespec fx__timespec(int64_t nanoseconds);

/* CPU time that the calling thread has used. */
int64_t fx__thread_cpu_time(void);

#endif
