/* A full executor: waiting for room (room.c), and the rejection policies (reject.c). */
#ifndef FX_EXECUTOR_ROOM_H
#define FX_EXECUTOR_ROOM_H

#include "core/executor/executor.h"

/* Room is made by a pool's workers, or by fibers as they end. One of those is blocked while it
 * waits for room itself, with no timeout. */
typedef struct {
    /* Returns 0, FX_PUSH_FULL or an error. */
    int (*try_admit)(fx_executor *, fx_job);
    /* How many could make room, blocked or not. */
    int64_t (*count_makers)(fx_executor *);
    fx_lock *blocked_lock;
    int *blocked; /* under that lock */
    /* Optional. Whether the caller, which was a maker, is no longer among those counted. */
    bool (*has_left)(fx_executor *);
    /* Woken for each credit freed, unless the executor has a scheduler to do that. */
    fx_wait_queue *waiters;
    bool is_long; /* with `waiters`: many tasks are waiting when it is full */
    /* Discards the oldest waiting task, if it finds one. NULL if no task ever waits. */
    bool (*drop_oldest)(fx_executor *);
} fx_room;

/* Admits the job once there is room. Returns as try_admit() or fx__wait() does, or -EDEADLK to the
 * last maker to block. */
int fx__room_await(fx_executor *executor, const fx_room *room, fx_job job, int64_t timeout);

/* The rest of ops->admit, after try_admit() has returned `result`. */
int fx__reject(fx_executor *executor, const fx_room *room, fx_job job, int64_t timeout, int result);

/* These two refuse a wrong setting. */
int fx__check_capacity(int64_t capacity);
int fx__check_rejection(fx_rejection rejection, fx_reject_fn on_reject);

#endif
