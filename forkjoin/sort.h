/* What the parts of the sort share. docs/sort.md describes the algorithm. */
#ifndef FX_FORKJOIN_SORT_H
#define FX_FORKJOIN_SORT_H

#include <fastexec/sort.h>

#include <stdatomic.h>

enum {
    FX_SORT_STACK_BYTES = 4096, /* of spare space that a function may keep on the stack */
    FX_SORT_ALIGNMENT = 128,    /* the size of the largest element that is ever copied there */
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

static inline fx_span fx__span_head(fx_span span, size_t count) {
    return (fx_span){span.items, count};
}

static inline fx_span fx__span_from(const fx_sort *sort, fx_span span, size_t index) {
    return (fx_span){fx__sort_at(sort, span.items, index), span.count - index};
}

static inline bool fx__sort_after(const fx_sort *sort, const char *a, const char *b) {
    return sort->order.compare(a, b, sort->order.arg) > 0;
}

/* Runs fn(first) and fn(second), on two threads if `worth_a_fork` and the whole sort is long enough
 * to repay waking one. */
static inline void fx__sort_both(const fx_sort *sort, bool worth_a_fork, fx_run_fn fn, void *first,
                                 void *second) {
    if (worth_a_fork && sort->count >= 6 * FX_SORT_FORK_GRAIN) {
        fx_parallel_join(sort->pool, fn, first, fn, second);
    } else {
        fn(first);
        fn(second);
    }
}

/* A parallel loop over [0, count) that no group can stop. Its pieces are under twice `grain`. */
void fx__sort_for(const fx_sort *sort, size_t count, size_t grain,
                  void (*body)(size_t begin, size_t end, void *arg), void *arg);

/* Memory for `count` elements, aligned as they may need, or NULL. */
char *fx__sort_allocate(size_t count, size_t size);

/* Sorts the whole array, making use of the runs in it. A stable sort must have its spare. */
void fx__sort_runs(fx_sort *sort);

/* Sorts in place, not stably. */
void fx__quicksort(const fx_sort *sort, fx_span span);

/* The kernel `partition`, in parallel. */
size_t fx__partition_in_chunks(const fx_sort *sort, fx_span span, char *pivot, bool ties);

/* Both are stable, and overwrite as many items at `spare` as the span has. The second takes a span
 * that is sorted before `middle` and from there on. */
void fx__merge_sort(const fx_sort *sort, fx_span span, char *spare);
void fx__merge_runs(const fx_sort *sort, fx_span span, size_t middle, char *spare);

#endif
