/* The sorts' entry points: checking arguments, choosing kernels, and finding memory. */
#include "forkjoin/sort.h"

#include "core/base/error.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    LARGEST_MOVED = FX_SORT_ALIGNMENT, /* larger elements are sorted through pointers */
    HUGE_PAGE = 2 << 20,
};

static int compare_pointed_at(const void *a, const void *b, void *arg) {
    const fx_sort_order *order = arg;
    return order->compare(*(char *const *)a, *(char *const *)b, order->arg);
}

FX_SORT_KERNELS_(for_4, 4, fx_order_->compare);
FX_SORT_KERNELS_(for_8, 8, fx_order_->compare);
FX_SORT_KERNELS_(for_16, 16, fx_order_->compare);
FX_SORT_KERNELS_(for_any, fx_order_->size, fx_order_->compare);
FX_SORT_KERNELS_(for_pointers, sizeof(char *), compare_pointed_at);

static const fx_sort_kernels *kernels_for(size_t size) {
    return size == 4 ? &for_4 : size == 8 ? &for_8 : size == 16 ? &for_16 : &for_any;
}

typedef struct {
    const fx_sort *sort;
    size_t begin, end, grain;
    void (*body)(size_t begin, size_t end, void *arg);
    void *arg;
} loop;

static int run_loop(void *arg) {
    loop *whole = arg, low = *whole, high = *whole;
    low.end = high.begin = whole->begin + (whole->end - whole->begin) / 2;
    if (low.end - low.begin < whole->grain)
        whole->body(whole->begin, whole->end, whole->arg);
    else
        fx__sort_both(whole->sort, true, run_loop, &low, &high);
    return 0;
}

void fx__sort_for(const fx_sort *sort, size_t count, size_t grain,
                  void (*body)(size_t begin, size_t end, void *arg), void *arg) {
    run_loop(&(loop){sort, 0, count, grain, body, arg});
}

char *fx__sort_allocate(size_t count, size_t size) {
    size_t bytes = count * size;
    bool is_huge = bytes >= 2 * HUGE_PAGE;
    size_t alignment = is_huge ? HUGE_PAGE : FX_SORT_ALIGNMENT;
    void *memory = aligned_alloc(alignment, (bytes + alignment - 1) & -alignment);
    /* Faulting small pages in would take longer than a merge. This is only advice. */
    if (memory && is_huge)
        madvise(memory, bytes - bytes % HUGE_PAGE, MADV_HUGEPAGE);
    return memory;
}

/* False, with nothing done, if a stable sort has no memory. */
static bool sort_directly(fx_sort *sort) {
    alignas(FX_SORT_ALIGNMENT) char stack[FX_SORT_STACK_BYTES];
    size_t size = sort->order.size;
    if (sort->count * size <= sizeof stack)
        atomic_init(&sort->spare, stack);
    else if (sort->stable)
        atomic_init(&sort->spare, fx__sort_allocate(sort->count, size));
    if (sort->stable && !atomic_load(&sort->spare))
        return false;
    fx__sort_runs(sort);
    char *spare = atomic_load(&sort->spare);
    if (spare != stack)
        free(spare);
    return true;
}

/* Gives each place the element that its source points to, by following the cycles. */
static void rearrange(const fx_sort *sort, char **sources, char *held) {
    size_t size = sort->order.size;
    for (size_t start = 0; start < sort->count; start++) {
        char *first = fx__sort_at(sort, sort->base, start), *hole = first;
        if (sources[start] == first)
            continue;
        memcpy(held, first, size);
        for (char *source = NULL; source != first; hole = source) {
            char **entry = &sources[(size_t)(hole - sort->base) / size];
            source = *entry;
            *entry = hole;
            memcpy(hole, source == first ? held : source, size);
        }
    }
}

/* False, with nothing done, if there is no memory. */
static bool sort_through_pointers(fx_sort *sort) {
    char **sources = malloc(sort->count * sizeof *sources + sort->order.size);
    if (!sources)
        return false;
    for (size_t i = 0; i < sort->count; i++)
        sources[i] = fx__sort_at(sort, sort->base, i);
    bool sorted =
        sort_directly(&(fx_sort){.order = {sizeof *sources, compare_pointed_at, &sort->order},
                                 .kernels = &for_pointers,
                                 .pool = sort->pool,
                                 .base = (char *)sources,
                                 .count = sort->count,
                                 .stable = sort->stable});
    if (sorted)
        rearrange(sort, sources, (char *)(sources + sort->count));
    free(sources);
    return sorted;
}

int fx_sort_with(fx_forkjoin *pool, void *base, size_t count, const fx_sort_order *order,
                 const fx_sort_kernels *kernels, bool stable) {
    ptrdiff_t bytes;
    if (!order->compare || (!base && count))
        return fx__fail(-EINVAL, "%s is NULL", order->compare ? "base" : "compare");
    if (!order->size)
        return fx__fail(-EINVAL, "size is 0");
    if (__builtin_mul_overflow(count, order->size, &bytes))
        return fx__fail(-EINVAL, "no array holds %zu elements of %zu bytes", count, order->size);
    if (count < 2)
        return 0;
    fx_sort sort = {*order, kernels, pool, base, count, stable, NULL};
    if (order->size <= LARGEST_MOVED ? sort_directly(&sort) : sort_through_pointers(&sort))
        return 0;
    if (stable)
        return fx__fail(-ENOMEM, "no memory for a stable sort of %zu elements", count);
    fx__quicksort(&sort, (fx_span){base, count});
    return 0;
}

int fx_parallel_sort(fx_forkjoin *pool, void *base, size_t count, size_t size,
                     int (*compare)(const void *, const void *, void *arg), void *arg) {
    fx_sort_order order = {size, compare, arg};
    return fx_sort_with(pool, base, count, &order, kernels_for(size), false);
}

int fx_parallel_stable_sort(fx_forkjoin *pool, void *base, size_t count, size_t size,
                            int (*compare)(const void *, const void *, void *arg), void *arg) {
    fx_sort_order order = {size, compare, arg};
    return fx_sort_with(pool, base, count, &order, kernels_for(size), true);
}
