/* Lets a deque's owner take its oldest jobs with no locked instruction, until a thief objects.
 *
 * While the deque is leased, `top` holds a mark that makes it look empty to a steal, and the oldest
 * job is at `next`, which only the owner writes. `terms` holds the mark too, then the mark with
 * FX_RECALLED, and at last the index from which jobs are anyone's. The owner must not pop. */
#ifndef FX_SCHED_LEASE_H
#define FX_SCHED_LEASE_H

#include "core/base/fence.h"
#include "core/sched/deque.h"

#define FX_RECALLED (FX_LEASED >> 1)

/* Owner. Leases an empty deque, unless it is leased. A push must follow. */
void fx__lease_begin(fx_deque *deque);

/* Owner. Ends the lease, if there is one. */
void fx__lease_end(fx_deque *deque);

/* Anyone. Ends the lease, if there is one, at the price of a heavy fence. Returns whether there
 * was.
 */
bool fx__lease_recall(fx_deque *deque);

/* Ends the lease that has `mark` at `index`, unless its end is already settled. Returns the end. */
int64_t fx__lease_settle(fx_deque *deque, int64_t mark, int64_t index);

/* Owner. Takes the oldest job, whether or not the deque is leased. */
FX_HOT bool fx__lease_take(fx_deque *deque, fx_job *job) {
    /* Relaxed, in all: only we write a mark, `next`, `bottom` and `array`. The light fence pairs
     * with the heavy one in fx__lease_recall(), so we see the recall or the thief sees `next`. */
    int64_t mark = atomic_load_explicit(&deque->top, memory_order_relaxed);
    if (!(mark & FX_LEASED))
        return fx__deque_take(deque, job);
    int64_t index = atomic_load_explicit(&deque->next, memory_order_relaxed);
    if (index == atomic_load_explicit(&deque->bottom, memory_order_relaxed))
        return false;
    atomic_store_explicit(&deque->next, index + 1, memory_order_relaxed);
    fx__light_fence();
    if (fx__unlikely(atomic_load_explicit(&deque->terms, memory_order_relaxed) != mark) &&
        fx__lease_settle(deque, mark, index + 1) == index)
        return fx__deque_take(deque, job);
    *job = fx__deque_read(atomic_load_explicit(&deque->array, memory_order_relaxed), index);
    return true;
}

#endif
