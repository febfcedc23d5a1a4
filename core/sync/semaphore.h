/* The semaphore's layout, for the mutex that is built on it. */
#ifndef FX_SYNC_SEMAPHORE_H
#define FX_SYNC_SEMAPHORE_H

#include "core/base/wait_queue.h"

#include <fastexec/semaphore.h>

struct fx_semaphore {
    _Atomic(uint32_t) word; /* the free permits, or FX_SEMAPHORE_QUEUED */
    fx_wait_queue queue;    /* to be chosen by a release is to be given the permit */
};

/* No permit is free, and there may be waiters. Set and cleared under the queue's lock. */
#define FX_SEMAPHORE_QUEUED (UINT32_C(1) << 31)

#endif
