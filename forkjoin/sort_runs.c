/* The top of the sort: finds the order that is already there. Neighbouring stretches of one shape
 * are joined for free, so real work is put off until two different shapes meet. */
#include "forkjoin/sort.h"

#include <stdlib.h>

enum {
    SHORTEST_RUN = 16
};

typedef enum {
    ASCENDING,
    DESCENDING,
    MIXED
} shape;

typedef struct {
    fx_sort *sort;
    fx_span span;
    shape shape;
} stretch;

/* Whether `pairs` items from `items` on each stand to the next as `wanted` says. Reversing ties
 * would not be stable. */
static bool goes(const fx_sort *sort, char *items, size_t pairs, shape wanted) {
    char *next = fx__sort_at(sort, items, 1);
    if (wanted == DESCENDING && !sort->stable)
        return sort->kernels->all(&sort->order, next, items, pairs, false);
    return sort->kernels->all(&sort->order, items, next, pairs, wanted == DESCENDING);
}

static shape shape_of(const fx_sort *sort, fx_span span) {
    if (goes(sort, span.items, span.count - 1, ASCENDING))
        return ASCENDING;
    return goes(sort, span.items, span.count - 1, DESCENDING) ? DESCENDING : MIXED;
}

/* The span's own part of the spare array, or NULL if there is no memory. */
static char *spare_for(fx_sort *sort, fx_span span) {
    char *spare = atomic_load(&sort->spare);
    if (!spare) {
        char *made = fx__sort_allocate(sort->count, sort->order.size);
        if (atomic_compare_exchange_strong(&sort->spare, &spare, made))
            spare = made;
        else
            free(made);
    }
    return spare ? spare + (span.items - sort->base) : NULL;
}

static void reverse_pairs(size_t begin, size_t end, void *arg) {
    const stretch *self = arg;
    const fx_sort *sort = self->sort;
    sort->kernels->mirror(&sort->order, fx__sort_at(sort, self->span.items, begin),
                          fx__sort_at(sort, self->span.items, self->span.count - 1 - begin),
                          end - begin);
}

static void make_ascending(stretch *self) {
    if (self->shape == DESCENDING)
        fx__sort_for(self->sort, self->span.count / 2, FX_SORT_PASS_GRAIN, reverse_pairs, self);
    else if (self->shape == MIXED && self->sort->stable)
        fx__merge_sort(self->sort, self->span, spare_for(self->sort, self->span));
    else if (self->shape == MIXED)
        fx__quicksort(self->sort, self->span);
}

static shape join(fx_span span, stretch *left, stretch *right) {
    fx_sort *sort = left->sort;
    char *seam = right->span.items - sort->order.size;
    if (left->shape == right->shape && (left->shape == MIXED || goes(sort, seam, 1, left->shape)))
        return left->shape;
    char *spare = spare_for(sort, span);
    if (!spare)
        return MIXED;
    /* At most one side is mixed, and it forks for itself. */
    make_ascending(left);
    make_ascending(right);
    fx__merge_runs(sort, span, left->span.count, spare);
    return ASCENDING;
}

/* Runs much shorter than the square root of the array are not worth looking for. */
static bool is_indivisible(const fx_sort *sort, size_t count) {
    return count < 2 * SHORTEST_RUN || count >> (64 - __builtin_clzll(sort->count)) / 2 < 2;
}

static int survey(void *arg) {
    stretch *self = arg;
    fx_sort *sort = self->sort;
    size_t count = self->span.count;
    if (is_indivisible(sort, count)) {
        self->shape = shape_of(sort, self->span);
        return 0;
    }
    stretch left = {sort, fx__span_head(self->span, count / 2), MIXED};
    stretch right = {sort, fx__span_from(sort, self->span, count / 2), MIXED};
    fx__sort_both(sort, count >= 2 * FX_SORT_PASS_GRAIN, survey, &left, &right);
    self->shape = join(self->span, &left, &right);
    return 0;
}

void fx__sort_runs(fx_sort *sort) {
    stretch whole = {sort, {sort->base, sort->count}, MIXED};
    survey(&whole);
    make_ascending(&whole);
}
