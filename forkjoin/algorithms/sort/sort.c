/* The sorts' entry points: checking arguments and choosing a way to sort. */
#include "forkjoin/algorithms/sort/sort.h"

#include "core/base/error.h"
#include "core/base/unwind.h"

FX_SORT_KERNELS_(for_4, 4, fx_order_->compare);
FX_SORT_KERNELS_(for_8, 8, fx_order_->compare);
FX_SORT_KERNELS_(for_16, 16, fx_order_->compare);
FX_SORT_KERNELS_(for_any, fx_order_->size, fx_order_->compare);

static const fx_sort_kernels *kernels_for(size_t size) {
    return size == 4 ? &for_4 : size == 8 ? &for_8 : size == 16 ? &for_16 : &for_any;
}

static int sort_long(fx_sort *sort) {
    bool is_wide = sort->order.size > FX_SORT_LARGEST_MOVED_;
    if (is_wide ? fx__sort_through_indices(sort) : fx__sort_directly(sort))
        return 0;
    if (sort->stable)
        return fx__fail(-ENOMEM, "no memory for a stable sort of %zu elements", sort->count);
    fx__quicksort(sort, (fx_span){sort->base, sort->count});
    return 0;
}

int fx_sort_with(fx_forkjoin *pool, void *base, size_t count, const fx_sort_order *order,
                 const fx_sort_kernels *kernels, bool stable) {
    FX_NO_UNWIND();
    ptrdiff_t bytes;
    if (!order->compare || (!base && count))
        return fx__fail(-EINVAL, "%s is NULL", order->compare ? "base" : "compare");
    if (!order->size)
        return fx__fail(-EINVAL, "size is 0");
    if (__builtin_mul_overflow(count, order->size, &bytes))
        return fx__fail(-EINVAL, "no array holds %zu elements of %zu bytes", count, order->size);
    char *items = base;
    if (count > 2 && !fx_sort_is_short_(count, order->size))
        return sort_long(&(fx_sort){*order, kernels, pool, items, count, stable, NULL});
    if (count > 2)
        fx_sort_short_(order, kernels, items, count, stable);
    else if (count == 2 && fx_sort_is_after_(*order, items, items + order->size))
        fx_sort_swap_(items, items + order->size, order->size);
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
