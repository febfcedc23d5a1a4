/** @file
 * The inner loops of the sorts in <fastexec/sort.h>. The library compiles them for common element
 * sizes, and FX_SORT() for one type and comparison; the same code in the library drives both.
 * Nothing here is for direct use, but it is compiled into programs and so is part of the ABI. */
#ifndef FASTEXEC_SORT_KERNELS_H
#define FASTEXEC_SORT_KERNELS_H

#include <fastexec/typed_task.h>

FX_BEGIN_DECLS

/** @cond */
#ifdef __cplusplus
#define FX_FROM_VOID_(type, pointer) static_cast<type>(pointer)
#else
#define FX_FROM_VOID_(type, pointer) ((type)(pointer))
#endif

typedef struct {
    size_t size;
    int (*compare)(const void *, const void *, void *arg); /* only its being positive matters */
    void *arg;
} fx_sort_order;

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
    /* A stable merge into `out`, which overlaps neither side. */
    void (*merge)(const fx_sort_order *, char *left, size_t left_count, char *right,
                  size_t right_count, char *out);
    /* A stable sort of 2 to 65,536 items. Returns the one of its two arrays that holds them. */
    char *(*sort)(const fx_sort_order *, char *items, char *spare, size_t count);
} fx_sort_kernels;

FX_API int fx_sort_with(fx_forkjoin *pool, void *base, size_t count, const fx_sort_order *order,
                        const fx_sort_kernels *kernels, bool stable);

/* 1 if `a` belongs after `b`, else 0. Its origin is hidden so that the compiler cannot turn the
 * arithmetic on it into a branch, which random input would mispredict half the time. */
FX_INLINE_ size_t fx_sort_after_(fx_sort_order order, char *a, char *b) {
    size_t after = order.compare(a, b, order.arg) > 0;
    __asm__("" : "+r"(after));
    return after;
}

/* `b` if `bit` is 1, or `a` if it is 0. Both are in one array. */
FX_INLINE_ char *fx_sort_pick_(size_t bit, char *a, char *b) {
    return a + ((b - a) & -(ptrdiff_t)bit);
}

FX_INLINE_ void fx_sort_move_part_(char *to, char *from, size_t offset, size_t bytes, bool swap) {
    char first[16], second[16];
    __builtin_memcpy(first, from + offset, bytes);
    if (swap) {
        __builtin_memcpy(second, to + offset, bytes);
        __builtin_memcpy(from + offset, second, bytes);
    }
    __builtin_memcpy(to + offset, first, bytes);
}

/* Copies or swaps an element with no call, even when its size is not a constant. */
FX_INLINE_ void fx_sort_move_(char *to, char *from, size_t size, bool swap) {
    size_t done = 0;
    for (; size - done >= 32; done += 32) {
        fx_sort_move_part_(to, from, done, 16, swap);
        fx_sort_move_part_(to, from, done + 16, 16, swap);
    }
    if (size & 16)
        fx_sort_move_part_(to, from, done, 16, swap);
    if (size & 8)
        fx_sort_move_part_(to, from, size - size % 16, 8, swap);
    if (size & 4)
        fx_sort_move_part_(to, from, size - size % 8, 4, swap);
    if (__builtin_expect(size % 4 == 0, 1))
        return;
    if (size & 2)
        fx_sort_move_part_(to, from, size - size % 4, 2, swap);
    if (size & 1)
        fx_sort_move_part_(to, from, size - 1, 1, swap);
}

FX_INLINE_ void fx_sort_copy_(char *to, char *from, size_t size) {
    fx_sort_move_(to, from, size, false);
}

FX_INLINE_ void fx_sort_swap_(char *a, char *b, size_t size) {
    fx_sort_move_(a, b, size, true);
}

FX_INLINE_ bool fx_sort_all_(fx_sort_order order, char *a, char *b, size_t count, bool answer) {
    for (size_t at = 0; at < count * order.size; at += order.size)
        if ((order.compare(a + at, b + at, order.arg) > 0) != answer)
            return false;
    return true;
}

/* Puts two pointers in the order of their elements, leaving them if those are equal. */
FX_INLINE_ void fx_sort_pair_(fx_sort_order order, char **low, char **high) {
    ptrdiff_t shift = fx_sort_pick_(fx_sort_after_(order, *low, *high), *low, *high) - *low;
    *low += shift;
    *high -= shift;
}

FX_INLINE_ char *fx_sort_median_(fx_sort_order order, char *a, char *b, char *c) {
    size_t a_b = fx_sort_after_(order, a, b), b_c = fx_sort_after_(order, b, c);
    size_t a_c = fx_sort_after_(order, a, c);
    return fx_sort_pick_(a_b ^ b_c, b, fx_sort_pick_(a_b ^ a_c, c, a));
}

