#include "core/base/futex.h"

#include "core/base/clock.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

static void futex(void *word, int operation, uint32_t value, const struct timespec *until) {
    int saved = errno;
    syscall(SYS_futex, word, operation, value, until, NULL, FUTEX_BITSET_MATCH_ANY);
    errno = saved;
}

void fx__futex_wait(_Atomic(uint32_t) *word, uint32_t expected, int64_t deadline) {
    struct timespec until = fx__timespec(deadline);
    futex(word, FUTEX_WAIT_BITSET_PRIVATE, expected, deadline == FX_FOREVER ? NULL : &until);
}

void fx__futex_wake(_Atomic(uint32_t) *word) {
    futex(word, FUTEX_WAKE_PRIVATE, 1, NULL);
}
