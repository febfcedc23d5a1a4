/* The latch's layout, for one that lives on its waiter's stack. */
#ifndef FX_SYNC_LATCH_H
#define FX_SYNC_LATCH_H

#include "core/base/wait_queue.h"

#include <fastexec/latch.h>

struct fx_latch {
    _Atomic(uint64_t) count; /* with the top bit set by a waiter, it reaches 0 under the lock */
    fx_wait_queue queue;
};

/* Waits for it to open, through any interrupt, and until its memory may be reused. */
void fx__latch_outwait(fx_latch *latch);

#endif
