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

/* How long the caller should work alone on a loop that is `expected` to take so long, before it
 * shares the rest. 0 if it should share at once, as it should if `expected` is 0, for unknown. */
uint64_t fx__time_alone(fx_forkjoin *pool, uint64_t expected);

#endif
