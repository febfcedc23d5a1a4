/* Credits keep the bound exact, without a shared write for each job. There are `capacity` of them,
 * and each waiting job holds one. At any instant
 *
 *     unused = capacity + voided + freed + the workers' balances - tail
 *
 * A worker keeps the credits that it frees, and spends them on jobs for its own deque; both only
 * change its balance. It borrows more by raising the inbox's `lent`. The inbox goes by `counted`
 * less `lent`, which is the sum of the balances without what the workers may spend.
 *
 * When that runs out, a recount starts a new epoch, which voids all that the workers keep, and
 * adds up the balances afresh. No credit is ever in transit, so a frozen thread hides none.
 * docs/internals.md has the argument. */
#ifndef FX_SCHED_CREDITS_H
#define FX_SCHED_CREDITS_H

#include "core/sched/sched.h"

/* The low bits of `epoch`. Outside an open epoch, credits are freed straight to `freed`. */
enum {
    FX_EPOCH_OPEN,     /* workers keep credits */
    FX_EPOCH_COUNTING, /* a recount is under way */
    FX_EPOCH_EXACT,    /* no balance has changed since the count, so a refusal needs no other */
    FX_EPOCH_SPOILT,   /* it should have been exact, but a balance has changed */
    FX_EPOCH_STATES
};

/* Whether the queue is large enough for workers to keep some of it. */
static inline bool fx__is_roomy(const fx_sched *sched) {
    return sched->settings.capacity >= 64;
}

/* For fx_inbox_ops. False only if no credit was unused at some instant of the call. */
bool fx__credits_allow(void *sched, uint64_t ticket, bool anyway);

/* After a refusal: has the workers keep nothing, so that the next one need not ask them. */
void fx__credits_recall(fx_sched *sched);

/* Credits in use; negative if more were freed than taken. Exact at rest. */
int64_t fx__credits_used(fx_sched *sched);

/* From any thread. */
void fx__credit_free(fx_sched *sched);

/* ---- A worker's own calls */

/* Tries to have it keep at least `count`. */
bool fx__credits_borrow(fx_worker *worker, size_t count);

/* For the functions below: the epoch has changed, before or while the balance did. */
void fx__credit_free_slowly(fx_worker *worker);
void fx__credits_spoil(fx_sched *sched);

FX_HOT bool fx__epoch_holds(fx_worker *worker) {
    return fx__likely(atomic_load(&worker->sched->epoch) == worker->epoch);
}

FX_HOT int64_t fx__own_balance(fx_worker *worker) {
    /* Relaxed: only the worker writes it, so this reads the caller's own last store. */
    return atomic_load_explicit(&worker->balance, memory_order_relaxed);
}

FX_HOT void fx__add_to_balance(fx_worker *worker, int64_t change) {
    /* Release: pairs with sum_balances(), so a job has been taken before its credit is reused. */
    atomic_store_explicit(&worker->balance, fx__own_balance(worker) + change, memory_order_release);
}

FX_HOT bool fx__keeps_credits(fx_worker *worker, size_t count) {
    return fx__own_balance(worker) - (int64_t)count >= worker->floor && fx__epoch_holds(worker);
}

FX_HOT void fx__credit_keep(fx_worker *worker) {
    if (!fx__epoch_holds(worker)) {
        fx__credit_free_slowly(worker);
        return;
    }
    fx__add_to_balance(worker, 1);
    /* Pairs with the heavy fence of an exact count: it sees our balance, or we see its epoch. */
    fx__light_fence();
    if (!fx__epoch_holds(worker))
        fx__credits_spoil(worker->sched);
}

#endif
