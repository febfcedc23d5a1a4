/** @file
 * The sorts' stable merges, and a merge sort for items in no order. Nothing here is for direct use.
 */
#ifndef FASTEXEC_SORT_MERGING_H
#define FASTEXEC_SORT_MERGING_H

#include <fastexec/sort_items.h>

FX_BEGIN_DECLS

/** @cond */
/* What is left of a merge: two sorted sides, and the gap that they are to fill. */
typedef struct {
    char *a, *a_end, *b, *b_end, *front, *back;
} fx_sort_merger_;

/* The bytes in the shorter side. */
FX_INLINE_ ptrdiff_t fx_sort_reach_(const fx_sort_merger_ *m) {
    return m->a_end - m->a < m->b_end - m->b ? m->a_end - m->a : m->b_end - m->b;
}

/* Fills `bytes` at each end of the gap, which gives the CPU two chains of work. Within the reach,
 * neither can run off a side, so the loop checks nothing. */
FX_INLINE_ void fx_sort_zip_(fx_sort_order order, fx_sort_merger_ *m, ptrdiff_t bytes) {
    size_t size = order.size;
    for (char *stop = m->front + bytes; m->front != stop; m->front += size) {
        size_t from_b = fx_sort_after_(order, m->a, m->b);
        size_t from_a = fx_sort_after_(order, m->a_end - size, m->b_end - size);
        fx_sort_copy_(m->front, fx_sort_pick_(from_b, m->a, m->b), size);
        m->back -= size;
        fx_sort_copy_(m->back, fx_sort_pick_(from_a, m->b_end, m->a_end) - size, size);
        m->a = m->a + size - from_b * size;
        m->b += from_b * size;
        m->a_end -= from_a * size;
        m->b_end = m->b_end - size + from_a * size;
    }
}

/* Copies whole blocks to the front while they go before all of the other side, at one comparison
 * each. Returns whether there was one. Neither side is empty. */
FX_INLINE_ bool fx_sort_leap_(fx_sort_order order, fx_sort_merger_ *m) {
    size_t last = 7 * order.size, block = 8 * order.size;
    char *start = m->front;
    for (; m->a_end - m->a > (ptrdiff_t)block && !fx_sort_is_after_(order, m->a + last, m->b);
         m->a += block, m->front += block)
        fx_sort_copy_(m->front, m->a, block);
    for (; m->b_end - m->b > (ptrdiff_t)block && fx_sort_is_after_(order, m->a, m->b + last);
         m->b += block, m->front += block)
        fx_sort_copy_(m->front, m->b, block);
    return m->front != start;
}

/* With `leaps`, it looks now and then for long stretches that come from one side. */
FX_INLINE_ void fx_sort_merge_(fx_sort_order order, char *left, size_t left_count, char *right,
                               size_t right_count, char *out, bool leaps) {
    size_t size = order.size, left_bytes = left_count * size, right_bytes = right_count * size;
    fx_sort_merger_ m = {
        left, left + left_bytes, right, right + right_bytes, out, out + left_bytes + right_bytes};
    for (ptrdiff_t reach; (reach = fx_sort_reach_(&m)) > 0;) {
        if (leaps) {
            ptrdiff_t until_next_look = (fx_sort_leap_(order, &m) ? 8 : 64) * (ptrdiff_t)size;
            reach = fx_sort_reach_(&m) < until_next_look ? fx_sort_reach_(&m) : until_next_look;
        }
        fx_sort_zip_(order, &m, reach);
    }
    if (__builtin_expect(m.a > m.a_end || m.b > m.b_end, 0)) {
        /* The comparison contradicted itself, and both ends took the same item. */
        __builtin_memcpy(out, left, left_bytes);
        __builtin_memcpy(out + left_bytes, right, right_bytes);
        return;
    }
    for (char *rest = m.a != m.a_end ? m.a : m.b; m.front != m.back; m.front += size, rest += size)
        fx_sort_copy_(m.front, rest, size);
}

/* Puts two pointers in the order of their elements, leaving them if those are equal. */
FX_INLINE_ void fx_sort_pair_(fx_sort_order order, char **low, char **high) {
    ptrdiff_t shift = fx_sort_pick_(fx_sort_after_(order, *low, *high), *low, *high) - *low;
    *low += shift;
    *high -= shift;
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

/* Cuts the items into a power of two of even groups, so that every merge is balanced. Returns
 * the one of its two arrays that holds the result. */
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
                           end - middle, items + begin * size, false);
            begin = end;
        }
        char *merged = items;
        items = spare;
        spare = merged;
    }
    return spare;
}
/** @endcond */

FX_END_DECLS

#endif
