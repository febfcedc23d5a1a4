/* Model: the two fences, and the exchange on `terms`, decide who has each job. The rest is seq_cst
 * by default, and runs at most once a batch. */
#include "core/sched/lease.h"

void fx__lease_begin(fx_deque *deque) {
    /* No steal from an empty deque can succeed, so nobody else writes `top`. The index makes the
     * mark one that a frozen thief has never seen. */
    int64_t top = atomic_load(&deque->top);
    if (top != atomic_load(&deque->bottom))
        return;
    atomic_store(&deque->next, top);
    atomic_store(&deque->terms, top | FX_LEASED);
    atomic_store(&deque->top, top | FX_LEASED);
}

int64_t fx__lease_settle(fx_deque *deque, int64_t mark, int64_t index) {
    int64_t terms = atomic_load(&deque->terms);
    while ((terms & ~FX_RECALLED) == mark)
        if (atomic_compare_exchange_weak(&deque->terms, &terms, index))
            terms = index;
    /* If `terms` is that of a later lease, the mark has gone and this fails. */
    atomic_compare_exchange_strong(&deque->top, &mark, terms);
    return terms;
}

void fx__lease_end(fx_deque *deque) {
    int64_t mark = atomic_load(&deque->top);
    if (mark & FX_LEASED)
        fx__lease_settle(deque, mark, atomic_load(&deque->next));
}

bool fx__lease_recall(fx_deque *deque) {
    int64_t mark = atomic_load(&deque->top);
    if (!(mark & FX_LEASED))
        return false;
    int64_t terms = mark;
    atomic_compare_exchange_strong(&deque->terms, &terms, mark | FX_RECALLED);
    fx__heavy_fence(); /* pairs with the light fence in fx__lease_take() */
    fx__lease_settle(deque, mark, atomic_load(&deque->next));
    return true;
}
