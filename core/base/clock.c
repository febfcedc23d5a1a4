#include "core/base/clock.h"

enum {
    SECOND = 1000000000
};

static int64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * SECOND + now.tv_nsec;
}

_Thread_local int64_t fx__last_now;

int64_t fx_now(void) {
    return fx__last_now = read_clock(CLOCK_MONOTONIC);
}

int64_t fx__thread_cpu_time(void) {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

struct timespec fx__timespec(int64_t nanoseconds) {
    return (struct timespec){nanoseconds / SECOND, nanoseconds % SECOND};
}
