/* Shutdown and termination, for any executor.
 *
 * Shutdown closes the queue and drops one of the `sources`. When the last source has gone the
 * executor winds down, and when the last of the `users` has gone it has terminated. Each of its
 * queues is a source, and each step is passed down to them. */
#include "core/base/clock.h"
#include "core/base/counter.h"
#include "core/base/unwind.h"
#include "core/executor/children.h"
#include "core/executor/crew.h"
#include "core/executor/handover.h"
#include "core/executor/shift.h"
#include "core/task/help.h"
#include "core/task/relay.h"

#include <errno.h>
#include <sys/param.h>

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
    if (fx__has_waiters(&executor->changed))
        fx__wake_all(&executor->changed);
    if (executor->parent)
        fx__executor_leave_parent(executor);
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
    if (before == FX_EXECUTOR_RUNNING && fx__has_waiters(&executor->changed))
        fx__wake_all(&executor->changed);
    if (timers)
        timers->ops->shutdown(timers, state == FX_EXECUTOR_STOPPING);
}

static void drop_first_source(fx_executor *executor, const fx_viewer *unused) {
    (void)unused;
    if (!atomic_exchange(&executor->has_shut_down, true))
        fx__executor_let_close(executor);
}

/* ---- Shutdown. Accepted tasks may still fork into the queues below, so those refuse new tasks at
 * once but keep their first source until the executor is idle. */

void fx__executor_let_queues_end(fx_executor *executor) {
    fx__walk_family((fx_walk){.head = executor, .visit = drop_first_source});
}

/* True for the one caller that is to let them end. */
static bool stops_keeping_queues_open(fx_executor *executor) {
    return atomic_load(&executor->keeps_queues_open) &&
           executor->ops->await_idle(executor, 0, false) == 0 &&
           atomic_exchange(&executor->keeps_queues_open, false);
}

void fx__executor_review_queues(fx_executor *executor) {
    if (stops_keeping_queues_open(executor))
        fx__executor_let_queues_end(executor);
}

void fx__executor_review_in_handover(fx_executor *executor) {
    if (stops_keeping_queues_open(executor) && !fx__handover_puts_off(executor))
        fx__executor_let_queues_end(executor);
}

static void review_crew(fx_sched *sched) {
    fx_executor *executor = &FX_CONTAINER_OF(sched, fx_crew, sched)->executor;
    fx__executor_review_queues(executor);
    if (!atomic_load(&executor->keeps_queues_open))
        atomic_store(&sched->on_lull, NULL);
}

static void close_to_new_tasks(fx_executor *executor, const fx_viewer *unused) {
    (void)unused;
    advance(executor, FX_EXECUTOR_SHUTDOWN);
}

static void shut_down(fx_executor *executor, void (*close)(fx_executor *, const fx_viewer *)) {
    if (!fx__executor_keep_alive(executor))
        return;
    fx__walk_family((fx_walk){.head = executor, .visit = close});
    drop_first_source(executor, NULL);
    if (executor->has_had_children) {
        atomic_store(&executor->keeps_queues_open, true);
        if (executor->sched)
            atomic_store(&executor->sched->on_lull, review_crew);
        fx__executor_review_queues(executor);
    }
    fx__executor_let_end(executor);
}

int fx_executor_shutdown(fx_executor *executor) {
    int error = fx__executor_check(executor);
    if (!error)
        shut_down(executor, close_to_new_tasks);
    return error;
}

/* ---- Shutdown-now. The whole family stops before any is drained, as `each` may take long. */

static void stop(fx_executor *executor, const fx_viewer *unused) {
    (void)unused;
    fx__executor_keep_alive(executor);
    atomic_fetch_add(&executor->drainers, 1);
    advance(executor, FX_EXECUTOR_STOPPING);
    atomic_fetch_add(&executor->stops, 1);
}

/* It answers for every stop so far, its own or not, so a second visit has none to undo. */
static void drain(fx_executor *executor, const fx_viewer *viewer) {
    unsigned stops = atomic_exchange(&executor->stops, 0);
    if (executor->ops->drain)
        executor->ops->drain(executor, viewer->each, viewer->context);
    fx_attachment *timers = atomic_load(&executor->timers);
    if (timers)
        timers->ops->drain(timers, viewer->each, viewer->context);
    atomic_fetch_sub(&executor->drainers, stops);
    fx__wake_all(&executor->changed);
    fx__relays_pass_on();
    drop_first_source(executor, NULL);
    atomic_fetch_sub(&executor->users, stops); /* the walk is one more */
}

