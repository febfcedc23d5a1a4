/* The mutex's layout and inner calls, for the condition variable and the read-write lock. */
#ifndef FX_SYNC_MUTEX_H
#define FX_SYNC_MUTEX_H

#include "core/base/wait_queue.h"

#include <fastexec/mutex.h>

/* Zero is unlocked. */
struct fx_mutex {
    _Atomic(uint32_t) word;
    uint32_t passes; /* the holder's: unlocks since the oldest waiter was roused */
    _Atomic(const void *) holder;
    fx_wait_queue queue; /* to be chosen by an unlock is to be handed the mutex */
    int64_t calm_until;  /* the holder's: no hand-over comes before this time */
};

bool fx__mutex_is_mine(fx_mutex *mutex);

/* Locks a mutex that the caller does not hold, through any interrupt. */
void fx__mutex_lock_regardless(fx_mutex *mutex);

/* Returns once the last unlock has let go of the mutex's memory. It cannot be used again. */
void fx__mutex_retire(fx_mutex *mutex);

#endif
