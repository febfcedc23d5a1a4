#include "core/sched/deque.h"

#include "core/base/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* 64 KiB. A larger array is mapped, so that its memory can be given back. */
enum {
    KEPT_SLOTS = 4096
};

static bool is_large(const fx_deque_array *array) {
    return array->mask >= KEPT_SLOTS;
}

static size_t bytes_of(const fx_deque_array *array) {
    return (size_t)(array->mask + 1) * sizeof(fx_slot);
}

static fx_deque_array *new_array(int64_t capacity) {
    fx_deque_array shape = {.mask = capacity - 1};
    char *memory = fx__alloc_lines(FX_CACHE_LINE + (is_large(&shape) ? 0 : bytes_of(&shape)));
    if (memory)
        shape.slots = is_large(&shape) ? fx__map_roots(bytes_of(&shape)) : memory + FX_CACHE_LINE;
    if (shape.slots)
        return memcpy(memory, &shape, sizeof shape);
    free(memory);
    return NULL;
}

int fx__deque_init(fx_deque *deque, size_t capacity) {
    deque->smallest = new_array((int64_t)capacity);
    atomic_init(&deque->top, 0);
    atomic_init(&deque->bottom, 0);
    atomic_init(&deque->array, deque->smallest);
    return deque->smallest ? 0 : -ENOMEM;
}

void fx__deque_destroy(fx_deque *deque) {
    for (fx_deque_array *array = deque->smallest, *next; array; array = next) {
        next = array->larger;
        if (is_large(array))
            fx__unmap_roots(array->slots, bytes_of(array));
        free(array);
    }
}

static void use_array(fx_deque *deque, fx_deque_array *array) {
    /* Release: hands its slots to the acquire in fx__deque_array(). */
    atomic_store_explicit(&deque->array, array, memory_order_release);
}

bool fx__deque_grow(fx_deque *deque) {
    fx_deque_array *old = fx__deque_array(deque);
    if (!old->larger && !(old->larger = new_array(2 * (old->mask + 1))))
        return false;
    for (int64_t i = atomic_load(&deque->top); i < fx__deque_own_bottom(deque); i++)
        fx__deque_write(old->larger, i, fx__deque_read(old, i));
    use_array(deque, old->larger);
    return true;
}

void fx__deque_trim(fx_deque *deque) {
    fx_deque_array *kept = deque->smallest;
    if (!is_large(fx__deque_array(deque)) || fx__deque_size(deque) > 0)
        return;
    while (!is_large(kept->larger))
        kept = kept->larger;
    use_array(deque, kept);
    /* A thief that still reads one gets zeros, and its commit fails. Locked pages just stay. */
    for (fx_deque_array *array = kept->larger; array; array = array->larger)
        fx__discard(array->slots, bytes_of(array));
}

bool fx__deque_push(fx_deque *deque, const fx_job *jobs, size_t count) {
    while (fx__unlikely(fx__deque_space(deque) < count))
        if (!fx__deque_grow(deque))
            return false;
    atomic_store(&deque->bottom, fx__deque_fill(deque, jobs, count));
    return true;
}

bool fx__deque_pop(fx_deque *deque, fx_job *job) {
    int64_t last = fx__deque_own_bottom(deque) - 1;
    /* A thief reads top and then bottom; we write bottom and then read top. So if both want the
     * same job, at least one sees the other and the commit decides. */
    atomic_store(&deque->bottom, last);
    int64_t top = atomic_load(&deque->top);
    *job = fx__deque_read(fx__deque_array(deque), last);
    if (top < last)
        return true;
    bool won = top == last && fx__deque_commit(deque, top);
    /* Relaxed: the deque is empty, so a thief that finds a job under this bottom has an old top,
     * and its fx__deque_commit() fails. */
    atomic_store_explicit(&deque->bottom, last + 1, memory_order_relaxed);
    return won;
}

size_t fx__deque_take_many(fx_deque *deque, fx_job *jobs, size_t most) {
    int64_t first = atomic_load(&deque->top), bottom = atomic_load(&deque->bottom);
    int64_t end = MIN(bottom, first + (int64_t)most);
    fx_deque_array *array = fx__deque_array(deque);
    for (int64_t i = first; i < end; i++)
        jobs[i - first] = fx__deque_read(array, i);
    /* Others may have taken the first few meanwhile. Our copies of the rest are still true. */
    for (int64_t top = first; top < end;)
        if (atomic_compare_exchange_strong(&deque->top, &top, end)) {
            memmove(jobs, jobs + (top - first), (size_t)(end - top) * sizeof *jobs);
            return (size_t)(end - top);
        }
    return 0;
}
