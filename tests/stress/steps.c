/* All that is atomic here is relaxed, so that watching gives ThreadSanitizer no ordering that the
 * library lacks. */
#include "tests/stress/steps.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>

static _Atomic(void (*)(const step *)) current_watcher;
static atomic_int sleepers;
static bool membarrier_hidden;

void steps_watch(void (*watcher)(const step *)) {
    atomic_store_explicit(&current_watcher, watcher, memory_order_relaxed);
}

void steps_hide_membarrier(void) {
    membarrier_hidden = true;
}

int steps_sleepers(void) {
    return atomic_load_explicit(&sleepers, memory_order_relaxed);
}

void *step_take(step_kind kind, void *address, const char *function, int line) {
    void (*watcher)(const step *) = atomic_load_explicit(&current_watcher, memory_order_relaxed);
    if (watcher) {
        int saved = errno;
        watcher(&(step){kind, address, function, line});
        errno = saved;
    }
    return address;
}

/* Both of our ABIs pass variadic integers as they do named ones. */
long __real_syscall(long number, ...);

long __wrap_syscall(long number, void *a, long b, long c, long d, long e, long f) {
    bool sleeps = number == SYS_futex && (b & FUTEX_CMD_MASK) != FUTEX_WAKE;
    if (number == SYS_futex)
        step_take(sleeps ? STEP_SLEEP : STEP_WAKE, a, sleeps ? "futex wait" : "futex wake", 0);
    if (number == SYS_membarrier && membarrier_hidden) {
        errno = ENOSYS;
        return -1;
    }
    if (number == SYS_membarrier)
        step_take(STEP_MEMBARRIER, a, "membarrier", 0);
    atomic_fetch_add_explicit(&sleepers, sleeps, memory_order_relaxed);
    long result = __real_syscall(number, a, b, c, d, e, f);
    atomic_fetch_sub_explicit(&sleepers, sleeps, memory_order_relaxed);
    return result;
}
