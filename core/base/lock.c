#include "core/base/lock.h"

#include "core/base/spin.h"

#include <stddef.h>

/* Most holders keep a lock for a few instructions, and a sleep costs microseconds. */
#define HOLD_TIME FX_US(0.3)

static bool take_if_free(void *lock) {
    return atomic_load(&((fx_lock *)lock)->word) == FX_UNLOCKED && fx__try_lock(lock);
}

void fx__await_lock(fx_lock *lock) {
    if (fx__spin_until(NULL, HOLD_TIME, take_if_free, lock, FX_FOREVER))
        return;
    while (atomic_exchange(&lock->word, FX_CONTENDED) != FX_UNLOCKED)
        fx__futex_wait(&lock->word, FX_CONTENDED, FX_FOREVER);
}
