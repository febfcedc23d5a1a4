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

/* Arrays last as long as their deque, since a thief may still be reading one. */
typedef struct fx_deque_array {
    int64_t mask;
    fx_slot *slots;
    struct fx_deque_array *larger; /* twice the size, if that has ever been needed */
} fx_deque_array;

typedef struct {
    alignas(FX_CACHE_LINE) _Atomic(int64_t) top;
    _Atomic(int64_t) bottom;
    _Atomic(fx_deque_array *) array;
    fx_deque_array *smallest;
} fx_deque;

/* `capacity` is a power of two. Returns 0 or -ENOMEM. */
int fx__deque_init(fx_deque *deque, size_t capacity);
void fx__deque_destroy(fx_deque *deque);

/* Owner. Adds `count` jobs, growing if it must; false, with none added, if there is no memory.
 * It ends in a seq_cst store, as fx__idle_notify() requires. */
bool fx__deque_push(fx_deque *deque, const fx_job *jobs, size_t count);

/* Owner. Takes the newest job. */
bool fx__deque_pop(fx_deque *deque, fx_job *job);

/* Owner. Doubles the space; false if there is no memory. */
bool fx__deque_grow(fx_deque *deque);

/* Owner. Gives back the memory of a large array, if the deque is empty. */
void fx__deque_trim(fx_deque *deque);

/* Takes up to `most` of the oldest jobs at once. Only for a deque whose owner never pops. It may
 * take none although there are some, if others got there first. */
size_t fx__deque_take_many(fx_deque *deque, fx_job *jobs, size_t most);

static inline int64_t fx__deque_size(fx_deque *deque) {
    int64_t top = atomic_load(&deque->top);
    int64_t size = atomic_load(&deque->bottom) - top;
    return size > 0 ? size : 0;
}

FX_HOT fx_deque_array *fx__deque_array(fx_deque *deque) {
    /* Acquire: pairs with the release in use_array(). */
    return atomic_load_explicit(&deque->array, memory_order_acquire);
}

FX_HOT int64_t fx__deque_own_bottom(fx_deque *deque) {
    /* Relaxed: only the owner writes it, so this reads the caller's own last store. */
    return atomic_load_explicit(&deque->bottom, memory_order_relaxed);
}

/* Owner. The jobs that can be added without growing. */
static inline size_t fx__deque_space(fx_deque *deque) {
    return (size_t)(fx__deque_array(deque)->mask + 1 - fx__deque_size(deque));
}

FX_HOT void fx__deque_write(fx_deque_array *array, int64_t index, fx_job job) {
    fx_slot *slot = &array->slots[index & array->mask];
    /* Relaxed: published to fx__deque_peek() by the store of bottom, or of array, that follows. */
    atomic_store_explicit(&slot->code, job.code, memory_order_relaxed);
    atomic_store_explicit(&slot->data, job.data, memory_order_relaxed);
}

/* Owner. Writes jobs for which there is space, and returns the bottom that will publish them. */
FX_HOT int64_t fx__deque_fill(fx_deque *deque, const fx_job *jobs, size_t count) {
    fx_deque_array *array = fx__deque_array(deque);
    int64_t bottom = fx__deque_own_bottom(deque);
    for (size_t i = 0; i < count; i++)
        fx__deque_write(array, bottom++, jobs[i]);
    return bottom;
}

FX_HOT fx_job fx__deque_read(fx_deque_array *array, int64_t index) {
    fx_slot *slot = &array->slots[index & array->mask];
    /* Relaxed: the store of bottom publishes the slot. If the owner has since
     * reused it then top has moved, and fx__deque_commit() fails. */
    fx_job job = {atomic_load_explicit(&slot->code, memory_order_relaxed),
                  atomic_load_explicit(&slot->data, memory_order_relaxed)};
    return job;
}

/* The first half of a steal. The job may be stale, or torn, unless the commit then succeeds. */
static inline bool fx__deque_peek(fx_deque *deque, fx_job *job, int64_t *index) {
    *index = atomic_load(&deque->top);
    if (*index >= atomic_load(&deque->bottom))
        return false;
    *job = fx__deque_read(fx__deque_array(deque), *index);
    return true;
}

static inline bool fx__deque_commit(fx_deque *deque, int64_t index) {
    return atomic_compare_exchange_strong(&deque->top, &index, index + 1);
}

/* Takes the oldest job. False if there is none. */
FX_HOT bool fx__deque_take(fx_deque *deque, fx_job *job) {
    for (int64_t index; fx__likely(fx__deque_peek(deque, job, &index));)
        if (fx__likely(fx__deque_commit(deque, index)))
            return true;
    return false;
}

#endif
