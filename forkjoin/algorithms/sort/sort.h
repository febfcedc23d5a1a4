/* What the parts of the sort share. docs/internals/sort.md describes the algorithm. */
#ifndef FX_FORKJOIN_SORT_H
#define FX_FORKJOIN_SORT_H

#include <fastexec/loop.h>
#include <fastexec/sort.h>

#include <stdatomic.h>

enum {
    /* A pass that looks at each item once is shared in pieces of at least this many. */
    FX_SORT_PASS_GRAIN = 8192,
    FX_SORT_FORK_GRAIN = 512, /* the fewest items whose sorting is worth a fork */
};

/* One call. Only counts decide how the work is cut up, so threads cannot change the result. */
typedef struct {
    fx_sort_order order;
    const fx_sort_kernels *kernels;
    fx_forkjoin *pool;
    char *base;
    size_t count;
    bool stable;
    _Atomic(char *) spare; /* as large as the array; NULL until needed */
} fx_sort;

/* Items of the array, or of its spare. */
typedef struct {
    char *items;
    size_t count;
} fx_span;

static inline char *fx__sort_at(const fx_sort *sort, char *items, size_t index) {
    return items + index * sort->order.size;
}

static inline char *fx__sort_element(const fx_sort *sort, size_t index) {
    return fx__sort_at(sort, sort->base, index);
}

static inline fx_span fx__span_head(fx_span span, size_t count) {
    return (fx_span){span.items, count};
}

static inline fx_span fx__span_from(const fx_sort *sort, fx_span span, size_t index) {
    return (fx_span){fx__sort_at(sort, span.items, index), span.count - index};
}

static inline bool fx__sort_after(const fx_sort *sort, const char *a, const char *b) {
    return fx_sort_is_after_(sort->order, a, b);
}

/* Whether the whole sort is long enough to repay waking a thread. */
static inline bool fx__sort_is_shared(const fx_sort *sort) {
    return sort->count >= 6 * FX_SORT_FORK_GRAIN;
}

/* Runs fn(first) and fn(second), on two threads if `worth_a_fork` and the sort is shared. */
static inline void fx__sort_both(const fx_sort *sort, bool worth_a_fork, fx_run_fn fn, void *first,
                                 void *second) {
    if (worth_a_fork && fx__sort_is_shared(sort)) {
        fx_parallel_join(sort->pool, fn, first, fn, second);
    } else {
        fn(first);
        fn(second);
    }
}

/* fx__sort_for(), by halving. */
void fx__sort_share(const fx_sort *sort, size_t count, size_t grain, fx_range_fn body, void *arg);

/* A parallel loop over [0, count) that no group can stop. Its pieces are under twice `grain`. */
static inline void fx__sort_for(const fx_sort *sort, size_t count, size_t grain, fx_range_fn body,
                                void *arg) {
    if (count < 2 * grain)
        body(0, count, arg);
    else
        fx__sort_share(sort, count, grain, body, arg);
}

/* Both sort the whole array, or return false, with nothing done, for lack of memory. The second
 * takes elements of up to FX_SORT_LARGEST_MOVED_ bytes, and fails only if the sort is stable. */
bool fx__sort_through_indices(fx_sort *sort);
bool fx__sort_directly(fx_sort *sort);

/* Gives each place the element that was at sources[place], and overwrites `sources`. `held` has
 * room for one element. */
void fx__permute(const fx_sort *sort, size_t *sources, char *held);

/* A stable sort of a span that fx_sort_is_short_() accepts. */
void fx__sort_on_stack(const fx_sort *sort, fx_span span);

/* Sorts in place, not stably. */
void fx__quicksort(const fx_sort *sort, fx_span span);

/* The kernel `partition`, in parallel. */
size_t fx__partition_in_chunks(const fx_sort *sort, fx_span span, char *pivot, bool ties);

/* Both are stable, and overwrite as many items at `spare` as the span has. The second takes a span
 * that is sorted before `middle` and from there on. */
void fx__merge_sort(const fx_sort *sort, fx_span span, char *spare);
void fx__merge_runs(const fx_sort *sort, fx_span span, size_t middle, char *spare);

#endif
