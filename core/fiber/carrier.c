/* What a carrier does on its own stack, between fibers. */
#include "core/fiber/carrier.h"

#include "core/base/budget.h"

#include <errno.h>
#include <sys/param.h>

enum {
    /* In one round, so that each fiber runs while the expiry still has it in the cache. */
    MOST_EXPIRIES = 64
};

/* The scheduler may have woken one of our own fibers on its way here. */
static void sleep_unless_ready(fx_parker *parker, int64_t deadline) {
    fx_carrier *carrier = FX_CONTAINER_OF(parker, fx_carrier, poller.parker);
    if (!carrier->ready_count)
        fx__poller_sleep(&carrier->poller, deadline);
}

fx_carrier *fx__carrier_new(fx_crew *crew, size_t stack_size) {
    static const fx_parker_ops ops = {.suspend = sleep_unless_ready, .resume = fx__poller_rouse};
    fx_carrier *carrier = (fx_carrier *)fx__crew_add(crew, sizeof *carrier);
    if (!carrier)
        return NULL;
    carrier->poller.parker.ops = &ops;
    fx__stacks_init(&carrier->stacks, stack_size, sizeof(fx_fiber));
    carrier->ready_end = &carrier->ready;
    /* The scheduler parks us in the poller. A hook that waits must not consume those wakes. */
    carrier->worker.parker = &carrier->poller.parker;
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
        fx__carrier_wake(carrier, FX_FIBER_OF(link, link));
    }
    if (!carrier->sleepers && !carrier->poller.watching)
        return;
    int64_t now = fx_now();
    if (carrier->poller.watching && now >= carrier->poller.poll_at)
        fx__poller_poll(&carrier->poller, carrier->ready_count);
    expire(carrier, now);
}

/* ---- The carrier as a worker */

static bool has_fibers_to_run(void *arg) {
    fx_carrier *carrier = arg;
    if (carrier->poller.watching)
        fx__poller_poll(&carrier->poller, carrier->ready_count);
    return carrier->ready_count || fx__wake_pending(&carrier->inbox) ||
           fx__carrier_must_stop(carrier);
}

static bool look(fx_worker *worker) {
    return has_fibers_to_run(worker);
}

static int64_t deadline(fx_worker *worker) {
    fx_carrier *carrier = (fx_carrier *)worker;
    int64_t timeout = next_timeout(carrier);
    return atomic_load(&worker->sched->finished) ? 0 : MIN(carrier->trim_at, timeout);
}

const fx_sched_ops fx__carrier_ops = {
    .is_dead = fx__crew_is_dead, .bury = fx__crew_bury, .deadline = deadline, .look = look};

static bool ends_rest(void *arg) {
    fx_carrier *carrier = arg;
    fx__balance_check_rest(carrier);
    return !carrier->rest.peer || has_fibers_to_run(carrier);
}

/* We have left a job waiting, so we must not sleep as an idle worker does. */
static void wait_out_rest(fx_carrier *carrier) {
    int64_t until = MIN(carrier->rest.check_at, next_timeout(carrier));
    if (!fx__yield_until(&(fx_spin){0}, ends_rest, carrier, until))
        fx__park(&carrier->poller.parker, until);
}

/* Runs a round. */
static fx_next attend(fx_worker *worker) {
    fx_carrier *carrier = (fx_carrier *)worker;
    carrier->starts = 0;
    gather_news(carrier);
    size_t turns = carrier->ready_count;
    if (turns)
        fx__fiber_run_ready(carrier);
    else if (carrier->rest.peer)
        wait_out_rest(carrier);
    if (carrier->rest.peer)
        fx__balance_check_rest(carrier);
    carrier->starts = MAX(turns, 1);
    if (turns || carrier->ready_count || carrier->rest.peer || fx__carrier_sees_job(carrier))
        return FX_NEXT_TAKE;
    if (atomic_load(&worker->sched->finished))
        return FX_NEXT_LEAVE;
    carrier->starts = 0;
    carrier->trim_at = fx__stacks_trim(&carrier->stacks);
    return FX_NEXT_SEARCH;
}

static bool take(fx_worker *worker, fx_job *job) {
    return fx__carrier_take((fx_carrier *)worker, job);
}

static void start(fx_worker *worker, fx_job job) {
    fx_carrier *carrier = (fx_carrier *)worker;
    if (job.code != FX_JOB_NONE && !fx__balance_pass_on(carrier, job))
        fx__fiber_start(carrier, job);
}

void fx__carrier_run(fx_carrier *carrier) {
    carrier->error_number = &errno;
    carrier->exceptions = fx__thread_exceptions();
    fx__renew_budget();
    fx_wait_node hears_stop = {.parker = &carrier->poller.parker};
    fx__wait_queue_add(&carrier->worker.stop.queue, &hears_stop);
    fx__worker_loop(&carrier->worker, (fx_loop_ops){take, attend, start});
    fx__wait_queue_remove(&carrier->worker.stop.queue, &hears_stop);
    fx__stacks_destroy(&carrier->stacks);
    while (!fx__wake_is_over(&carrier->inbox))
        fx__nap();
}
