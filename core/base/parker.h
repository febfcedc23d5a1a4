/* Suspends one thread or fiber until another wakes it. A wake that comes first is remembered, so
 * none is lost; it may also be left over from an earlier wait, so callers park in a loop. */
#ifndef FX_BASE_PARKER_H
#define FX_BASE_PARKER_H

#include "core/base/futex.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct fx_parker fx_parker;

/* How something other than a plain thread sleeps. */
typedef struct {
    /* Sleeps until resumed or the deadline. The resume may come before the call. */
    void (*suspend)(fx_parker *, int64_t deadline);
    /* Called once by the waker that found the state FX_PARKED. */
    void (*resume)(fx_parker *);

    /* Only a waiter's own parker, which is then a fiber's, needs the rest. */

    /* What waits for descriptors on its behalf, without blocking the thread. */
    struct fx_poller *(*poller)(fx_parker *);
    /* Lets any tasks that are queued start on its thread. False if there are none. */
    bool (*give_way)(fx_parker *);
    /* Yields if it has had its thread for long enough. */
    void (*limit_turn)(fx_parker *);
} fx_parker_ops;

enum {
    FX_AWAKE,
    FX_PARKED,
    FX_NOTIFIED
};

/* Zero is the parker of a plain thread, which sleeps on a futex. */
struct fx_parker {
    _Atomic(uint32_t) state;
    const fx_parker_ops *ops;
};

/* A resume that a waker owes. It can be paid after dropping the lock that kept the parker alive:
 * a futex wake reads nothing, and any other kind of parker outlasts its resume. */
typedef struct {
    fx_parker *parker; /* NULL if nothing is owed */
    const fx_parker_ops *ops;
} fx_resume;

static inline void fx__park(fx_parker *parker, int64_t deadline) {
    uint32_t expected = FX_AWAKE;
    if (atomic_compare_exchange_strong(&parker->state, &expected, FX_PARKED)) {
        if (parker->ops)
            parker->ops->suspend(parker, deadline);
        else
            fx__futex_wait(&parker->state, FX_PARKED, deadline);
    }
    /* An exchange, so that we see the writes of every waker whose notice we erase. */
    atomic_exchange(&parker->state, FX_AWAKE);
}

static inline fx_resume fx__notify(fx_parker *parker) {
    fx_resume owed = {parker, parker->ops};
    if (atomic_exchange(&parker->state, FX_NOTIFIED) != FX_PARKED)
        owed.parker = NULL;
    return owed;
}

static inline void fx__resume(fx_resume owed) {
    if (owed.parker && owed.ops)
        owed.ops->resume(owed.parker);
    else if (owed.parker)
        fx__futex_wake(&owed.parker->state);
}

/* The caller must know that the parker is alive. */
static inline void fx__unpark(fx_parker *parker) {
    fx__resume(fx__notify(parker));
}

#endif
