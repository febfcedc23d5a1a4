/** @file
 * A stable sort of a few hundred items that uses the runs in them. Nothing here is for direct use.
 */
#ifndef FASTEXEC_SORT_SERIAL_H
#define FASTEXEC_SORT_SERIAL_H

#include <fastexec/sort_merging.h>

FX_BEGIN_DECLS

/** @cond */
enum {
    FX_SORT_FEW_ = 5,           /* too few items for a probe to tell order from chance */
    FX_SORT_PROBED_ = 12,       /* items whose order decides how to sort those that follow */
    FX_SORT_INSERTED_ = 24,     /* so few, if nearly in order, are sorted by insertion alone */
    FX_SORT_MOST_SERIAL_ = 512, /* items that fx_sort_serially_() takes */
    FX_SORT_LOOK_ = 4           /* how far to each side of a descent to look for a run's end */
};

/* fx_sort_merge_() and fx_sort_by_merging_(), compiled for one order. */
typedef void (*fx_sort_merge_fn_)(const fx_sort_order *, char *left, size_t left_count, char *right,
                                  size_t right_count, char *out);
typedef char *(*fx_sort_fn_)(const fx_sort_order *, char *items, char *spare, size_t count);

/* Bit i is set if item i belongs after the next. Takes 1 to FX_SORT_PROBED_ items. */
FX_INLINE_ unsigned fx_sort_descents_(fx_sort_order order, char *items, size_t count) {
    unsigned descents = 0;
#pragma GCC unroll 12
    for (size_t i = 0; i < FX_SORT_PROBED_ - 1; i++) {
        if (i + 1 == count)
            break;
        char *item = items + i * order.size;
        descents |= (fx_sort_is_after_(order, item, item + order.size) ? 1u : 0u) << i;
    }
    return descents;
}

FX_INLINE_ bool fx_sort_all_descend_(unsigned descents, size_t count) {
    return descents + 1 == 1u << (count - 1);
}

/* Whether insertion is likely to have little to do, given some descents at the start of `count`
 * items: random ones would seldom give so few, or so long a rise. */
FX_INLINE_ bool fx_sort_is_orderly_(unsigned descents, size_t count) {
    size_t sorted = (size_t)__builtin_ctz(descents) + 1;
    descents &= descents - 1;
    descents &= descents - (count > 9);
    return !descents || count <= FX_SORT_FEW_ || (sorted >= FX_SORT_FEW_ && 2 * sorted >= count);
}

/* Moves back an item that belongs before its neighbour, and returns how many bytes it went. */
FX_INLINE_ size_t fx_sort_insert_(fx_sort_order order, char *items, char *item, char *held) {
    char *hole = item;
    fx_sort_copy_(held, item, order.size);
    do {
        fx_sort_copy_(hole, hole - order.size, order.size);
        hole -= order.size;
    } while (hole != items && fx_sort_is_after_(order, hole - order.size, held));
    fx_sort_copy_(hole, held, order.size);
    return (size_t)(item - hole);
}

/* An insertion sort of the items from `sorted` up to `count`. */
FX_INLINE_ void fx_sort_by_inserting_(fx_sort_order order, char *items, size_t sorted, size_t count,
                                      char *held) {
    for (char *item = items + sorted * order.size; sorted < count; sorted++, item += order.size)
        if (fx_sort_is_after_(order, item - order.size, item))
            fx_sort_insert_(order, items, item, held);
}

/* Adds to a run of `sorted` items, at least FX_SORT_LOOK_, and returns its length. It inserts
 * strays, but stops where another run starts, or once it has made more than two moves an item. */
