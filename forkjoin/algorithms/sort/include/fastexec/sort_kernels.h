/** @file
 * The inner loops of the sorts in <fastexec/sort.h>. The library compiles them for common element
 * sizes, and FX_SORT() for one type and comparison; the same code in the library drives both.
 * Nothing here is for direct use, but it is compiled into programs and so is part of the ABI. */
#ifndef FASTEXEC_SORT_KERNELS_H
#define FASTEXEC_SORT_KERNELS_H

#include <fastexec/sort_serial.h>

FX_BEGIN_DECLS

/** @cond */
#ifdef __cplusplus
#define FX_FROM_VOID_(type, pointer) static_cast<type>(pointer)
#else
#define FX_FROM_VOID_(type, pointer) ((type)(pointer))
#endif

enum {
    FX_SORT_MOST_SHORT_ = 128,   /* items that are sorted faster without the driver */
    FX_SORT_STACK_BYTES_ = 4096, /* of spare space that a function may keep on the stack */
    FX_SORT_LARGEST_MOVED_ = 128 /* larger elements are sorted through their indices */
};

/* Whatever the comparison answers, each of these stays in bounds and loses no element. */
typedef struct {
    /* Whether "a[i] belongs after b[i]" is `answer` for every i below `count`. */
    bool (*all)(const fx_sort_order *, char *a, char *b, size_t count, bool answer);
    char *(*median)(const fx_sort_order *, char *a, char *b, char *c);
    /* Swaps low[i] with high[-i] for every i below `count`. */
    void (*mirror)(const fx_sort_order *, char *low, char *high, size_t count);
    /* Brings to the front, and counts, the items that belong before `pivot` or, with `ties`, not
     * after it. The pivot is not among them. */
    size_t (*partition)(const fx_sort_order *, char *items, size_t count, char *pivot, bool ties);
    fx_sort_merge_fn_ merge; /* stable, into `out`, which overlaps neither side */
    /* A stable sort of 2 to FX_SORT_MOST_SERIAL_ items. Returns the array that holds them. */
    fx_sort_fn_ sort;
} fx_sort_kernels;

FX_API int fx_sort_with(fx_forkjoin *pool, void *base, size_t count, const fx_sort_order *order,
                        const fx_sort_kernels *kernels, bool stable);

FX_INLINE_ char *fx_sort_median_(fx_sort_order order, char *a, char *b, char *c) {
    size_t a_b = fx_sort_after_(order, a, b), b_c = fx_sort_after_(order, b, c);
    size_t a_c = fx_sort_after_(order, a, c);
    return fx_sort_pick_(a_b ^ b_c, b, fx_sort_pick_(a_b ^ a_c, c, a));
}

/* Lomuto's partition, with the swap made whatever the answer. */
FX_INLINE_ size_t fx_sort_partition_(fx_sort_order order, char *items, size_t count,
                                     char *__restrict pivot, bool ties) {
    size_t lows = 0;
#pragma GCC unroll 4
    for (char *item = items, *end = items + count * order.size; item != end; item += order.size) {
        size_t is_low =
            ties ? 1 - fx_sort_after_(order, item, pivot) : fx_sort_after_(order, pivot, item);
        fx_sort_swap_(items + lows * order.size, item, order.size);
        lows += is_low;
    }
    return lows;
}

FX_INLINE_ bool fx_sort_is_short_(size_t count, size_t size) {
    return count <= FX_SORT_MOST_SHORT_ && size <= FX_SORT_LARGEST_MOVED_ &&
           count * size <= FX_SORT_STACK_BYTES_;
}

/* A stable sort on the stack, by the kernel `sort`. The items must be short. */
FX_INLINE_ void fx_sort_on_stack_(const fx_sort_order *order, const fx_sort_kernels *kernels,
                                  char *items, size_t count) {
    char spare[FX_SORT_STACK_BYTES_] __attribute__((aligned(FX_SORT_LARGEST_MOVED_)));
    __asm__("" : "+r"(count)); /* or GCC warns about long counts that never come here */
    fx_sort_and_return_(order, kernels->sort, items, spare, count);
}

