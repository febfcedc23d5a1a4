/* Running other threads' frames, and waiting for one's own. */
#ifndef FX_FORKJOIN_HUNT_H
#define FX_FORKJOIN_HUNT_H

#include "forkjoin/steal.h"

/* Returns once the stolen `frame` is done, helping meanwhile with its descendants. The seat has no
 * private frames. */
void fx__await(fx_seat *seat, fx_frame *frame, fx_frame *cursor);

/* For a thief that has copied its frame's arguments and has yet to fork. Finishes that frame now,
 * and keeps the frame's parent unfinished until the thief is done. */
void fx__hold_parent_instead(fx_seat *seat);

/* Runs the frame that the thief has taken. */
void fx__run_stolen(const fx_thief *thief, fx_frame *cursor);

#endif
