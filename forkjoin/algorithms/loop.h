/* For algorithms built on the parallel loop. */
#ifndef FX_FORKJOIN_LOOP_H
#define FX_FORKJOIN_LOOP_H

#include "forkjoin/place.h"

#include <fastexec/loop.h>

/* fx_parallel_for() at the innermost place, over `count` items with grain 0, for a `body` that
 * serves many callers. Its cost is remembered under `identity`, such as the address of the user's
 * function.
 *
 * `alone` stands in for `body` on the sub-ranges that the caller runs before sharing any. They come
 * in order, from 0. `count` is not 0. */
int fx__adaptive_for(fx_place *place, size_t count, fx_range_fn body, fx_range_fn alone, void *arg,
                     uint64_t identity);

#endif
