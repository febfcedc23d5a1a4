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
#include <fastexec/sort_tiny.h>

FX_BEGIN_DECLS

/**
 * Sorts the `count` elements of `size` bytes at `base`, as `qsort_r` does: `compare` returns a
 * positive number if its first element belongs after its second. Equal elements may change places.
 *
 * It needs no memory but the stack. If it can, it borrows as much as the array to merge stretches
 * that are already in order, or nearly; for elements over 128 bytes, two pointers for each instead.
 * Without that memory it is slower, and equal elements may fall differently.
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
    FX_SORT_SHORTCUTS_(name, fx_element_##name##_)                                                 \
    FX_SORT_ENTRY_(name, name, false)                                                              \
    FX_SORT_ENTRY_(name##_stable, name, true)                                                      \
    static inline bool fx_before_##name##_(const fx_element_##name##_ *a,                          \
                                           const fx_element_##name##_ *b,                          \
                                           void *arg __attribute__((unused)))

/** @cond */
/* Hides which array this is from GCC, which would warn of overruns on paths that it never takes. */
FX_INLINE_ char *fx_sort_bytes_(void *base) {
    __asm__("" : "+r"(base));
    return FX_FROM_VOID_(char *, base);
}

/* Any small type but a pointer, a double or a struct that may hold one: those are slow to compare.
 */
#define FX_SORT_SUITS_REGISTERS_(element)                                                          \
    (sizeof(element) <= 8 &&                                                                       \
     (__alignof__(element) < 8 || __builtin_classify_type(element) == __builtin_classify_type(0)))

/* Short arrays never reach the library. These are not inlined, to keep their arrays off the
 * caller's frame. */
#define FX_SORT_SHORTCUTS_(name, type)                                                             \
    static __attribute__((noinline, unused)) void fx_tiny_##name##_(                               \
        type *fx_base_, size_t fx_count_, void *fx_arg_) {                                         \
        fx_sort_order fx_order_ = {sizeof(type), fx_compare_##name##_, fx_arg_};                   \
        char fx_spare_[FX_SORT_PROBED_ * (sizeof(type) < 16 ? 16 : sizeof(type))]                  \
            __attribute__((aligned(__alignof__(type))));                                           \
        fx_sort_tiny_(fx_order_, fx_kernels_##name##_by_merging_, fx_sort_bytes_(fx_base_),        \
                      fx_sort_bytes_(fx_spare_), fx_count_, FX_SORT_SUITS_REGISTERS_(*fx_base_));  \
    }                                                                                              \
    static __attribute__((noinline, unused)) void fx_short_##name##_(                              \
        type *fx_base_, size_t fx_count_, void *fx_arg_, bool fx_stable_) {                        \
        fx_sort_order fx_order_ = {sizeof(type), fx_compare_##name##_, fx_arg_};                   \
        fx_sort_short_(&fx_order_, &fx_kernels_##name##_, fx_sort_bytes_(fx_base_), fx_count_,     \
                       fx_stable_);                                                                \
    }

#define FX_SORT_ENTRY_(function, name, stable)                                                     \
    static inline __attribute__((unused)) int function(                                            \
        fx_forkjoin *fx_pool_, fx_element_##name##_ *fx_base_, size_t fx_count_, void *fx_arg_) {  \
        if (!fx_base_ || !fx_sort_is_short_(fx_count_, sizeof *fx_base_)) {                        \
            fx_sort_order fx_order_ = {sizeof *fx_base_, fx_compare_##name##_, fx_arg_};           \
            return fx_sort_with(fx_pool_, fx_base_, fx_count_, &fx_order_, &fx_kernels_##name##_,  \
                                stable);                                                           \
        }                                                                                          \
        if (fx_count_ > FX_SORT_PROBED_)                                                           \
            fx_short_##name##_(fx_base_, fx_count_, fx_arg_, stable);                              \
        else if (fx_count_ > 1)                                                                    \
            fx_tiny_##name##_(fx_base_, fx_count_, fx_arg_);                                       \
        return 0;                                                                                  \
    }
/** @endcond */

FX_END_DECLS

#endif
