/* Wide elements are sorted through their indices. Each comparison then reads from somewhere else in
 * the array, so most of this is about fetching elements before they are needed. */
#include "forkjoin/algorithms/sort/sort.h"

#include <stdlib.h>

enum {
    CACHED_BYTES = 1 << 20, /* an array this small gains nothing from being fetched */
    FETCHED_AHEAD = 48,     /* elements, in a partition */
};

static int compare_indexed(const void *a, const void *b, void *arg) {
    const fx_sort *sort = arg;
    return sort->order.compare(fx__sort_element(sort, *(const size_t *)a),
                               fx__sort_element(sort, *(const size_t *)b), sort->order.arg);
}

FX_SORT_KERNELS_(for_indices, sizeof(size_t), compare_indexed);

/* The indices whose elements a partition has yet to fetch. */
typedef struct {
    fx_sort sort;
    const size_t *next, *end;
} lookout;

static inline int fetch_and_compare(const void *a, const void *b, void *arg) {
    lookout *self = arg;
    if (self->next != self->end)
        __builtin_prefetch(fx__sort_element(&self->sort, *self->next++));
    return compare_indexed(a, b, &self->sort);
}

static size_t fetch_and_partition(const fx_sort_order *order, char *items, size_t count,
                                  char *pivot, bool ties) {
    if (count <= FETCHED_AHEAD)
        return for_indices.partition(order, items, count, pivot, ties);
    const fx_sort *sort = order->arg;
    const size_t *indices = (const size_t *)items;
    lookout ahead = {
        {.order = sort->order, .base = sort->base}, indices + FETCHED_AHEAD, indices + count};
    fx_sort_order fetching = {sizeof *indices, fetch_and_compare, &ahead};
    return fx_sort_partition_(fetching, items, count, pivot, ties);
}

static void fetch_all(const fx_sort *sort, const size_t *indices, size_t count) {
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(fx__sort_element(sort, indices[i]));
}

/* Merges come in pieces that fit the cache. */
static void fetch_and_merge(const fx_sort_order *order, char *left, size_t left_count, char *right,
                            size_t right_count, char *out) {
    fetch_all(order->arg, (const size_t *)left, left_count);
    fetch_all(order->arg, (const size_t *)right, right_count);
    for_indices.merge(order, left, left_count, right, right_count, out);
}

static bool sort_indices(fx_sort *sort, char *indices) {
    fx_sort_order order = {sizeof(size_t), compare_indexed, sort};
    if (fx_sort_is_short_(sort->count, order.size)) {
        fx_sort_short_(&order, &for_indices, indices, sort->count, sort->stable);
        return true;
    }
    fx_sort_kernels kernels = for_indices;
    if (sort->count * sort->order.size > CACHED_BYTES) {
        kernels.partition = fetch_and_partition;
        kernels.merge = fetch_and_merge;
    }
    return fx__sort_directly(
        &(fx_sort){order, &kernels, sort->pool, indices, sort->count, sort->stable, NULL});
}

static void count_up(size_t index, size_t end, void *arg) {
    for (size_t *indices = arg; index < end; index++)
        indices[index] = index;
}

bool fx__sort_through_indices(fx_sort *sort) {
    size_t stack[FX_SORT_STACK_BYTES_ / 2 / sizeof(size_t)];
    size_t bytes = sort->count * sizeof(size_t) + sort->order.size;
    size_t *indices = bytes <= sizeof stack ? stack : malloc(bytes);
    if (!indices)
        return false;
    fx__sort_for(sort, sort->count, FX_SORT_PASS_GRAIN, count_up, indices);
    bool sorted = sort_indices(sort, (char *)indices);
    if (sorted)
        fx__permute(sort, indices, (char *)(indices + sort->count));
    if (indices != stack)
        free(indices);
    return sorted;
}
