/* Nothing preempts a fiber, so one whose waits all succeed at once would keep its carrier for ever.
 * Each call that may wait therefore starts here, holding no lock, and yields if the fiber has used
 * up its turn. A try, with a timeout of 0, never does. On a thread nothing happens. */
#ifndef FX_BASE_BUDGET_H
#define FX_BASE_BUDGET_H

#include "core/base/cpu.h"

#include <stdint.h>

/* Calls until a carrier next looks at the clock. It is 0 on other threads, which so avoid a store
 * just before a locked instruction. A carrier starts it with a renewal. */
extern _Thread_local int fx__budget;

__attribute__((cold)) void fx__renew_budget(void);

/* For a call that can take nanoseconds. I/O calls look at the clock every time instead. */
static inline void fx__spend_budget(int64_t timeout) {
    if (fx__budget && timeout > 0 && fx__unlikely(--fx__budget == 0))
        fx__renew_budget();
}

#endif
