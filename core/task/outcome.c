/* Producing a future's outcome, and waiting for it. */
#include "core/base/budget.h"
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/unwind.h"
#include "core/task/help.h"

int fx__future_call(fx_future *future) {
    FX_NO_UNWIND();
    fx_waiter *self = fx__waiter();
    fx_beneath beneath;
    fx__body_begin(self, &beneath, future);
    int error = fx__body_call(self, future);
    fx__body_end(self, &beneath, future, error);
    return error;
}

/* The report of a failure sees what the body has set. The next run of a series must not. */
void fx__future_keep_context(fx_future *future, const fx_record *record) {
    if (!record->own_values || future->kind->repeats)
        return;
    fx__future_drop_context(future);
    future->values = fx__values_retain(record->own_values);
}

void fx__future_report(fx_future *future, fx_future_owner *owner, int error) {
    fx__report_under(future->values, owner, &future->task, error);
}

void fx__future_ran(fx_future *future, int error) {
    if (future->kind->ran)
        future->kind->ran(future, error);
    else
        fx__future_end(future, error ? FX_FAILED_BIT : FX_SUCCEEDED_BIT, error);
}

void fx__future_drop(fx_future *future, int error) {
    uint64_t outcome = error ? FX_FAILED_BIT : FX_CANCELLED_BIT;
    if (future->kind->dropped)
        future->kind->dropped(future, outcome, error);
    else
        fx__future_end(future, outcome, error);
}

static bool is_done(void *future) {
    return fx__future_word(future) & FX_DONE;
}

/* A look at a future takes its cache line from the worker, and a thread that is collecting results
 * would follow it from future to future. Letting it get ahead makes both faster. */
static void hang_back(fx_waiter *self) {
    enum {
        WAITS_TO_COLLECT = 2,
        HANG_BACK = 1000 /* nanoseconds */
    };
    if (++self->waits_in_a_row > WAITS_TO_COLLECT && !self->parker.ops && !self->spin.forbidden)
        fx__pause_for(HANG_BACK);
}

int fx__future_await(fx_future *future, int64_t timeout) {
    /* What we wait for may depend on a listener that this very thread has put off. */
    fx__tell_deferred(fx__waiter());
    if (fx__future_is_stranded(future))
        return -ECHILD;
    int error = timeout == FX_FOREVER ? fx__future_help(future, FX_FOREVER, false) : 0;
    if (error)
        return error;
    int64_t deadline = fx__deadline(timeout);
    if (timeout > 0 && !is_done(future) && !fx_interrupted()) {
        hang_back(fx__current);
        if (fx__wait_briefly(is_done, future, deadline) || fx__give_way(is_done, future, deadline))
            return 0;
        atomic_fetch_or(&future->signal.word, FX_WATCHED);
    }
    return fx__wait(&(fx_wait){.ready = is_done,
                               .arg = future,
                               .queue = &future->signal.queue,
                               .deadline = deadline,
                               .interruptible = true,
                               .reason = FX_FOR_FUTURE,
                               .object = future});
}

static int no_future(void) {
    return fx__fail(-EINVAL, "the future is NULL");
}

int fx_future_get(fx_future *future, int64_t timeout, void **result) {
    if (!future)
        return no_future();
    fx__spend_budget(timeout);
    int error = is_done(future) ? 0 : fx__future_await(future, timeout);
    if (error)
        return error;
    if (!(fx__future_word(future) & FX_SUCCEEDED_BIT))
        return fx_future_error(future) ? FX_FAILED : -ECANCELED;
    if (result)
        *result = future->result;
    return 0;
}

int fx_future_error(fx_future *future) {
    if (!future)
        return no_future();
    if (!(fx__future_word(future) & FX_FAILED_BIT))
        return 0;
    if (!(atomic_fetch_or(&future->signal.word, FX_READ) & FX_READ))
        fx__future_drop_context(future);
    return future->error;
}

int fx_future_state(fx_future *future) {
    if (!future)
        return no_future();
    uint64_t word = fx__future_word(future);
    if (word & FX_SUCCEEDED_BIT)
        return FX_FUTURE_SUCCEEDED;
    if (word & FX_FAILED_BIT)
        return FX_FUTURE_FAILED;
    return (word & FX_CANCELLED_BIT) ? FX_FUTURE_CANCELLED : FX_FUTURE_PENDING;
}
