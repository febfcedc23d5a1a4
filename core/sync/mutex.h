/* The mutex's layout and inner calls, for the condition variable and the read-write lock. */
#ifndef FX_SYNC_MUTEX_H
#define FX_SYNC_MUTEX_H

#include "core/base/record.h"

#include <fastexec/mutex.h>

/* Zero is unlocked. Whoever makes one sets `held.unlock`. */
struct fx_mutex {
    _Atomic(uint32_t) word;
    uint32_t passes;              /* the holder's: unlocks since the oldest waiter was roused */
    _Atomic(const void *) holder; /* the thread or fiber */
    fx_held held;                 /* the holder's: in the record of the task there that locked it */
    fx_wait_queue queue;          /* to be chosen by an unlock is to be handed the mutex */
    int64_t calm_until;           /* the holder's: no hand-over comes before this time */
};

/* Whether the running task holds it. */
bool fx__mutex_is_mine(fx_mutex *mutex);

/* Whether it, or a task beneath it on this stack, does: then to wait would be to wait for ever. */
bool fx__mutex_is_held_here(fx_mutex *mutex);

/* Locks a mutex that the caller does not hold, through any interrupt. */
void fx__mutex_lock_regardless(fx_mutex *mutex);

/* Returns once the last unlock has let go of the mutex's memory. It cannot be used again. */
void fx__mutex_retire(fx_mutex *mutex);

#endif
