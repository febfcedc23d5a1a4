#include "core/sched/deque.h"

#include "core/base/memory.h"

#include <errno.h>
#include <stdlib.h>

static fx_deque_array *new_array(size_t capacity, fx_deque_array *outgrown) {
    char *memory = (char *)fx__alloc_lines(FX_CACHE_LINE + capacity * sizeof(fx_slot));
    fx_deque_array *array = (fx_deque_array *)memory;
    if (array) {
        array->mask = (int64_t)capacity - 1;
        array->slots = (fx_slot *)(memory + FX_CACHE_LINE);
        array->outgrown = outgrown;
    }
    return array;
}

/* Relaxed, in both: only the owner writes these, so it reads its own last store. */
static fx_deque_array *own_array(fx_deque *deque) {
    return atomic_load_explicit(&deque->array, memory_order_relaxed);
}

static int64_t own_bottom(fx_deque *deque) {
    return atomic_load_explicit(&deque->bottom, memory_order_relaxed);
}

int fx__deque_init(fx_deque *deque, size_t capacity) {
    fx_deque_array *array = new_array(capacity, NULL);
    atomic_init(&deque->top, 0);
    atomic_init(&deque->bottom, 0);
    atomic_init(&deque->array, array);
    atomic_init(&deque->next, 0);
    atomic_init(&deque->terms, 0);
    return array ? 0 : -ENOMEM;
}

void fx__deque_destroy(fx_deque *deque) {
    for (fx_deque_array *array = own_array(deque), *next; array; array = next) {
        next = array->outgrown;
        free(array);
    }
}

static void write_slot(fx_deque_array *array, int64_t index, fx_job job) {
    fx_slot *slot = &array->slots[index & array->mask];
    /* Relaxed: published to fx__deque_peek() by the store of bottom, or of array, that follows. */
    atomic_store_explicit(&slot->code, job.code, memory_order_relaxed);
    atomic_store_explicit(&slot->data, job.data, memory_order_relaxed);
}

static fx_deque_array *grow(fx_deque *deque, int64_t top, int64_t bottom, int64_t needed) {
    fx_deque_array *old = own_array(deque);
    int64_t capacity = old->mask + 1;
    while (capacity < needed)
        capacity *= 2;
    fx_deque_array *array = new_array((size_t)capacity, old);
    if (!array)
        return NULL;
    for (int64_t i = top; i < bottom; i++)
        write_slot(array, i, fx__deque_read(old, i));
    /* Release: hands the copied slots to the acquire in fx__deque_peek(). */
    atomic_store_explicit(&deque->array, array, memory_order_release);
    return array;
}

bool fx__deque_push(fx_deque *deque, const fx_job *jobs, size_t count) {
    int64_t bottom = own_bottom(deque);
    int64_t top = fx__deque_oldest(deque);
    int64_t needed = bottom - top + (int64_t)count;
    fx_deque_array *array = own_array(deque);
    if (fx__unlikely(needed > array->mask + 1))
        array = grow(deque, top, bottom, needed);
    if (!array)
        return false;
    for (size_t i = 0; i < count; i++)
        write_slot(array, bottom++, jobs[i]);
    atomic_store(&deque->bottom, bottom);
    return true;
}

bool fx__deque_pop(fx_deque *deque, fx_job *job) {
    int64_t last = own_bottom(deque) - 1;
    /* A thief reads top and then bottom; we write bottom and then read top. So if both want the
     * same job, at least one sees the other and the commit decides. */
    atomic_store(&deque->bottom, last);
    int64_t top = atomic_load(&deque->top);
    *job = fx__deque_read(own_array(deque), last);
    if (top < last)
        return true;
    bool won = top == last && fx__deque_commit(deque, top);
    /* Relaxed: the deque is empty, so a thief that finds a job under this bottom has an old top,
     * and its fx__deque_commit() fails. */
    atomic_store_explicit(&deque->bottom, last + 1, memory_order_relaxed);
    return won;
}
