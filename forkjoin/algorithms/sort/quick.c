/* Quicksort, with a heapsort behind it for the worst case. Ties are set aside as in Peters,
 * "Pattern-defeating Quicksort" (2021). */
#include "forkjoin/algorithms/sort/sort.h"

enum {
    LEAF = 64,
    /* Until there are this many parts, sorting them side by side may leave threads idle. */
    ENOUGH_PARTS = 64,
};

typedef struct {
    const fx_sort *sort;
    fx_span span;
    int levels_left;
    bool follows_pivot; /* the item before the span is in its final place */
} part;

static void swap(const fx_sort *sort, char *a, char *b) {
    sort->kernels->mirror(&sort->order, a, b, 1);
}

static void sift_down(const fx_sort *sort, fx_span heap, size_t parent) {
    for (size_t child; (child = 2 * parent + 1) < heap.count; parent = child) {
        char *above = fx__sort_at(sort, heap.items, parent);
        char *below = fx__sort_at(sort, heap.items, child), *sibling = fx__sort_at(sort, below, 1);
        if (child + 1 < heap.count && fx__sort_after(sort, sibling, below)) {
            below = sibling;
            child++;
        }
        if (!fx__sort_after(sort, below, above))
            return;
        swap(sort, above, below);
    }
}

static void heapsort(const fx_sort *sort, fx_span heap) {
    for (size_t parent = heap.count / 2; parent-- > 0;)
        sift_down(sort, heap, parent);
    while (--heap.count > 0) {
        swap(sort, heap.items, fx__sort_at(sort, heap.items, heap.count));
        sift_down(sort, heap, 0);
    }
}

/* Not inlined, so that the recursion does not carry its array. */
__attribute__((noinline)) void fx__sort_on_stack(const fx_sort *sort, fx_span span) {
    fx_sort_on_stack_(&sort->order, sort->kernels, span.items, span.count);
}

/* A median of medians of about the square root of `count` items, which is at least 3. */
static char *choose_pivot(const fx_sort *sort, char *items, size_t count) {
    size_t eighth = count / 8;
    char *low = items, *middle = fx__sort_at(sort, items, count / 2);
    char *high = fx__sort_at(sort, items, count - 1 - eighth);
    if (eighth >= 8) {
        low = choose_pivot(sort, low, eighth);
        middle = choose_pivot(sort, middle, eighth);
        high = choose_pivot(sort, high, eighth);
    }
    return sort->kernels->median(&sort->order, low, middle, high);
}

static size_t partition(const fx_sort *sort, fx_span span, char *pivot, bool ties) {
    if (span.count >= 4 * FX_SORT_PASS_GRAIN && span.count > sort->count / ENOUGH_PARTS)
        return fx__partition_in_chunks(sort, span, pivot, ties);
    return sort->kernels->partition(&sort->order, span.items, span.count, pivot, ties);
}

static int sort_part(void *arg) {
    const part *self = arg;
    const fx_sort *sort = self->sort;
    fx_span span = self->span;
    size_t size = sort->order.size;
    if (span.count < 2)
        return 0;
    if (span.count <= LEAF && fx_sort_is_short_(span.count, size)) {
        fx__sort_on_stack(sort, span);
        return 0;
    }
    if (span.count == 2 || self->levels_left == 0) {
        heapsort(sort, span);
        return 0;
    }
    char *pivot = span.items;
    swap(sort, pivot, choose_pivot(sort, span.items, span.count));
    /* A pivot equal to the last one is the span's least key, and all its ties are then done. */
    bool ties = self->follows_pivot && !fx__sort_after(sort, pivot, pivot - size);
    size_t lows = partition(sort, fx__span_from(sort, span, 1), pivot, ties);
    swap(sort, pivot, fx__sort_at(sort, span.items, lows));
    part low = {sort, {span.items, ties ? 0 : lows}, self->levels_left - 1, self->follows_pivot};
    part high = {sort, fx__span_from(sort, span, lows + 1), self->levels_left - 1, true};
    bool worth_a_fork = low.span.count > LEAF && high.span.count >= FX_SORT_FORK_GRAIN;
    fx__sort_both(sort, worth_a_fork, sort_part, &low, &high);
    return 0;
}

void fx__quicksort(const fx_sort *sort, fx_span span) {
    sort_part(&(part){sort, span, 2 * (64 - __builtin_clzll(span.count)), false});
}
