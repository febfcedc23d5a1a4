/* The semaphore's layout, for the mutex that is built on it. */
#ifndef FX_FUTURE_SEMAPHORE_H
#define FX_FUTURE_SEMAPHORE_H

#include "core/base/wait_queue.h"

#include <fastexec/semaphore.h>

struct fx_semaphore {
    _Atomic(uint64_t) word; /* free permits in the low half; callers that may wait in the high */
    fx_wait_queue queue;    /* to be removed from it by a release is to be given the permit */
};

#endif
