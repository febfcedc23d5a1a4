/** @file
 * How the inner loops of the sorts compare and move elements. Nothing here is for direct use. */
#ifndef FASTEXEC_SORT_ITEMS_H
#define FASTEXEC_SORT_ITEMS_H

#include <fastexec/typed_task.h>

FX_BEGIN_DECLS

/** @cond */
typedef struct {
    size_t size;
    int (*compare)(const void *, const void *, void *arg); /* only its being positive matters */
    void *arg;
} fx_sort_order;

FX_INLINE_ bool fx_sort_is_after_(fx_sort_order order, const char *a, const char *b) {
    return order.compare(a, b, order.arg) > 0;
}

/* 1 if `a` belongs after `b`, else 0. Its origin is hidden so that the compiler cannot turn the
 * arithmetic on it into a branch, which random input would mispredict half the time. */
FX_INLINE_ size_t fx_sort_after_(fx_sort_order order, const char *a, const char *b) {
    size_t after = fx_sort_is_after_(order, a, b);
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

/* Swaps low[i] with high[-i] for every i below `count`. */
FX_INLINE_ void fx_sort_mirror_(fx_sort_order order, char *low, char *high, size_t count) {
#pragma GCC unroll 2
    for (size_t at = 0; at < count * order.size; at += order.size)
        fx_sort_swap_(low + at, high - at, order.size);
}

FX_INLINE_ void fx_sort_reverse_(fx_sort_order order, char *items, size_t count) {
    fx_sort_mirror_(order, items, items + (count - 1) * order.size, count / 2);
}

/* For how many i in a row, from 0 up to `count`, "a[i] belongs after b[i]" is `answer`. */
FX_INLINE_ size_t fx_sort_streak_(fx_sort_order order, char *a, char *b, size_t count,
                                  bool answer) {
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
#pragma GCC unroll 4
        for (size_t j = 0; j < 4; j++)
            if (fx_sort_is_after_(order, a + (i + j) * order.size, b + (i + j) * order.size) !=
                answer)
                return i + j;
    while (i < count && fx_sort_is_after_(order, a + i * order.size, b + i * order.size) == answer)
        i++;
    return i;
}
/** @endcond */

FX_END_DECLS

#endif
