/* Shutdown and termination, for any executor.
 *
 * Shutdown closes the queue and drops one of the `sources`. When the last source has gone the
 * executor winds down, and when the last of the `users` has gone it has terminated. */
#include "core/base/clock.h"
#include "core/base/counter.h"
#include "core/base/unwind.h"
#include "core/executor/executor.h"
#include "core/task/relay.h"

#include <errno.h>

bool fx__executor_keep_open(fx_executor *executor) {
    return fx__add_unless_zero(&executor->sources);
}

bool fx__executor_keep_alive(fx_executor *executor) {
    return fx__add_unless_zero(&executor->users);
}

static void run_terminate_hook(fx_executor *executor) {
    FX_NO_UNWIND();
    fx_waiter *self = fx__waiter();
    fx_future_owner *owner = self->owner;
    struct fx_worker *worker = self->worker;
    /* So that the hook cannot wait for the termination that is waiting for it. */
    self->owner = &executor->owner;
    self->worker = NULL;
    fx_beneath beneath;
    fx__record_enter(self, &beneath, NULL, NULL, NULL);
    executor->settings.on_terminate(executor->settings.context);
    fx__record_leave(self, &beneath);
    self->owner = owner;
    self->worker = worker;
}

void fx__executor_let_end(fx_executor *executor) {
    if (atomic_fetch_sub(&executor->users, 1) != 1)
        return;
    if (executor->settings.on_terminate)
        run_terminate_hook(executor);
    fx__owner_retain(&executor->owner); /* a waiter may destroy it as soon as it sees the state */
    atomic_store(&executor->state, FX_EXECUTOR_TERMINATED);
    fx__wake_all(&executor->changed);
    fx__owner_release(&executor->owner);
}

void fx__executor_let_close(fx_executor *executor) {
    if (atomic_fetch_sub(&executor->sources, 1) != 1)
        return;
    executor->ops->wind_down(executor);
    fx__executor_let_end(executor);
}

/* Returns whether this is the call that ended the running state. The caller keeps it alive. */
static bool advance(fx_executor *executor, int state) {
    fx__lock(&executor->lock);
    int before = atomic_load(&executor->state);
    if (before == FX_EXECUTOR_RUNNING)
        executor->ops->close(executor);
    if (before < state)
        atomic_store(&executor->state, state);
    if (state == FX_EXECUTOR_STOPPING)
        executor->ops->interrupt(executor);
    fx_attachment *timers = atomic_load(&executor->timers);
    fx__unlock(&executor->lock);
    if (timers)
        timers->ops->shutdown(timers, state == FX_EXECUTOR_STOPPING);
    return before == FX_EXECUTOR_RUNNING;
}

int fx_executor_shutdown(fx_executor *executor) {
    int error = fx__executor_check(executor);
    if (error || !fx__executor_keep_alive(executor))
        return error;
    if (advance(executor, FX_EXECUTOR_SHUTDOWN))
        fx__executor_let_close(executor);
    fx__executor_let_end(executor);
    return 0;
}

static void drain(fx_executor *executor, fx_unstarted_fn each, void *context) {
    if (executor->ops->drain)
        executor->ops->drain(executor, each, context);
    fx_attachment *timers = atomic_load(&executor->timers);
    if (timers)
        timers->ops->drain(timers, each, context);
}

int fx_executor_shutdown_now(fx_executor *executor, fx_unstarted_fn each, void *context) {
    FX_NO_UNWIND();
    int error = fx__executor_check(executor);
    if (error || !fx__executor_keep_alive(executor))
        return error;
    atomic_fetch_add(&executor->drainers, 1);
    bool first = advance(executor, FX_EXECUTOR_STOPPING);
    drain(executor, each, context);
    atomic_fetch_sub(&executor->drainers, 1);
    fx__wake_all(&executor->changed);
    fx__relays_pass_on();
    if (first)
        fx__executor_let_close(executor);
    fx__executor_let_end(executor);
    return 0;
}

static bool is_drained(void *executor) {
    return atomic_load(&((fx_executor *)executor)->drainers) == 0;
}

void fx__executor_await_drain(fx_executor *executor) {
    fx__wait(&(fx_wait){.ready = is_drained,
                        .arg = executor,
                        .queue = &executor->changed,
                        .deadline = FX_FOREVER,
                        .reason = FX_FOR_TERMINATION,
                        .object = executor});
}

int fx_executor_state(fx_executor *executor) {
    int error = fx__executor_check(executor);
    return error ? error : atomic_load(&executor->state);
}

static bool has_terminated(void *executor) {
    return atomic_load(&((fx_executor *)executor)->state) == FX_EXECUTOR_TERMINATED;
}

static int await_termination(fx_executor *executor, int64_t timeout, bool interruptible) {
    return fx__wait(&(fx_wait){.ready = has_terminated,
                               .arg = executor,
                               .queue = &executor->changed,
                               .deadline = fx__deadline(timeout),
                               .interruptible = interruptible,
                               .reason = FX_FOR_TERMINATION,
                               .object = executor});
}

static int check_outsider(fx_executor *executor) {
    int error = fx__executor_check(executor);
    if (error)
        return error;
    return fx__waiter()->owner == &executor->owner ? -EDEADLK : 0;
}

int fx_executor_await_termination(fx_executor *executor, int64_t timeout) {
    int error = check_outsider(executor);
    return error ? error : await_termination(executor, timeout, timeout > 0);
}

int fx_executor_await_idle(fx_executor *executor, int64_t timeout) {
    int error = check_outsider(executor);
    return error ? error : executor->ops->await_idle(executor, fx__deadline(timeout), timeout > 0);
}

void fx__executor_end(fx_executor *executor) {
    fx_executor_shutdown(executor);
    fx_attachment *timers = atomic_load(&executor->timers);
    if (timers)
        timers->ops->abandon(timers);
    if (await_termination(executor, FX_FOREVER, true) == -EINTR) {
        fx_executor_shutdown_now(executor, NULL, NULL);
        await_termination(executor, FX_FOREVER, false);
    }
    executor->ops->join(executor);
    timers = atomic_load(&executor->timers); /* a last task may have been the first to use them */
    if (timers)
        timers->ops->join(timers);
}

int fx_executor_destroy(fx_executor *executor) {
    if (!executor)
        return 0;
    int error = check_outsider(executor);
    if (error)
        return error;
    if (executor->is_borrowed)
        return fx__fail(-EINVAL, "the executor belongs to a fork-join pool: destroy that");
    fx__executor_end(executor);
    fx__owner_release(&executor->owner);
    return 0;
}
