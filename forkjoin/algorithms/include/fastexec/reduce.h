/** @file
 * Reductions and prefix scans whose results are the same, bit for bit, whatever the number of
 * threads and their timing. <fastexec/forkjoin.h> says who may call them and what a NULL pool
 * means.
 *
 * The operator must be associative, rounding aside. It need not commute. A value is plain data of
 * any size, aligned to at most 64 bytes: it is copied as bytes and dropped without notice. */
#ifndef FASTEXEC_REDUCE_H
#define FASTEXEC_REDUCE_H

#include <fastexec/forkjoin.h>

FX_BEGIN_DECLS

/** Folds the items from `begin` up to but not including `end` into `*value`, which no other thread
 * is using. The range is never empty. */
typedef void (*fx_fold_fn)(size_t begin, size_t end, void *value, void *arg);

/** Sets `*left` to the value of its own items followed by those of `*right`. */
typedef void (*fx_combine_fn)(void *left, const void *right, void *arg);

/**
 * Cuts [begin, end) into blocks, folds each into a copy of the identity, in parallel, and combines
 * the blocks' values from left to right on the caller.
 *
 * @param grain  The length of a block. 0 has it chosen from the range's length and `size` alone.
 * @param[in,out] value  `size` bytes that hold the operator's identity, and receive the result. An
 *                       empty or reversed range leaves the identity.
 * @retval 0           `*value` is the result.
 * @retval -ECANCELED  The call is inside a group that stopped.
 * @retval -EINVAL     `value`, `fold` or `combine` is NULL, or `size` is 0.
 * @retval -ENOMEM     `size` is over 1024 and there is no memory for three values. Nothing ran.
 * @note On failure `*value` is unchanged.
 */
FX_API int fx_parallel_reduce(fx_forkjoin *pool, size_t begin, size_t end, size_t grain,
                              void *value, size_t size, fx_fold_fn fold, fx_combine_fn combine,
                              void *arg);

/**
 * A prefix scan: calls `emit` once on each block of [begin, end), in parallel, with the value of
 * all the items before that block. `emit` folds its items as `fold` does, and also writes out the
 * running value: before each item for an exclusive scan, after it for an inclusive one.
 *
 * `fold` sees a block at most once, and before `emit` does, so `emit` may overwrite its input.
 * `*value` receives what `emit` left for the last block. The other arguments and the return values
 * are those of fx_parallel_reduce(); a NULL `emit` is -EINVAL, and after -ECANCELED the output is
 * partly written.
 */
FX_API int fx_parallel_scan(fx_forkjoin *pool, size_t begin, size_t end, size_t grain, void *value,
                            size_t size, fx_fold_fn fold, fx_combine_fn combine, fx_fold_fn emit,
                            void *arg);

/**
 * Adds up `count` doubles, in an order that depends only on `count`. An empty array gives 0. A NaN,
 * or infinities of both signs, give NaN.
 *
 * @retval 0           `*sum` is the result.
 * @retval -ECANCELED  The call is inside a group that stopped.
 * @retval -EINVAL     `sum` is NULL, or `items` is and `count` is not 0.
 * @note On failure `*sum` is unchanged.
 */
FX_API int fx_parallel_sum(fx_forkjoin *pool, const double *items, size_t count, double *sum);

/**
 * Finds the least of `count` doubles. Of equal ones, -0.0 and 0.0 included, the first wins. If
 * there is a NaN the first NaN wins, and FE_INVALID may be raised, as by `<`. An empty array gives
 * INFINITY and an index of 0.
 *
 * @param[out] min    Receives the item. May be NULL.
 * @param[out] index  Receives its index. May be NULL.
 * @retval 0           The results are written.
 * @retval -ECANCELED  The call is inside a group that stopped.
 * @retval -EINVAL     `items` is NULL and `count` is not 0.
 * @note On failure nothing is written.
 */
FX_API int fx_parallel_min(fx_forkjoin *pool, const double *items, size_t count, double *min,
                           size_t *index);

/** fx_parallel_min() for the greatest item. An empty array gives -INFINITY. */
FX_API int fx_parallel_max(fx_forkjoin *pool, const double *items, size_t count, double *max,
                           size_t *index);

FX_END_DECLS

#endif
