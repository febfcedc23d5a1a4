/* Shutdown and termination, for any executor.
 *
 * Shutdown closes the queue and drops one of the `sources`. When the last source has gone the
 * workers wind down, and when the last of the `holds` has gone the executor has terminated.
 *
 * Model: every change here is followed by a lock or a wake, which orders it, so it passes with
 * acquire and release. None of it is on the path of a task. */
#include "core/base/clock.h"
#include "core/base/unwind.h"
#include "core/executor/worker.h"

#include <errno.h>
#include <sched.h>

bool fx__executor_keep_open(fx_executor *executor) {
    return fx__add_unless_zero(&executor->sources);
}

bool fx__executor_hold(fx_executor *executor) {
    return fx__add_unless_zero(&executor->holds);
}

static void run_terminate_hook(fx_executor *executor) {
    FX_NO_UNWIND();
    fx_waiter *self = fx__waiter();
    fx_future_owner *owner = self->owner;
    fx_runner *runner = self->runner;
    /* So that the hook cannot wait for the termination that is waiting for it. */
    self->owner = &executor->owner;
    self->runner = NULL;
    executor->settings.on_terminate(executor->settings.context);
    self->owner = owner;
    self->runner = runner;
}

void fx__executor_let_end(fx_executor *executor) {
    if (atomic_fetch_sub(&executor->holds, 1) != 1)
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
    atomic_store(&executor->winding_down, true);
    fx__idle_wake_all(&executor->queue.idle);
    fx__executor_let_end(executor);
}

static void interrupt_workers(fx_executor *executor) {
    unsigned count = fx__worker_count(executor);
    /* All are alerted first, so that no interrupted task is followed by one from the queue. */
    for (unsigned i = 0; i < count; i++)
        atomic_store(&fx__worker_at(executor, i)->alerted, true);
    for (unsigned i = 0; i < count; i++)
        fx__raise(&fx__worker_at(executor, i)->stop);
}

/* Returns whether this is the call that ended the running state. The caller has a hold. */
static bool advance(fx_executor *executor, int state) {
    fx__lock(&executor->lock);
    int before = atomic_load(&executor->state);
    if (before == FX_EXECUTOR_RUNNING)
        fx__runq_close(&executor->queue);
    if (before < state)
        atomic_store(&executor->state, state);
    if (state == FX_EXECUTOR_STOPPING)
        interrupt_workers(executor);
    fx_attachment *timers = atomic_load(&executor->timers);
    fx__unlock(&executor->lock);
    if (timers)
        timers->ops->shutdown(timers, state == FX_EXECUTOR_STOPPING);
    return before == FX_EXECUTOR_RUNNING;
}

int fx_executor_shutdown(fx_executor *executor) {
    int error = fx__executor_check(executor);
    if (error || !fx__executor_hold(executor))
        return error;
    if (advance(executor, FX_EXECUTOR_SHUTDOWN))
        fx__executor_let_close(executor);
    fx__executor_let_end(executor);
    return 0;
}

static void drain_queue(fx_executor *executor, fx_unstarted_fn each, void *context) {
    for (;;) {
        fx_job job;
        while (fx__runq_take_oldest(&executor->queue, &job))
            if (fx__executor_drop(executor, job, 0, each, context))
                atomic_fetch_add(&executor->cancelled, 1);
        if (!fx__runq_has_batches(&executor->queue))
            return;
        sched_yield(); /* a batch is on its way to a deque */
    }
}

static void drain(fx_executor *executor, fx_unstarted_fn each, void *context) {
    if (executor->ops->lends_tasks)
        drain_queue(executor, each, context);
    fx_attachment *timers = atomic_load(&executor->timers);
    if (timers)
        timers->ops->drain(timers, each, context);
}

int fx_executor_shutdown_now(fx_executor *executor, fx_unstarted_fn each, void *context) {
    FX_NO_UNWIND();
    int error = fx__executor_check(executor);
    if (error || !fx__executor_hold(executor))
        return error;
    atomic_fetch_add(&executor->drainers, 1);
    bool first = advance(executor, FX_EXECUTOR_STOPPING);
    drain(executor, each, context);
    atomic_fetch_sub(&executor->drainers, 1);
    fx__wake_all(&executor->changed);
    if (first)
        fx__executor_let_close(executor);
    fx__executor_let_end(executor);
    return 0;
}

static bool is_drained(void *executor) {
    return atomic_load(&((fx_executor *)executor)->drainers) == 0;
}

void fx__executor_await_drain(fx_executor *executor) {
    fx__wait(&(fx_wait){
        .ready = is_drained, .arg = executor, .queue = &executor->changed, .deadline = FX_FOREVER});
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
                               .interruptible = interruptible});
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
    if (error)
        return error;
    fx_runq *queue = &executor->queue;
    int64_t deadline = fx__deadline(timeout);
    if (timeout > 0 && fx__wait_briefly(fx__runq_is_quiet, queue, deadline))
        return 0;
    return fx__wait(&(fx_wait){.ready = fx__runq_is_quiet,
                               .arg = queue,
                               .queue = &queue->quiet,
                               .deadline = deadline,
                               .interruptible = timeout > 0});
}

int fx_executor_destroy(fx_executor *executor) {
    if (!executor)
        return 0;
    int error = check_outsider(executor);
    if (error)
        return error;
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
    fx__owner_release(&executor->owner);
    return 0;
}
