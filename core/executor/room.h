/* Waiting for room in a full executor, and refusing a wait that could never end. */
#ifndef FX_EXECUTOR_ROOM_H
#define FX_EXECUTOR_ROOM_H

#include "core/executor/executor.h"

/* Room is made by a pool's workers, or by fibers as they end. One of those is stalled while it
 * waits for room itself, with no timeout. */
typedef struct {
    /* Returns 0, FX_PUSH_FULL or an error. */
    int (*try_admit)(fx_executor *, fx_job);
    /* How many could make room, stalled or not. */
    int64_t (*count_makers)(fx_executor *);
    fx_lock *stall_lock;
    int *stalled; /* under that lock */
    /* Optional. Whether the caller, which was a maker, is no longer among those counted. */
    bool (*has_left)(fx_executor *);
} fx_room;

/* Admits the job once there is room. Returns as try_admit() or fx__wait() does, or -EDEADLK to the
 * last maker to stall. */
int fx__room_await(fx_executor *executor, const fx_room *room, fx_job job, int64_t timeout);

#endif
