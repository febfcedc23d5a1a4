/** @file
 * Parallel sorts. <fastexec/forkjoin.h> says who may call them and what a NULL pool means.
 *
 * Every sort here makes O(n log n) comparisons at worst, and about n on input that is sorted or
 * reversed. The order it gives depends only on the input, not on the threads. It runs to its end
 * even in a group that has stopped.
 *
 * Elements are moved as bytes. The comparison is called from several threads at once, and may be
 * shown a copy of an element, so it must not rely on addresses. It must return: no `longjmp` and no
 * exception. If it is not a consistent order, as with NaNs, the sort still ends, stays in bounds
 * and leaves a permutation of the input. */
#ifndef FASTEXEC_SORT_H
#define FASTEXEC_SORT_H

#include <fastexec/sort_kernels.h>

FX_BEGIN_DECLS

/**
 * Sorts the `count` elements of `size` bytes at `base`, as `qsort_r` does: `compare` returns a
 * positive number if its first element belongs after its second. Equal elements may change places.
 *
 * It needs no memory but the stack. If it can, it borrows as much as the array to merge long runs
 * that are already in order; for elements over 128 bytes, two pointers for each instead. Without
 * that memory it is slower, and equal elements may fall differently.
 *
 * @retval 0        Sorted.
 * @retval -EINVAL  `compare` is NULL, `size` is 0, `base` is NULL though `count` is not 0, or the
 *                  array would be larger than PTRDIFF_MAX bytes.
 */
FX_API int fx_parallel_sort(fx_forkjoin *pool, void *base, size_t count, size_t size,
                            int (*compare)(const void *, const void *, void *arg), void *arg);

/**
 * fx_parallel_sort(), keeping equal elements in the order they came. It needs as much memory as the
 * array; for elements over 128 bytes, two pointers for each instead.
 *
 * @retval 0        Sorted.
 * @retval -EINVAL  As for fx_parallel_sort().
 * @retval -ENOMEM  Out of memory. The array is unchanged.
 */
FX_API int fx_parallel_stable_sort(fx_forkjoin *pool, void *base, size_t count, size_t size,
                                   int (*compare)(const void *, const void *, void *arg),
                                   void *arg);

/**
 * Defines both sorts for one type, private to the file, with the comparison inlined:
 *
 *     FX_SORT(by_price, struct offer, a, b, arg) {
 *         return a->price < b->price;
 *     }
 *
 * The body is given two pointers to const elements and a `void *`, under the three names that
 * follow the type. It returns whether the first element belongs strictly before the second. In C++
 * the type must be trivially copyable. The sorts return what the untyped ones do:
 *
 *     int by_price(fx_forkjoin *pool, struct offer *base, size_t count, void *arg);
 *     int by_price_stable(fx_forkjoin *pool, struct offer *base, size_t count, void *arg);
 */
#define FX_SORT(name, type, a, b, arg)                                                             \
    typedef __typeof__(type) fx_element_##name##_;                                                 \
    FX_ASSERT_(FX_IS_COPYABLE_(fx_element_##name##_), "elements must be trivially copyable");      \
    static inline bool fx_before_##name##_(const fx_element_##name##_ *,                           \
                                           const fx_element_##name##_ *, void *);                  \
    static inline int fx_compare_##name##_(const void *fx_a_, const void *fx_b_, void *fx_arg_)    \
        FX_NOEXCEPT_ {                                                                             \
        return fx_before_##name##_(FX_FROM_VOID_(const fx_element_##name##_ *, fx_b_),             \
                                   FX_FROM_VOID_(const fx_element_##name##_ *, fx_a_), fx_arg_);   \
    }                                                                                              \
    FX_SORT_KERNELS_(fx_kernels_##name##_, sizeof(fx_element_##name##_), fx_compare_##name##_);    \
    FX_SORT_ENTRY_(name, name, false)                                                              \
    FX_SORT_ENTRY_(name##_stable, name, true)                                                      \
    static inline bool fx_before_##name##_(const fx_element_##name##_ *a,                          \
                                           const fx_element_##name##_ *b,                          \
                                           void *arg __attribute__((unused)))

/** @cond */
#define FX_SORT_ENTRY_(function, name, stable)                                                     \
    static inline __attribute__((unused)) int function(                                            \
        fx_forkjoin *fx_pool_, fx_element_##name##_ *fx_base_, size_t fx_count_, void *fx_arg_) {  \
        fx_sort_order fx_order_ = {sizeof *fx_base_, fx_compare_##name##_, fx_arg_};               \
        return fx_sort_with(fx_pool_, fx_base_, fx_count_, &fx_order_, &fx_kernels_##name##_,      \
                            stable);                                                               \
    }
/** @endcond */

FX_END_DECLS

#endif
