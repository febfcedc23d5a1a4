/* How a suspended fiber comes to run again, exactly once.
 *
 * A fiber suspends with its parker FX_PARKED, and whoever changes that state owes it the resume: a
 * waker, by fx__notify(), or its carrier, by fx__wake_expire(). A waker on another thread pays by
 * posting the fiber to the carrier's inbox. Only the carrier's thread takes from there, so a fiber
 * that is posted before it has switched out cannot be run twice at once. */
#ifndef FX_FIBER_WAKE_H
#define FX_FIBER_WAKE_H

#include "core/base/parker.h"

typedef struct fx_wake_link {
    struct fx_wake_link *next;
} fx_wake_link;

/* Zero is empty. */
typedef struct {
    _Atomic(fx_wake_link *) newest;
    _Atomic(unsigned) posting; /* wakers that may still touch the carrier */
} fx_wake_inbox;

/* Carrier, when a fiber's deadline has passed. False if a waker came first. */
static inline bool fx__wake_expire(fx_parker *fiber) {
    uint32_t parked = FX_PARKED;
    return atomic_compare_exchange_strong(&fiber->state, &parked, FX_AWAKE);
}

/* Any thread that owes the resume. The fiber keeps its carrier alive until it is posted, and
 * `posting` does from then on. */
static inline void fx__wake_post(fx_wake_inbox *inbox, fx_wake_link *fiber, fx_parker *carrier) {
    atomic_fetch_add(&inbox->posting, 1);
    fx_wake_link *before = atomic_load(&inbox->newest);
    do
        fiber->next = before;
    while (!atomic_compare_exchange_weak(&inbox->newest, &before, fiber));
    /* Whoever posted the first of these wakes the carrier for all, unless it has been held up. */
    if (!before || atomic_load(&carrier->state) == FX_PARKED)
        fx__unpark(carrier);
    atomic_fetch_sub(&inbox->posting, 1);
}

static inline bool fx__wake_pending(fx_wake_inbox *inbox) {
    return atomic_load(&inbox->newest) != NULL;
}

/* Carrier, after each of its parks and before the next. Takes all that is posted, oldest first. */
static inline fx_wake_link *fx__wake_take(fx_wake_inbox *inbox) {
    fx_wake_link *oldest = NULL;
    if (!fx__wake_pending(inbox))
        return NULL;
    fx_wake_link *link = atomic_exchange(&inbox->newest, (fx_wake_link *)NULL);
    while (link) {
        fx_wake_link *older = link->next;
        link->next = oldest;
        oldest = link;
        link = older;
    }
    return oldest;
}

/* Carrier, once it has no fibers. Whether it may now be freed. */
static inline bool fx__wake_is_over(fx_wake_inbox *inbox) {
    return atomic_load(&inbox->posting) == 0;
}

#endif
