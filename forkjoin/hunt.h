/* The two loops that run other threads' frames: a worker's, and a waiting join's. */
#ifndef FX_FORKJOIN_HUNT_H
#define FX_FORKJOIN_HUNT_H

#include "forkjoin/seat.h"

/* Returns once the stolen `frame` is done, helping meanwhile with its descendants. The seat has no
 * private frames. */
void fx__await(fx_seat *seat, fx_frame *frame, fx_frame *cursor);

/* Works as worker `index` until fx__forkjoin_stop(). */
void fx__forkjoin_work(fx_forkjoin *pool, unsigned index);

/* Whether a worker that has stopped searching should look again. For fx__idle_init(). */
bool fx__forkjoin_has_work(void *pool);

#endif