FX_INLINE_ void fx_sort_mirror_(fx_sort_order order, char *low, char *high, size_t count) {
    for (size_t at = 0; at < count * order.size; at += order.size)
        fx_sort_swap_(low + at, high - at, order.size);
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

/* Merges from both ends at once, which gives the CPU two chains of work. As many steps as the
 * shorter side has items cannot run off either side, so the inner loop checks nothing. */
FX_INLINE_ void fx_sort_merge_(fx_sort_order order, char *left, size_t left_count, char *right,
                               size_t right_count, char *out) {
    size_t size = order.size;
    char *a = left, *a_end = left + left_count * size;
    char *b = right, *b_end = right + right_count * size;
    char *front = out, *back = out + (left_count + right_count) * size;
    for (ptrdiff_t reach; (reach = a_end - a < b_end - b ? a_end - a : b_end - b) > 0;)
        for (char *stop = front + reach; front != stop; front += size) {
            size_t from_b = fx_sort_after_(order, a, b);
            size_t from_a = fx_sort_after_(order, a_end - size, b_end - size);
            fx_sort_copy_(front, fx_sort_pick_(from_b, a, b), size);
            back -= size;
            fx_sort_copy_(back, fx_sort_pick_(from_a, b_end, a_end) - size, size);
            a = a + size - from_b * size;
            b += from_b * size;
            a_end -= from_a * size;
            b_end = b_end - size + from_a * size;
        }
    if (__builtin_expect(a > a_end || b > b_end, 0)) {
        /* The comparison contradicted itself, and both ends took the same item. */
        __builtin_memcpy(out, left, left_count * size);
        __builtin_memcpy(out + left_count * size, right, right_count * size);
        return;
    }
    for (char *rest = a != a_end ? a : b; front != back; front += size, rest += size)
        fx_sort_copy_(front, rest, size);
}

/* A stable sort of 2, 3 or 4 items into `out`. */
FX_INLINE_ void fx_sort_few_(fx_sort_order order, char *items, size_t count, char *out) {
    size_t size = order.size;
    char *a = items, *b = items + size, *c = b + size;
    fx_sort_pair_(order, &a, &b);
    if (count == 4) {
        char *d = c + size;
        fx_sort_pair_(order, &c, &d);
        fx_sort_pair_(order, &a, &c);
        fx_sort_pair_(order, &b, &d);
        char *earlier = b < c ? b : c;
        c += b - earlier;
        b = earlier;
        fx_sort_pair_(order, &b, &c);
        fx_sort_copy_(out + 3 * size, d, size);
    } else if (count == 3) {
        fx_sort_pair_(order, &b, &c);
        fx_sort_pair_(order, &a, &b);
    }
    if (count > 2)
        fx_sort_copy_(out + 2 * size, c, size);
    fx_sort_copy_(out, a, size);
    fx_sort_copy_(out + size, b, size);
}

/* Cuts the items into a power of two of even groups, so that every merge is balanced. */
FX_INLINE_ char *fx_sort_by_merging_(fx_sort_order order, char *items, char *spare, size_t count) {
    size_t size = order.size;
    int depth = 62 - __builtin_clzll((count - 1) | 2);
    for (size_t begin = 0, reach = count; begin < count; reach += count) {
        size_t end = reach >> depth;
        fx_sort_few_(order, items + begin * size, end - begin, spare + begin * size);
        begin = end;
    }
    for (; depth > 0; depth--) {
        for (size_t begin = 0, reach = count; begin < count; reach += 2 * count) {
            size_t middle = reach >> depth, end = (reach + count) >> depth;
            fx_sort_merge_(order, spare + begin * size, middle - begin, spare + middle * size,
                           end - middle, items + begin * size);
            begin = end;
        }
        char *merged = items;
        items = spare;
        spare = merged;
    }
    return spare;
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
        return fx_answer_                                                                          \
            ? fx_sort_all_(table##order_(fx_order_), fx_a_, fx_b_, fx_count_, true)                \
            : fx_sort_all_(table##order_(fx_order_), fx_a_, fx_b_, fx_count_, false);              \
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
        fx_sort_merge_(table##order_(fx_order_), fx_a_, fx_a_count_, fx_b_, fx_b_count_, fx_out_); \
    }                                                                                              \
    static char *table##sort_(const fx_sort_order *fx_order_, char *fx_a_, char *fx_b_,            \
                              size_t fx_count_) {                                                  \
        return fx_sort_by_merging_(table##order_(fx_order_), fx_a_, fx_b_, fx_count_);             \
    }                                                                                              \
    static const fx_sort_kernels table = {table##all_,       table##median_, table##mirror_,       \
                                          table##partition_, table##merge_,  table##sort_}

/* clang-format on */
/** @endcond */

FX_END_DECLS

#endif
