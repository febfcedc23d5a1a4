/** @file
 * A stable sort of a dozen items or fewer, for FX_SORT(). Nothing here is for direct use. */
#ifndef FASTEXEC_SORT_TINY_H
#define FASTEXEC_SORT_TINY_H

#include <fastexec/sort_serial.h>

FX_BEGIN_DECLS

/** @cond */
/* Puts two neighbours of up to 8 bytes in order. With only one choice to make, compilers use a
 * conditional move. */
FX_INLINE_ void fx_sort_exchange_(fx_sort_order order, char *low) {
    char *high = low + order.size;
    uint64_t a = 0, b = 0;
    __builtin_memcpy(&a, low, order.size);
    __builtin_memcpy(&b, high, order.size);
    uint64_t first =
        __builtin_expect_with_probability(fx_sort_is_after_(order, low, high), 1, 0.5) ? b : a;
    __asm__("" : "+r"(first));
    uint64_t second = a ^ b ^ first;
    __builtin_memcpy(low, &first, order.size);
    __builtin_memcpy(high, &second, order.size);
}

/* Takes each item past all those before it, so it is stable and never branches on an answer. It is
 * unrolled to keep the items, FX_SORT_PROBED_ at most, in registers. */
FX_INLINE_ void fx_sort_by_network_(fx_sort_order order, char *items, size_t count) {
#pragma GCC unroll 12
    for (size_t i = 1; i < FX_SORT_PROBED_; i++) {
        if (i == count)
            break;
#pragma GCC unroll 12
        for (size_t j = i; j > 0; j--)
            fx_sort_exchange_(order, items + (j - 1) * order.size);
    }
}

/* Sorts 2 to FX_SORT_PROBED_ items. The network makes the most comparisons, so it is only for items
 * that `suit_registers`. */
FX_INLINE_ void fx_sort_tiny_(fx_sort_order order, fx_sort_fn_ by_merging, char *items, char *spare,
                              size_t count, bool suit_registers) {
    if (count < 2 || count > FX_SORT_PROBED_)
        __builtin_unreachable();
    if ((!suit_registers || count > FX_SORT_FEW_) && fx_sort_run_(order, items, count, spare))
        return;
    fx_sort_order passed = order;
    if (suit_registers)
        fx_sort_by_network_(order, items, count);
    else
        fx_sort_and_return_(&passed, by_merging, items, spare, count);
}
/** @endcond */

FX_END_DECLS

#endif
