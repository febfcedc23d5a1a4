/* The work-stealing deque of Chase and Lev (SPAA 2005), ordered after Le, Pop, Cohen and Zappa
 * Nardelli (PPoPP 2013) but with seq_cst accesses where they have fences.
 *
 * It holds the jobs at indices [top, bottom). One owner pushes and pops at the bottom; anyone,
 * the owner too, steals at the top. Indices have 64 bits and never wrap. */
#ifndef FX_SCHED_DEQUE_H
#define FX_SCHED_DEQUE_H

#include "core/base/cpu.h"
#include "core/sched/job.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct fx_deque_array {
    int64_t mask;
    fx_slot *slots;
    struct fx_deque_array *outgrown; /* kept until destroy: a thief may still be reading it */
} fx_deque_array;

typedef struct {
    alignas(FX_CACHE_LINE) _Atomic(int64_t) top;
    _Atomic(int64_t) bottom;
    _Atomic(fx_deque_array *) array;
    _Atomic(int64_t) next, terms; /* see lease.h */
} fx_deque;

/* In `top`, while the owner has a lease. */
#define FX_LEASED (INT64_C(1) << 62)

typedef enum {
    FX_STOLEN,
    FX_STEAL_EMPTY,
    FX_STEAL_LOST
} fx_steal;

/* `capacity` is a power of two. Returns 0 or -ENOMEM. */
int fx__deque_init(fx_deque *deque, size_t capacity);
void fx__deque_destroy(fx_deque *deque);

/* Owner. Adds `count` jobs, growing if it must; false, with none added, if there is no memory.
 * It ends in a seq_cst store, as fx__idle_notify() requires. */
bool fx__deque_push(fx_deque *deque, const fx_job *jobs, size_t count);

/* Owner. Takes the newest job. */
bool fx__deque_pop(fx_deque *deque, fx_job *job);

/* The index of the oldest job. */
static inline int64_t fx__deque_oldest(fx_deque *deque) {
    /* During a recall `next` may count a job that the owner is about to try for again.
     * Model: an old value only makes the deque look fuller, which costs a needless look. A push
     * needs acquire, so that a thief has read a slot before it is reused, but the checker never
     * lets a load see a store that runs later. */
    int64_t top = atomic_load(&deque->top);
    return (top & FX_LEASED) ? atomic_load(&deque->next) : top;
}

static inline int64_t fx__deque_size(fx_deque *deque) {
    int64_t top = fx__deque_oldest(deque);
    int64_t size = atomic_load(&deque->bottom) - top;
    return size > 0 ? size : 0;
}

FX_HOT fx_job fx__deque_read(fx_deque_array *array, int64_t index) {
    fx_slot *slot = &array->slots[index & array->mask];
    /* Relaxed: the store of bottom in fx__deque_push() publishes the slot. If the owner has since
     * reused it then top has moved, and fx__deque_commit() fails. */
    fx_job job = {atomic_load_explicit(&slot->code, memory_order_relaxed),
                  atomic_load_explicit(&slot->data, memory_order_relaxed)};
    return job;
}

/* The first half of a steal. The job may be stale, or torn, unless the commit then succeeds. */
static inline bool fx__deque_peek(fx_deque *deque, fx_job *job, int64_t *index) {
    /* Model: top must be read before bottom, but the checker never reorders two loads. */
    *index = atomic_load(&deque->top);
    if (*index >= atomic_load(&deque->bottom))
        return false;
    /* Acquire: pairs with the release in grow(). */
    *job = fx__deque_read(atomic_load_explicit(&deque->array, memory_order_acquire), *index);
    return true;
}

static inline bool fx__deque_commit(fx_deque *deque, int64_t index) {
    return atomic_compare_exchange_strong(&deque->top, &index, index + 1);
}

/* Takes the oldest job. */
static inline fx_steal fx__deque_steal(fx_deque *deque, fx_job *job) {
    int64_t index;
    if (!fx__deque_peek(deque, job, &index))
        return FX_STEAL_EMPTY;
    return fx__deque_commit(deque, index) ? FX_STOLEN : FX_STEAL_LOST;
}

/* Steals until it succeeds or the deque is empty. */
static inline bool fx__deque_take(fx_deque *deque, fx_job *job) {
    fx_steal result;
    do
        result = fx__deque_steal(deque, job);
    while (fx__unlikely(result == FX_STEAL_LOST));
    return result == FX_STOLEN;
}

#endif
