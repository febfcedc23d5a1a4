/** @file
 * A parallel search for the first match. <fastexec/forkjoin.h> says who may call it and what a
 * NULL pool means. */
#ifndef FASTEXEC_FIND_H
#define FASTEXEC_FIND_H

#include <fastexec/forkjoin.h>

FX_BEGIN_DECLS

/** Returns the lowest matching index from `begin` up to but not including `end`, or `end` if there
 * is none. Any other index outside the range also means none. The range is never empty. */
typedef size_t (*fx_find_fn)(size_t begin, size_t end, void *arg);

/**
 * Finds the lowest index in [begin, end) that matches. Threads take sub-ranges in rising order and
 * call `find` on them, and take no more once there is a match. `find` sees every index below the
 * result once, and may see some above it.
 *
 * @param[out] index  Receives the index, or `end` if none matches or the range is empty or
 *                    reversed.
 * @retval 0           `*index` is the result.
 * @retval -ECANCELED  The call is inside a group that stopped.
 * @retval -EINVAL     `find` or `index` is NULL.
 * @note On failure `*index` is unchanged.
 */
FX_API int fx_parallel_find_first(fx_forkjoin *pool, size_t begin, size_t end, fx_find_fn find,
                                  void *arg, size_t *index);

FX_END_DECLS

#endif
