/* For algorithms built on the parallel loop. */
#ifndef FX_FORKJOIN_LOOP_H
#define FX_FORKJOIN_LOOP_H

#include <fastexec/loop.h>

/* fx_parallel_for() with grain 0, for a `body` that serves many callers. Its cost is remembered
 * under `identity`, such as the address of the user's function. */
int fx__adaptive_for(fx_forkjoin *pool, size_t begin, size_t end, fx_range_fn body, void *arg,
                     uintptr_t identity);

#endif