FX_INLINE_ size_t fx_sort_extend_(fx_sort_order order, char *items, size_t sorted, size_t count,
                                  char *held) {
    size_t size = order.size, look = FX_SORT_LOOK_ * size, moved = 0;
    while (sorted < count) {
        char *item = items + sorted * size;
        sorted += fx_sort_streak_(order, item - size, item, count - sorted, false);
        item = items + sorted * size;
        if (sorted == count ||
            (count - sorted > FX_SORT_LOOK_ && fx_sort_is_after_(order, item - look, item + look)))
            break;
        do {
            if (moved > 2 * sorted * size)
                return sorted;
            moved += fx_sort_insert_(order, items, item, held);
            item += size;
        } while (++sorted < count && fx_sort_is_after_(order, item - size, item));
        sorted += sorted < count;
    }
    return sorted;
}

/* Sorts a run at the start and returns its length, which is FX_SORT_PROBED_ or more unless it is
 * `count`. Returns 0, having done nothing, if the first items show no order. */
FX_INLINE_ size_t fx_sort_run_(fx_sort_order order, char *items, size_t count, char *held) {
    size_t probed = count < FX_SORT_PROBED_ ? count : (size_t)FX_SORT_PROBED_, sorted = probed;
    unsigned descents = fx_sort_descents_(order, items, probed);
    if (descents && fx_sort_all_descend_(descents, probed)) {
        char *next = items + probed * order.size;
        sorted += fx_sort_streak_(order, next - order.size, next, count - probed, true);
        fx_sort_reverse_(order, items, sorted);
    } else if (descents) {
        if (!fx_sort_is_orderly_(descents, count))
            return 0;
        sorted = (size_t)__builtin_ctz(descents) + 1;
    }
    size_t least = count <= FX_SORT_INSERTED_ ? count : probed;
    fx_sort_by_inserting_(order, items, sorted, least, held);
    if (least == count)
        return count;
    return fx_sort_extend_(order, items, sorted > least ? sorted : least, count, held);
}

/* Merges neighbours until one run is left. Run i lies from bounds[i] to bounds[i + 1]. */
FX_INLINE_ char *fx_sort_merge_all_(const fx_sort_order *order, fx_sort_merge_fn_ merge,
                                    char *items, char *spare, const unsigned short *bounds,
                                    size_t runs) {
    for (size_t width = 1; width < runs; width *= 2) {
        for (size_t run = 0; run < runs; run += 2 * width) {
            size_t begin = bounds[run], middle = bounds[run + width < runs ? run + width : runs];
            size_t end = bounds[run + 2 * width < runs ? run + 2 * width : runs];
            merge(order, items + begin * order->size, middle - begin, items + middle * order->size,
                  end - middle, spare + begin * order->size);
        }
        char *merged = spare;
        spare = items;
        items = merged;
    }
    return items;
}

/* Sorts by `sort`, and leaves the result where the items were. */
FX_INLINE_ void fx_sort_and_return_(const fx_sort_order *order, fx_sort_fn_ sort, char *items,
                                    char *spare, size_t count) {
    if (sort(order, items, spare, count) == spare)
        __builtin_memcpy(items, spare, count * order->size);
}

/* Finds runs until the items show no more order, makes one run of the rest, and merges them all.
 * Returns the one of its two arrays that holds the result. */
FX_INLINE_ char *fx_sort_serially_(fx_sort_order order, fx_sort_merge_fn_ merge,
                                   fx_sort_fn_ by_merging, char *items, char *spare, size_t count) {
    fx_sort_order passed = order; /* so that `order` itself stays a constant */
    unsigned short bounds[FX_SORT_MOST_SERIAL_ / FX_SORT_PROBED_ + 2];
    size_t runs = 0, done = 0;
    for (bounds[0] = 0; done < count; bounds[++runs] = (unsigned short)done) {
        char *rest = items + done * order.size;
        size_t length = fx_sort_run_(order, rest, count - done, spare);
        if (!length && !done)
            return by_merging(&passed, items, spare, count);
        if (!length) {
            length = count - done;
            fx_sort_and_return_(&passed, by_merging, rest, spare, length);
        }
        done += length;
    }
    return fx_sort_merge_all_(&passed, merge, items, spare, bounds, runs);
}
/** @endcond */

FX_END_DECLS

#endif