/* Children first, so that each is drained in a visit of its own, and not as its turn is dropped. */
static void drain_family(fx_executor *head, fx_viewer viewer) {
    fx__walk_family(
        (fx_walk){.head = head, .visit = drain, .viewer = viewer, .children_first = true});
}

int fx_executor_shutdown_now(fx_executor *executor, fx_unstarted_fn each, void *context) {
    FX_NO_UNWIND();
    int error = fx__executor_check(executor);
    if (error || !fx__executor_keep_alive(executor))
        return error;
    fx__walk_family((fx_walk){.head = executor, .visit = stop});
    drain_family(executor, (fx_viewer){each, context});
    fx__executor_let_end(executor);
    return 0;
}

/* A cleanup or a hook is about to wait for a queue that its own shutdown-now has yet to reach. */
static bool drain_ahead(fx_executor *queue) {
    for (const fx_walk *walk = fx__waiter()->walk; walk; walk = walk->outer) {
        if (walk->visit == drain && fx__is_within(&queue->owner, walk->head)) {
            drain_family(queue, walk->viewer);
            return true;
        }
    }
    return false;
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

/* ---- Waiting for it */

int fx_executor_state(fx_executor *executor) {
    int error = fx__executor_check(executor);
    return error ? error : atomic_load(&executor->state);
}

static bool has_terminated(void *executor) {
    return atomic_load(&((fx_executor *)executor)->state) == FX_EXECUTOR_TERMINATED;
}

static bool is_shut_down(void *executor) {
    return atomic_load(&((fx_executor *)executor)->state) != FX_EXECUTOR_RUNNING;
}

static int await_state(fx_executor *executor, bool (*is_reached)(void *), int64_t deadline,
                       bool interruptible) {
    return fx__executor_wait(executor, &(fx_wait){.ready = is_reached,
                                                  .arg = executor,
                                                  .queue = &executor->changed,
                                                  .deadline = deadline,
                                                  .interruptible = interruptible,
                                                  .reason = FX_FOR_TERMINATION,
                                                  .object = executor});
}

static int await_termination(fx_executor *executor, int64_t deadline, bool interruptible) {
    return await_state(executor, has_terminated, deadline, interruptible);
}

/* A job that was being admitted may arrive after a drain, and no worker takes a turn until the
 * caller's shutdown-now is over. So a wait from inside that drains again at intervals. */
static int await_draining(fx_executor *executor, int (*await)(fx_executor *, int64_t, bool),
                          int64_t deadline, bool interruptible) {
    for (int64_t began = 0; drain_ahead(executor);) {
        int64_t look_at = fx__deadline(fx__help_pause(&began));
        int error = await(executor, MIN(look_at, deadline), interruptible);
        if (error != -ETIMEDOUT || deadline <= look_at)
            return error;
    }
    return await(executor, deadline, interruptible);
}

/* Refuses a wait that could not end before the caller does. */
static int check_outsider(fx_executor *executor) {
    int error = fx__executor_check(executor);
    if (error)
        return error;
    return fx__holds_up(executor) ? -EDEADLK : 0;
}

int fx_executor_await_termination(fx_executor *executor, int64_t timeout) {
    int error = check_outsider(executor);
    if (error)
        return error;
    int64_t deadline = fx__deadline(timeout);
    /* A queue must not be kept open for the very task, or shutdown, that waits for its end. */
    if (timeout > 0 && fx__holds_up(fx__executor_root(executor))) {
        if ((error = await_state(executor, is_shut_down, deadline, true)))
            return error;
        if (atomic_load(&executor->state) == FX_EXECUTOR_SHUTDOWN)
            shut_down(executor, close_to_new_tasks);
    }
    return await_draining(executor, await_termination, deadline, timeout > 0);
}

int fx_executor_await_idle(fx_executor *executor, int64_t timeout) {
    int error = check_outsider(executor);
    return error ? error
                 : await_draining(executor, executor->ops->await_idle, fx__deadline(timeout),
                                  timeout > 0);
}

static void abandon(fx_executor *executor, const fx_viewer *unused) {
    close_to_new_tasks(executor, unused);
    fx_attachment *timers = atomic_load(&executor->timers);
    if (timers)
        timers->ops->abandon(timers);
}

int fx__executor_end(fx_executor *executor) {
    shut_down(executor, abandon);
    int error = await_draining(executor, await_termination, FX_FOREVER, true);
    if (error == -EINTR) {
        fx_executor_shutdown_now(executor, NULL, NULL);
        error = await_draining(executor, await_termination, FX_FOREVER, false);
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
