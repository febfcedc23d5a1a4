/* What the locks and channels do when they cannot go on at once. */
#ifndef FX_SYNC_CONTENTION_H
#define FX_SYNC_CONTENTION_H

#include "core/base/waiter.h"

/* False if the settings of the caller's pool forbid it. */
static inline bool fx__may_spin(void) {
    return !fx__waiter()->spin.forbidden;
}

/* Tries `take` a few times in a few microseconds, on a fiber too. The tries are far apart, because
 * each takes a cache line from the holder, which is faster left alone. */
bool fx__retry(bool (*take)(void *), void *arg);

/* A queue suggests that a lock's holder is itself waiting, perhaps for this fiber's carrier. */
static inline bool fx__worth_retrying(fx_wait_queue *queue) {
    return fx__may_spin() && (!fx__waiter()->parker.ops || !fx__has_waiters(queue));
}

/* Waits for another thread to finish a step that never waits, and that wakes nobody when it ends.
 * It blocks the thread, and sleeps between looks if the other seems to have lost its CPU. */
void fx__outwait(bool (*finished)(void *), void *arg);

/* Waits for a waker to choose a node that the caller has linked, and takes the node out if none
 * does. Returns 0 whenever it was chosen, so that what it was given is not lost; else -EINTR or
 * -ETIMEDOUT. */
int fx__await_turn(fx_wait_queue *queue, fx_wait_node *node, int64_t deadline,
                   fx_wait_reason reason, void *object);

#endif
