/* Parallel merging, and the merge sort on top of it. All of it is stable. */
#include "forkjoin/algorithms/sort/sort.h"

#include <string.h>

enum {
    /* Short enough that, where keys repeat, most pieces of a long merge are plain copies. */
    PIECE = 2048,
    TRIMMED_BYTES = 4096, /* up to here, copying settled items costs less than finding them */
};

typedef struct {
    const fx_sort *sort;
    fx_span left, right;
    char *out;
} merge;

/* How many of a sorted span's items go before `key`. With `ties`, its equals do. */
static size_t rank(const fx_sort *sort, fx_span span, const char *key, bool ties) {
    size_t low = 0, high = span.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const char *item = fx__sort_at(sort, span.items, middle);
        if (ties ? !fx__sort_after(sort, item, key) : fx__sort_after(sort, key, item))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static char *last_of(const fx_sort *sort, fx_span span) {
    return fx__sort_at(sort, span.items, span.count - 1);
}

static void concatenate(const fx_sort *sort, fx_span first, fx_span second, char *out) {
    memcpy(out, first.items, first.count * sort->order.size);
    memcpy(fx__sort_at(sort, out, first.count), second.items, second.count * sort->order.size);
}

static void merge_piece(const fx_sort *sort, fx_span left, fx_span right, char *out) {
    if (!left.count || !right.count || !fx__sort_after(sort, last_of(sort, left), right.items))
        concatenate(sort, left, right, out);
    else if (fx__sort_after(sort, left.items, last_of(sort, right)))
        concatenate(sort, right, left, out);
    else
        sort->kernels->merge(&sort->order, left.items, left.count, right.items, right.count, out);
}

/* Halves the longer side, and cuts the other where the middle item belongs. */
static int run_merge(void *arg) {
    const merge *self = arg;
    const fx_sort *sort = self->sort;
    fx_span left = self->left, right = self->right;
    size_t count = left.count + right.count, left_cut = left.count / 2, right_cut = right.count / 2;
    if (count <= PIECE) {
        merge_piece(sort, left, right, self->out);
        return 0;
    }
    if (left.count >= right.count)
        right_cut = rank(sort, right, fx__sort_at(sort, left.items, left_cut), false);
    else
        left_cut = rank(sort, left, fx__sort_at(sort, right.items, right_cut), true);
    merge low = {sort, fx__span_head(left, left_cut), fx__span_head(right, right_cut), self->out};
    merge high = {sort, fx__span_from(sort, left, left_cut), fx__span_from(sort, right, right_cut),
                  fx__sort_at(sort, self->out, left_cut + right_cut)};
    fx__sort_both(sort, count >= FX_SORT_PASS_GRAIN, run_merge, &low, &high);
    return 0;
}

static void merge_halves(const fx_sort *sort, fx_span span, size_t middle, char *out) {
    run_merge(&(merge){sort, fx__span_head(span, middle), fx__span_from(sort, span, middle), out});
}

void fx__merge_runs(const fx_sort *sort, fx_span span, size_t middle, char *spare) {
    /* Items at either end that are already in place stay there. */
    fx_span left = fx__span_head(span, middle), right = fx__span_from(sort, span, middle);
    if (span.count * sort->order.size > TRIMMED_BYTES) {
        size_t settled = rank(sort, left, right.items, true);
        span.count = middle + rank(sort, right, last_of(sort, left), false);
        span = fx__span_from(sort, span, settled);
        middle -= settled;
    }
    merge_halves(sort, span, span.count, spare); /* with one side empty, a parallel copy */
    merge_halves(sort, (fx_span){spare, span.count}, middle, span.items);
}

typedef struct {
    const fx_sort *sort;
    fx_span span;
    char *spare;
    bool into_spare; /* where the result goes; levels alternate, so nothing is copied back */
} part;

static int sort_part(void *arg) {
    const part *self = arg;
    const fx_sort *sort = self->sort;
    fx_span span = self->span;
    char *out = self->into_spare ? self->spare : span.items;
    if (span.count <= FX_SORT_MOST_SERIAL_) {
        char *sorted = sort->kernels->sort(&sort->order, span.items, self->spare, span.count);
        if (sorted != out)
            memcpy(out, sorted, span.count * sort->order.size);
        return 0;
    }
    size_t middle = span.count / 2;
    part low = {sort, fx__span_head(span, middle), self->spare, !self->into_spare};
    part high = {sort, fx__span_from(sort, span, middle), fx__sort_at(sort, self->spare, middle),
                 !self->into_spare};
    fx__sort_both(sort, middle >= FX_SORT_FORK_GRAIN, sort_part, &low, &high);
    merge_halves(sort, (fx_span){self->into_spare ? span.items : self->spare, span.count}, middle,
                 out);
    return 0;
}

void fx__merge_sort(const fx_sort *sort, fx_span span, char *spare) {
    sort_part(&(part){sort, span, spare, false});
}
