/* The top of the sort: finds the order that is already there. Neighbouring stretches of one shape
 * are joined for free, so real work is put off until two different shapes meet. */
#include "forkjoin/algorithms/sort/sort.h"

#include "core/base/memory.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    SHORTEST_RUN = 64, /* shorter ones are left to the kernel `sort` */
    SAMPLES = FX_SORT_STACK_BYTES_ / FX_SORT_LARGEST_MOVED_, /* a span that is not short has more */
    MOST_FALLS = SAMPLES / 6,
    HUGE_PAGE = 2 << 20,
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

/* With room to be aligned afterwards. A block from aligned_alloc() is too small, once freed, to
 * serve the same request, so every sort would fault in new pages. */
static char *allocate(size_t bytes) {
    char *memory = malloc(bytes + FX_SORT_LARGEST_MOVED_);
    /* Faulting small pages in would take longer than a merge. This is only advice. */
    if (memory && bytes >= 2 * HUGE_PAGE) {
        char *first = fx__align_up(memory, HUGE_PAGE);
        madvise(first, (size_t)(memory + bytes - first) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    }
    return memory;
}

/* The span's own part of the spare array, or NULL if there is no memory. */
static char *spare_for(fx_sort *sort, fx_span span) {
    char *spare = atomic_load(&sort->spare);
    if (!spare) {
        char *made = allocate(sort->count * sort->order.size);
        if (atomic_compare_exchange_strong(&sort->spare, &spare, made))
            spare = made;
        else
            free(made);
    }
    return spare ? fx__align_up(spare, FX_SORT_LARGEST_MOVED_) + (span.items - sort->base) : NULL;
}

static void reverse_pairs(size_t begin, size_t end, void *arg) {
    const stretch *self = arg;
    const fx_sort *sort = self->sort;
    sort->kernels->mirror(&sort->order, fx__sort_at(sort, self->span.items, begin),
                          fx__sort_at(sort, self->span.items, self->span.count - 1 - begin),
                          end - begin);
}

/* Whether evenly spaced items nearly all rise. Ties count against it: quicksort is best at them. */
static bool mostly_rises(const fx_sort *sort, fx_span span) {
    size_t gap = span.count / SAMPLES, falls = 0;
    char *item = span.items;
    for (int sample = 1; sample < SAMPLES && falls <= MOST_FALLS; sample++) {
        char *next = fx__sort_at(sort, item, gap);
        falls += !fx__sort_after(sort, next, item);
        item = next;
    }
    return falls <= MOST_FALLS;
}

/* Merging profits from the order in a span, which partitioning would destroy. */
static void sort_mixed(fx_sort *sort, fx_span span) {
    if (fx_sort_is_short_(span.count, sort->order.size)) {
        fx__sort_on_stack(sort, span);
        return;
    }
    char *spare = sort->stable || mostly_rises(sort, span) ? spare_for(sort, span) : NULL;
    if (spare)
        fx__merge_sort(sort, span, spare);
    else
        fx__quicksort(sort, span);
}

static void make_ascending(stretch *self) {
    if (self->shape == DESCENDING)
        fx__sort_for(self->sort, self->span.count / 2, FX_SORT_PASS_GRAIN, reverse_pairs, self);
    else if (self->shape == MIXED)
        sort_mixed(self->sort, self->span);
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

bool fx__sort_directly(fx_sort *sort) {
    alignas(FX_SORT_LARGEST_MOVED_) char stack[FX_SORT_STACK_BYTES_];
    stretch whole = {sort, {sort->base, sort->count}, MIXED};
    if (sort->count * sort->order.size <= sizeof stack)
        atomic_init(&sort->spare, stack);
    if (sort->stable && !spare_for(sort, whole.span))
        return false;
    survey(&whole);
    make_ascending(&whole);
    char *spare = atomic_load(&sort->spare);
    if (spare != stack)
        free(spare);
    return true;
}
