/* What a carrier does on its own stack, between fibers. */
#include "core/fiber/carrier.h"

#include <errno.h>
#include <sched.h>
#include <sys/param.h>

enum {
    /* In one round, so that each fiber runs while the expiry still has it in the cache. */
    MOST_EXPIRIES = 64
};

/* The run queue may have woken one of our own fibers on its way here. */
static void sleep_unless_ready(fx_parker *parker, int64_t deadline) {
    fx_carrier *carrier = FX_CONTAINER_OF(parker, fx_carrier, poller.parker);
    if (!carrier->ready_count)
        fx__poller_sleep(&carrier->poller, deadline);
}

fx_carrier *fx__carrier_new(fx_executor *executor, size_t stack_size) {
    static const fx_parker_ops ops = {.suspend = sleep_unless_ready, .resume = fx__poller_rouse};
    fx_carrier *carrier = (fx_carrier *)fx__worker_new(executor, sizeof *carrier);
    if (!carrier)
        return NULL;
    carrier->poller.parker.ops = &ops;
    fx__stacks_init(&carrier->stacks, stack_size, sizeof(fx_fiber));
    carrier->ready_end = &carrier->ready;
    fx__spin_forgo_next(&carrier->worker.runner.spin);
    /* The run queue parks us in the poller. A hook that waits must not consume those wakes. */
    carrier->worker.runner.parker = &carrier->poller.parker;
    return carrier;
}

static int64_t next_timeout(fx_carrier *carrier) {
    return carrier->sleepers ? fx__deadline_next(&carrier->timeouts) : FX_FOREVER;
}

bool fx__carrier_is_overdue(fx_carrier *carrier) {
    int64_t poll_at = carrier->poller.watching ? carrier->poller.poll_at : FX_FOREVER;
    int64_t timeout = next_timeout(carrier);
    return fx__expired(MIN(poll_at, timeout));
}

static void expire(fx_carrier *carrier, int64_t now) {
    for (int i = 0; i < MOST_EXPIRIES && carrier->sleepers; i++) {
        fx_deadline_node *node = fx__deadline_pop(&carrier->timeouts, now);
        if (!node)
            return;
        carrier->sleepers--;
        fx_fiber *fiber = FX_FIBER_OF(node, timeout);
        if (fx__wake_expire(&fiber->waiter.parker))
            fx__carrier_wake(carrier, fiber);
    }
}

/* One that has ended is not parked, so this does nothing to it. */
static void interrupt_fiber(fx_stack *stack) {
    fx__unpark(&FX_FIBER_OF(stack, stack)->waiter.parker);
}

static void gather_news(fx_carrier *carrier) {
    /* Once is enough: a wait that begins from now on sees the signal for itself. */
    if (fx__carrier_must_stop(carrier)) {
        carrier->stopped = true;
        fx__stacks_each(&carrier->stacks, interrupt_fiber);
    }
    for (fx_wake_link *link = fx__wake_take(&carrier->inbox), *next; link; link = next) {
        next = link->next;
        carrier->expects_wake = true;
        fx__carrier_wake(carrier, FX_FIBER_OF(link, link));
    }
    if (!carrier->sleepers && !carrier->poller.watching)
        return;
    int64_t now = fx_now();
    if (carrier->poller.watching && now >= carrier->poller.poll_at)
        fx__poller_poll(&carrier->poller, carrier->ready_count);
    expire(carrier, now);
}

static void start(fx_carrier *carrier, fx_job job) {
    if (!fx__balance_pass_on(carrier, job))
        fx__fiber_start(carrier, job);
}

/* Returns whether there was anything to do. */
static bool run_round(fx_carrier *carrier) {
    gather_news(carrier);
    bool busy = carrier->ready_count > 0;
    size_t turns = carrier->ready_count;
    if (busy)
        fx__fiber_run_ready(carrier);
    if (carrier->rest.peer)
        fx__balance_check_rest(carrier);
    carrier->starts = busy ? turns : 1;
    for (fx_job job; fx__carrier_take(carrier, &job); busy = true)
        start(carrier, job);
    carrier->starts = 0;
    return busy;
}

static bool poll_for_work(void *arg) {
    fx_carrier *carrier = arg;
    if (carrier->poller.watching)
        fx__poller_poll(&carrier->poller, carrier->ready_count);
    return carrier->ready_count || fx__wake_pending(&carrier->inbox) ||
           fx__carrier_sees_job(carrier);
}

/* The run queue's spin is blind to descriptors, and ends in shared writes that a fiber's wake can
 * do without. So do our own. */
static bool spin_for_fibers(fx_carrier *carrier, int64_t deadline) {
    bool expects_wake = carrier->expects_wake && fx__carrier_live(carrier);
    carrier->expects_wake = false;
    if (!expects_wake && !carrier->poller.watching)
        return false;
    fx_runner *runner = &carrier->worker.runner;
    fx__spin_forgo_next(&runner->spin);
    /* Only the run queue's search steals from a peer that has stalled. */
    if (atomic_load(&fx__carrier_queue(carrier)->stocked) > runner->stocked &&
        fx__runq_has_batches(fx__carrier_queue(carrier)))
        return false;
    return fx__spin_until(&carrier->polling, poll_for_work, carrier, deadline);
}

static void wait_for_work(fx_carrier *carrier, int64_t deadline) {
    if (carrier->rest.peer) {
        sched_yield(); /* we have left a job waiting, so we must not sleep */
        return;
    }
    fx_job job;
    atomic_store(&carrier->is_idle, true);
    bool found = !spin_for_fibers(carrier, deadline) &&
                 fx__runq_wait(fx__carrier_queue(carrier), &carrier->worker.runner, &job, deadline);
    atomic_store(&carrier->is_idle, false);
    if (found)
        start(carrier, job);
}

/* Returns when the carrier next has something of its own to do. */
static int64_t trim_and_plan(fx_carrier *carrier) {
    int64_t trim_at = fx__stacks_trim(&carrier->stacks);
    int64_t timeout = next_timeout(carrier);
    return MIN(trim_at, timeout);
}

void fx__carrier_run(fx_carrier *carrier) {
    fx_runq *queue = fx__carrier_queue(carrier);
    carrier->error_number = &errno;
    fx_wait_node hears_stop = {.parker = &carrier->poller.parker};
    fx__wait_queue_add(&carrier->worker.stop.queue, &hears_stop);
    for (;;) {
        if (run_round(carrier))
            continue;
        if (fx__carrier_live(carrier) || !atomic_load(&carrier->worker.executor->winding_down))
            wait_for_work(carrier, trim_and_plan(carrier));
        else if (fx__inbox_depth(&queue->inbox) > 0 || fx__runq_has_batches(queue))
            wait_for_work(carrier, 0);
        else
            break;
    }
    fx__wait_queue_remove(&carrier->worker.stop.queue, &hears_stop);
    fx__stacks_destroy(&carrier->stacks);
    while (!fx__wake_is_over(&carrier->inbox))
        sched_yield();
}
