/** @file
 * Parallel loops. <fastexec/forkjoin.h> says who may call them and what a NULL pool means. */
#ifndef FASTEXEC_LOOP_H
#define FASTEXEC_LOOP_H

#include <fastexec/forkjoin.h>

FX_BEGIN_DECLS

/** A loop's body, for the indices from `begin` up to but not including `end`. Never empty. */
typedef void (*fx_range_fn)(size_t begin, size_t end, void *arg);

/**
 * Calls `body` on sub-ranges that cover [begin, end) exactly once, in any order and in parallel,
 * and waits for them. An empty or reversed range does nothing.
 *
 * @param grain  0 sizes the sub-ranges by timing them, and keeps a loop that has lately been too
 *               short to share on the caller. Otherwise they are `grain` long, counted
 *               from `begin`, except for a shorter last one, and any may go to another thread.
 * @retval 0           Every index was covered.
 * @retval -ECANCELED  The loop is inside a group that stopped, so some may not have been.
 * @retval -EINVAL     `body` is NULL.
 */
FX_API int fx_parallel_for(fx_forkjoin *pool, size_t begin, size_t end, size_t grain,
                           fx_range_fn body, void *arg);

/** A rectangle of indices. The ends are excluded. */
typedef struct {
    size_t row_begin;    /**< The first row. */
    size_t row_end;      /**< One past the last row. */
    size_t column_begin; /**< The first column. */
    size_t column_end;   /**< One past the last column. */
} fx_tile;

/** A two-dimensional loop's body, for one tile. Never empty. */
typedef void (*fx_tile_fn)(fx_tile tile, void *arg);

/**
 * Cuts `area` into tiles of `rows` by `columns`, smaller at its far edges, and calls `body` on each
 * as fx_parallel_for() would. Either size may be 0, to have it chosen.
 *
 * @retval 0           Every tile was covered.
 * @retval -ECANCELED  The loop is inside a group that stopped, so some may not have been.
 * @retval -EINVAL     `body` is NULL, or there are more than SIZE_MAX tiles.
 */
FX_API int fx_parallel_for_2d(fx_forkjoin *pool, fx_tile area, size_t rows, size_t columns,
                              fx_tile_fn body, void *arg);

FX_END_DECLS

#endif
