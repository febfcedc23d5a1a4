#include "core/base/budget.h"

#include "core/base/sanitizers.h"
#include "core/base/waiter.h"

enum {
    CALLS_PER_CLOCK = 64 /* which makes the clock a few percent of a free lock's cost */
};

FX_SHARED_THREAD_LOCAL int fx__budget;

void fx__renew_budget(void) {
    fx_waiter *self = fx__current;
    fx__budget = CALLS_PER_CLOCK;
    if (self->parker.ops)
        self->parker.ops->limit_turn(&self->parker);
}
