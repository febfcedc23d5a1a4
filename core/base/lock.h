/* A mutex in four bytes, small enough for every future to have one. Zero is unlocked. It blocks
 * the thread, so nothing that parks a fiber may happen under it. */
#ifndef FX_BASE_LOCK_H
#define FX_BASE_LOCK_H

#include "core/base/cpu.h"
#include "core/base/futex.h"

#include <fastexec/time.h>

#include <stdbool.h>

typedef struct {
    _Atomic(uint32_t) word;
} fx_lock;

enum {
    FX_UNLOCKED,
    FX_LOCKED,
    FX_CONTENDED
};

void fx__await_lock(fx_lock *lock);

static inline bool fx__try_lock(fx_lock *lock) {
    uint32_t expected = FX_UNLOCKED;
    return atomic_compare_exchange_strong(&lock->word, &expected, FX_LOCKED);
}

static inline void fx__lock(fx_lock *lock) {
    if (fx__unlikely(!fx__try_lock(lock)))
        fx__await_lock(lock);
}

/* The next holder may free the lock at once. */
static inline void fx__unlock(fx_lock *lock) {
    if (atomic_exchange(&lock->word, FX_UNLOCKED) == FX_CONTENDED)
        fx__futex_wake(&lock->word);
}

#endif
