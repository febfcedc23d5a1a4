/* What a carrier does on its own stack, between fibers. */
#include "core/fiber/carrier.h"

#include "core/base/budget.h"

#include <errno.h>
#include <sys/param.h>

enum {
    /* In one round, so that each fiber runs while the expiry still has it in the cache. */
    MOST_EXPIRIES = 64,
    LONGEST_STRIDE = 256, /* makes chores a few percent of the shortest rounds */
    FIRST_STRIDE = 8,     /* after a search, when the rounds to come may be of any length */
};

/* In nanoseconds. */
enum {
    CHORE_PERIOD = 500000, /* a job behind a blocked peer waits for two of these */
    SLOW_ROUND = 50000,    /* well above what one round's share of the backlog takes */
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
    carrier->worker.turn.switches = &carrier->switches;
    /* The scheduler parks us in the poller. A hook that waits must not consume those wakes. */
    carrier->worker.parker = &carrier->poller.parker;
    return carrier;
}

static int64_t next_timeout(fx_carrier *carrier) {
    return carrier->sleepers ? fx__deadline_next(&carrier->timeouts) : FX_FOREVER;
}

static int64_t next_due(fx_carrier *carrier) {
    int64_t poll_at = carrier->poller.watching ? carrier->poller.poll_at : FX_FOREVER;
    int64_t timeout = next_timeout(carrier);
    return MIN(poll_at, timeout);
}

bool fx__carrier_is_overdue(fx_carrier *carrier) {
    int64_t due = next_due(carrier);
    return fx__expired(carrier->held.count ? MIN(due, carrier->held.until) : due);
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

/* Returns whether more timeouts or descriptors are due than one round takes. */
static bool gather_news(fx_carrier *carrier) {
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
        return false;
    int64_t now = fx_now();
    if (carrier->poller.watching && now >= carrier->poller.poll_at)
        fx__poller_poll(&carrier->poller, carrier->ready_count);
    expire(carrier, now);
    return next_due(carrier) <= now;
}

/* ---- Sharing time. A round takes on only so much that is new, however long its fibers run. So
 * after a slow one, they are held back for as long again while the carrier catches up. */

static void hold_ready(fx_carrier *carrier, int64_t until) {
    carrier->held =
        (fx_held_fibers){carrier->ready, carrier->ready_end, carrier->ready_count, until};
    carrier->ready_end = &carrier->ready;
    carrier->ready_count = 0;
}

static void release_held(fx_carrier *carrier) {
    fx_held_fibers *held = &carrier->held;
    *carrier->ready_end = held->first;
    carrier->ready_end = held->end;
    carrier->ready_count += held->count;
    held->count = 0;
}

static bool is_catching_up(fx_carrier *carrier) {
    bool can_start = !carrier->balance.rest.peer && fx__carrier_sees_job(carrier);
    return (carrier->ready_count || can_start) && !fx__expired(carrier->held.until);
}

static void run_round(fx_carrier *carrier, bool is_behind) {
    if (carrier->held.count || !(is_behind || fx__carrier_sees_job(carrier))) {
        fx__fiber_run_ready(carrier);
        return;
    }
    int64_t began = fx_now();
    fx__fiber_run_ready(carrier);
    int64_t now = carrier->ready_count ? fx_now() : began;
    if (now - began > SLOW_ROUND)
        hold_ready(carrier, now + (now - began));
}

/* ---- Chores: what an idle carrier does anyway, and a busy one must find time for */

/* A round can take less time than reading the clock, so they are counted instead. */
static void plan_chores(fx_carrier *carrier, int64_t now) {
    int64_t stride = carrier->chore_stride, elapsed = now - carrier->chores_at;
    stride = elapsed < CHORE_PERIOD / 2 ? 2 * stride : stride * CHORE_PERIOD / elapsed;
    carrier->chore_stride = (int)MAX(MIN(stride, LONGEST_STRIDE), 1);
    carrier->chores_at = now;
}

static void do_chores(fx_carrier *carrier) {
    int64_t now = fx_now();
    plan_chores(carrier, now);
    fx__balance_measure(carrier, now);
    if (fx__stacks_trim(&carrier->stacks) <= now)
        carrier->chore_stride = 1;
    carrier->until_chores = carrier->chore_stride;
    /* A busy worker looks at its peers after so many jobs, and we may be starting none. */
    carrier->worker.watch.busy_at = 0;
}

static void prepare_to_idle(fx_carrier *carrier) {
    carrier->starts = 0;
    carrier->balance.was_idle = true;
    carrier->chore_stride = FIRST_STRIDE;
    carrier->until_chores = MIN(carrier->until_chores, FIRST_STRIDE);
    carrier->trim_at = fx__stacks_trim(&carrier->stacks);
}

/* ---- The carrier as a worker */

static bool has_fibers_to_run(void *arg) {
    fx_carrier *carrier = arg;
    if (carrier->poller.watching)
        fx__poller_poll(&carrier->poller, carrier->ready_count);
    return carrier->ready_count || fx__carrier_is_called(carrier);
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
    return !carrier->balance.rest.peer || has_fibers_to_run(carrier);
}

/* We have left a job waiting, so we must not sleep as an idle worker does. */
static void wait_out_rest(fx_carrier *carrier) {
    int64_t until = MIN(carrier->balance.rest.check_at, next_timeout(carrier));
    fx_timesheet *sheet = &carrier->worker.timesheet;
    fx__spend_time(sheet, FX_SEARCHING);
    if (!fx__yield_until(&(fx_spin){0}, ends_rest, carrier, until)) {
        fx__spend_time(sheet, FX_SLEEPING);
        fx__park(&carrier->poller.parker, until);
        fx__spend_time(sheet, FX_SEARCHING);
    }
    fx__back_to_work(sheet);
}

/* Runs a round. */
static fx_next attend(fx_worker *worker) {
    fx_carrier *carrier = (fx_carrier *)worker;
    carrier->starts = 0;
    fx_job passed;
    if (fx__balance_accept(carrier, &passed) && passed.code != FX_JOB_NONE)
        fx__fiber_start(carrier, passed);
    if (--carrier->until_chores <= 0)
        do_chores(carrier);
    bool is_behind = gather_news(carrier);
    if (carrier->held.count && !is_catching_up(carrier))
        release_held(carrier);
    size_t turns = carrier->ready_count;
    if (turns)
        run_round(carrier, is_behind);
    else if (carrier->balance.rest.peer)
        wait_out_rest(carrier);
    if (carrier->balance.rest.peer)
        fx__balance_check_rest(carrier);
    carrier->starts = MAX(turns, 1);
    if (turns || carrier->ready_count || carrier->held.count || carrier->balance.rest.peer ||
        fx__carrier_sees_job(carrier))
        return FX_NEXT_TAKE;
    if (atomic_load(&worker->sched->finished))
        return FX_NEXT_LEAVE;
    prepare_to_idle(carrier);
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
    static const fx_exceptions always = {.uncaught = 1};
    carrier->error_number = &errno;
    carrier->unusual = carrier->worker.turn.shows_names ? &always : &fx__runtime_has_come;
    fx__carrier_exceptions(carrier);
    fx__renew_budget();
    fx_wait_node hears_stop = {.parker = &carrier->poller.parker};
    fx__wait_queue_add(&carrier->worker.stop.queue, &hears_stop);
    fx__worker_loop(&carrier->worker, (fx_loop_ops){take, attend, start});
    fx__wait_queue_remove(&carrier->worker.stop.queue, &hears_stop);
    fx__stacks_destroy(&carrier->stacks);
    while (!fx__wake_is_over(&carrier->inbox))
        fx__nap();
}