/* Sorts 2 or more items that are short. */
FX_INLINE_ void fx_sort_short_(const fx_sort_order *order, const fx_sort_kernels *kernels,
                               char *items, size_t count, bool stable) {
    char *last = items + (count - 1) * order->size;
    /* The kernel `sort` is stable, so it cannot just reverse a descent that has ties. */
    if (!stable && count > FX_SORT_PROBED_ && fx_sort_is_after_(*order, items, last) &&
        kernels->all(order, items + order->size, items, count - 1, false))
        kernels->mirror(order, items, last, count / 2);
    else
        fx_sort_on_stack_(order, kernels, items, count);
}

/* clang-format off */

/* Defines `table`. The size and the comparison are constants, or read from `fx_order_`. */
#define FX_SORT_KERNELS_(table, size, compare)                                                     \
    FX_INLINE_ fx_sort_order table##order_(const fx_sort_order *fx_order_) {                       \
        fx_sort_order fx_known_ = {size, compare, fx_order_->arg};                                 \
        return fx_known_;                                                                          \
    }                                                                                              \
    static bool table##all_(const fx_sort_order *fx_order_, char *fx_a_, char *fx_b_,              \
                            size_t fx_count_, bool fx_answer_) {                                   \
        fx_sort_order fx_known_ = table##order_(fx_order_);                                        \
        if (fx_answer_)                                                                            \
            return fx_sort_streak_(fx_known_, fx_a_, fx_b_, fx_count_, true) == fx_count_;         \
        return fx_sort_streak_(fx_known_, fx_a_, fx_b_, fx_count_, false) == fx_count_;            \
    }                                                                                              \
    static char *table##median_(const fx_sort_order *fx_order_, char *fx_a_, char *fx_b_,          \
                                char *fx_c_) {                                                     \
        return fx_sort_median_(table##order_(fx_order_), fx_a_, fx_b_, fx_c_);                     \
    }                                                                                              \
    static void table##mirror_(const fx_sort_order *fx_order_, char *fx_a_, char *fx_b_,           \
                               size_t fx_count_) {                                                 \
        fx_sort_mirror_(table##order_(fx_order_), fx_a_, fx_b_, fx_count_);                        \
    }                                                                                              \
    static size_t table##partition_(const fx_sort_order *fx_order_, char *fx_a_, size_t fx_count_, \
                                    char *fx_pivot_, bool fx_ties_) {                              \
        return fx_ties_                                                                            \
            ? fx_sort_partition_(table##order_(fx_order_), fx_a_, fx_count_, fx_pivot_, true)      \
            : fx_sort_partition_(table##order_(fx_order_), fx_a_, fx_count_, fx_pivot_, false);    \
    }                                                                                              \
    static void table##merge_(const fx_sort_order *fx_order_, char *fx_a_, size_t fx_a_count_,     \
                              char *fx_b_, size_t fx_b_count_, char *fx_out_) {                    \
        fx_sort_merge_(table##order_(fx_order_), fx_a_, fx_a_count_, fx_b_, fx_b_count_,           \
                       fx_out_, true);                                                             \
    }                                                                                              \
    static __attribute__((noinline)) char *table##by_merging_(                                     \
        const fx_sort_order *fx_order_, char *fx_a_, char *fx_b_, size_t fx_count_) {              \
        return fx_sort_by_merging_(table##order_(fx_order_), fx_a_, fx_b_, fx_count_);             \
    }                                                                                              \
    static char *table##sort_(const fx_sort_order *fx_order_, char *fx_a_, char *fx_b_,            \
                              size_t fx_count_) {                                                  \
        return fx_sort_serially_(table##order_(fx_order_), table##merge_, table##by_merging_,      \
                                 fx_a_, fx_b_, fx_count_);                                         \
    }                                                                                              \
    static const fx_sort_kernels table = {table##all_,       table##median_, table##mirror_,       \
                                          table##partition_, table##merge_,  table##sort_}

/* clang-format on */
/** @endcond */

FX_END_DECLS

#endif
