/* A spell in which a timer thread or a step keeps queues from ending, so as to hand them jobs. A
 * hook that ran meanwhile could not destroy those. */
#ifndef FX_EXECUTOR_HANDOVER_H
#define FX_EXECUTOR_HANDOVER_H

#include "core/executor/executor.h"

typedef struct fx_handover {
    fx_executor *held; /* any of their family, or NULL */
    struct fx_put_off *put_off;
    struct fx_handover *outer;
} fx_handover;

/* Whether a hand-over that the caller is in will call fx__executor_let_queues_end() as it ends. */
bool fx__handover_puts_off(fx_executor *executor);

void fx__handover_catch_up(fx_handover *handover);

static inline void fx__handover_begin(fx_waiter *self, fx_handover *handover, fx_executor *held) {
    *handover = (fx_handover){.held = held, .outer = self->handover};
    self->handover = handover;
}

static inline void fx__handover_end(fx_waiter *self, fx_handover *handover) {
    self->handover = handover->outer;
    if (fx__unlikely(handover->put_off))
        fx__handover_catch_up(handover);
}

#endif
