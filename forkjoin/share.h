/* The owner's side of the gate. <fastexec/frame.h> declares the rest. */
#ifndef FX_FORKJOIN_SHARE_H
#define FX_FORKJOIN_SHARE_H

#include "forkjoin/seat.h"

/* Offers every private frame below `cursor` to other threads. */
void fx__share_all(fx_seat *seat, fx_frame *cursor);

/* For an owner with no private frames, about to wait or leave: spares others asking for them. */
void fx__declare_empty(fx_seat *seat);

#endif
