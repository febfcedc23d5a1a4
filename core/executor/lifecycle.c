/* Shutdown and termination, for any executor.
 *
 * Shutdown closes the queue and drops one of the `sources`. When the last source has gone the
 * executor winds down, and when the last of the `users` has gone it has terminated. Each of its
 * queues is a source, and each step is passed down to them. */
#include "core/base/clock.h"
#include "core/base/counter.h"
#include "core/base/unwind.h"
#include "core/executor/shift.h"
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

int fx__executor_adopt(fx_executor *parent, fx_executor *child) {
    if (atomic_load(&parent->state) != FX_EXECUTOR_RUNNING)
        return -ESHUTDOWN;
    fx__executor_keep_open(parent);
    if (!parent->has_had_children) {
        parent->has_had_children = true;
        atomic_store(&parent->owner.in_family, true);
    }
    child->parent = parent;
    LIST_INSERT_HEAD(&parent->children, child, sibling);
    return 0;
}

static void leave_parent(fx_executor *child) {
    fx_executor *parent = child->parent;
    fx__lock(&parent->lock);
    LIST_REMOVE(child, sibling);
    fx__unlock(&parent->lock);
    fx__executor_let_close(parent);
}

/* The child after `previous`, or the first if that is NULL. It is kept alive for the caller, who
 * keeps `previous` alive, and so on the list. */
static fx_executor *keep_next_child(fx_executor *parent, fx_executor *previous) {
    fx__lock(&parent->lock);
    fx_executor *child = previous ? LIST_NEXT(previous, sibling) : LIST_FIRST(&parent->children);
    while (child && !fx__executor_keep_alive(child))
        child = LIST_NEXT(child, sibling);
    fx__unlock(&parent->lock);
    return child;
}

/* Calls `visit` on the executor, which the caller keeps alive, and on all the queues below it.
 * After a visit an executor is shut down, and so gains no more. */
static void visit_family(fx_executor *executor, void (*visit)(fx_executor *, void *), void *arg) {
    visit(executor, arg);
    if (!executor->has_had_children)
        return;
    for (fx_executor *child = keep_next_child(executor, NULL), *next; child; child = next) {
        visit_family(child, visit, arg);
        next = keep_next_child(executor, child);
        fx__executor_let_end(child);
    }
}

void fx__executor_let_end(fx_executor *executor) {
    if (atomic_fetch_sub(&executor->users, 1) != 1)
        return;
    if (executor->settings.on_terminate)
        run_terminate_hook(executor);
    fx__owner_retain(&executor->owner); /* a waiter may destroy it as soon as it sees the state */
    atomic_store(&executor->state, FX_EXECUTOR_TERMINATED);
    if (fx__has_waiters(&executor->changed))
        fx__wake_all(&executor->changed);
    if (executor->parent)
        leave_parent(executor);
    fx__owner_release(&executor->owner);
}

void fx__executor_let_close(fx_executor *executor) {
    if (atomic_fetch_sub(&executor->sources, 1) != 1)
        return;
    executor->ops->wind_down(executor);
    fx__executor_let_end(executor);
}

static void advance(fx_executor *executor, int state) {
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
}

static void drop_first_source(fx_executor *executor) {
    if (!atomic_exchange(&executor->has_shut_down, true))
        fx__executor_let_close(executor);
}

static void shut_down(fx_executor *executor, void *unused) {
    (void)unused;
    advance(executor, FX_EXECUTOR_SHUTDOWN);
    drop_first_source(executor);
}

int fx_executor_shutdown(fx_executor *executor) {
    int error = fx__executor_check(executor);
    if (error || !fx__executor_keep_alive(executor))
        return error;
    visit_family(executor, shut_down, NULL);
    fx__executor_let_end(executor);
    return 0;
}

/* The whole family stops before any of it is drained, since `each` may take long. */
static void stop(fx_executor *executor, void *unused) {
    (void)unused;
    fx__executor_keep_alive(executor); /* until drain() */
    atomic_fetch_add(&executor->drainers, 1);
    advance(executor, FX_EXECUTOR_STOPPING);
}

static void drain(fx_executor *executor, void *arg) {
    const fx_viewer *v = arg;
    if (executor->ops->drain)
        executor->ops->drain(executor, v->each, v->context);
    fx_attachment *timers = atomic_load(&executor->timers);
    if (timers)
        timers->ops->drain(timers, v->each, v->context);
    atomic_fetch_sub(&executor->drainers, 1);
    fx__wake_all(&executor->changed);
    fx__relays_pass_on();
    drop_first_source(executor);
    fx__executor_let_end(executor);
}

int fx_executor_shutdown_now(fx_executor *executor, fx_unstarted_fn each, void *context) {
    FX_NO_UNWIND();
    int error = fx__executor_check(executor);
    if (error || !fx__executor_keep_alive(executor))
        return error;
    visit_family(executor, stop, NULL);
    visit_family(executor, drain, &(fx_viewer){each, context});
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
    return fx__executor_wait(executor, &(fx_wait){.ready = has_terminated,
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
    return fx__is_inside(executor) ? -EDEADLK : 0;
}

int fx_executor_await_termination(fx_executor *executor, int64_t timeout) {
    int error = check_outsider(executor);
    return error ? error : await_termination(executor, timeout, timeout > 0);
}

int fx_executor_await_idle(fx_executor *executor, int64_t timeout) {
    int error = check_outsider(executor);
    return error ? error : executor->ops->await_idle(executor, fx__deadline(timeout), timeout > 0);
}

static void abandon(fx_executor *executor, void *unused) {
    shut_down(executor, unused);
    fx_attachment *timers = atomic_load(&executor->timers);
    if (timers)
        timers->ops->abandon(timers);
}

int fx__executor_end(fx_executor *executor) {
    if (fx__executor_keep_alive(executor)) {
        visit_family(executor, abandon, NULL);
        fx__executor_let_end(executor);
    }
    int error = await_termination(executor, FX_FOREVER, true);
    if (error == -EINTR) {
        fx_executor_shutdown_now(executor, NULL, NULL);
        error = await_termination(executor, FX_FOREVER, false);
    }
    if (error)
        return error;
    if (executor->ops->join)
        executor->ops->join(executor);
    /* A last task may have been the first to use them. */
    fx_attachment *timers = atomic_load(&executor->timers);
    if (timers)
        timers->ops->join(timers);
    return 0;
}

int fx_executor_destroy(fx_executor *executor) {
    if (!executor)
        return 0;
    int error = check_outsider(executor);
    if (error)
        return error;
    if (executor->is_borrowed)
        return fx__fail(-EINVAL, "the executor belongs to a fork-join pool: destroy that");
    error = fx__executor_end(executor);
    if (!error)
        fx__owner_release(&executor->owner);
    return error;
}
