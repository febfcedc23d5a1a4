/* A fiber's life: its start, its waits, and its end. */
#include "core/base/unwind.h"
#include "core/fiber/carrier.h"

#include <fastexec/fiber.h>

#include <errno.h>
#include <sched.h>

enum {
    /* In nanoseconds. A yield costs a thousandth of this, and ten such turns fit in a millisecond.
     */
    LONGEST_TURN = 100000
};

/* ---- Passing the thread on */

/* Breaks a round's remaining turns off at the next stamp. */
__attribute__((noinline)) static void plan_up_to_stamp(fx_carrier *carrier, size_t turns) {
    fx_turn *turn = &carrier->worker.turn;
    fx__turn_stamp_if_due(turn);
    uint64_t switches = fx__counted(&carrier->switches);
    carrier->review_at = MIN(switches + turns, turn->stamp_at);
    carrier->later_turns = switches + turns - carrier->review_at;
}

static inline void begin_round(fx_carrier *carrier) {
    carrier->review_at += carrier->ready_count;
    if (fx__unlikely(carrier->review_at > carrier->worker.turn.stamp_at))
        plan_up_to_stamp(carrier, carrier->ready_count);
}

/* Returns whether another fiber is next. A round can follow another directly if the carrier would
 * have nothing to do in between. */
static bool review(fx_carrier *carrier) {
    if (fx__unlikely(carrier->later_turns)) {
        plan_up_to_stamp(carrier, carrier->later_turns);
        return true;
    }
    if (!carrier->ready_count || fx__carrier_has_news(carrier) || fx__carrier_sees_job(carrier))
        return false;
    begin_round(carrier);
    return true;
}

/* Chooses what runs next, and makes its waiter the current one. */
static inline fx_context *successor(fx_carrier *carrier) {
    if (fx__counted(&carrier->switches) == carrier->review_at && !review(carrier)) {
        carrier->timed_turn = 0;
        fx__current = &carrier->worker.waiter;
        return &carrier->home;
    }
    fx_fiber *next = FX_FIBER_OF(carrier->ready, link);
    fx__count(&carrier->switches);
    if (--carrier->ready_count)
        carrier->ready = next->link.next;
    else
        carrier->ready_end = &carrier->ready;
    fx__current = &next->waiter;
    return &next->context;
}

/* The exceptions and the name wait on the fiber's stack, so whatever runs next finds that the
 * thread has none. */
__attribute__((noinline)) static void switch_in_full(fx_fiber *self, fx_context *next) {
    fx_turn *turn = &self->carrier->worker.turn;
    const fx_name *name = fx__turn_show(turn, NULL);
    fx_exceptions none = {0}, *threads = fx__carrier_exceptions(self->carrier);
    threads = threads ? threads : &none;
    fx_exceptions own = *threads;
    *threads = (fx_exceptions){0};
    fx__context_switch(&self->context, next);
    *threads = own;
    fx__turn_show(turn, name);
}

static void pass_thread_on(fx_fiber *self) {
    fx_carrier *carrier = self->carrier;
    int error_number = *carrier->error_number;
    fx_context *next = successor(carrier);
    if (next == &self->context)
        return;
    if (fx__unlikely(fx__has_exceptions(carrier->unusual)))
        switch_in_full(self, next);
    else
        fx__context_switch(&self->context, next);
    *carrier->error_number = error_number;
}

void fx__fiber_run_ready(fx_carrier *carrier) {
    begin_round(carrier);
    fx__context_switch(&carrier->home, successor(carrier));
}

/* ---- The fiber as a parker */

static void suspend(fx_parker *parker, int64_t deadline) {
    fx_fiber *self = FX_FIBER_OF(parker, waiter.parker);
    fx_carrier *carrier = self->carrier;
    if (deadline == FX_FOREVER) {
        pass_thread_on(self);
        return;
    }
    fx__deadline_insert(&carrier->timeouts, &self->timeout, deadline);
    carrier->sleepers++;
    pass_thread_on(self);
    if (fx__deadline_remove(&carrier->timeouts, &self->timeout))
        carrier->sleepers--;
}

static void resume(fx_parker *parker) {
    fx_fiber *fiber = FX_FIBER_OF(parker, waiter.parker);
    fx_carrier *carrier = fiber->carrier;
    if (fx__current && fx__current->worker == &carrier->worker)
        fx__carrier_wake(carrier, fiber);
    else
        fx__wake_post(&carrier->inbox, &fiber->link, &carrier->poller.parker);
}

static fx_poller *poller_of(fx_parker *parker) {
    return &FX_FIBER_OF(parker, waiter.parker)->carrier->poller;
}

static bool give_way(fx_parker *parker) {
    bool sees_job = fx__carrier_sees_job(FX_FIBER_OF(parker, waiter.parker)->carrier);
    if (sees_job)
        fx_yield();
    return sees_job;
}

/* A turn is timed from its first look at the clock, so that a switch needs none. */
static void limit_turn(fx_parker *parker) {
    fx_carrier *carrier = FX_FIBER_OF(parker, waiter.parker)->carrier;
    int64_t now = fx_now();
    uint64_t turn = fx__counted(&carrier->switches) + 1;
    if (carrier->timed_turn != turn) {
        carrier->timed_turn = turn;
        carrier->turn_ends = now + LONGEST_TURN;
    } else if (now >= carrier->turn_ends) {
        carrier->until_chores = 0; /* rounds may have been far shorter until now */
        fx_yield();
    }
}

static const fx_parker_ops fiber_ops = {.suspend = suspend,
                                        .resume = resume,
                                        .poller = poller_of,
                                        .give_way = give_way,
                                        .limit_turn = limit_turn};

void fx_yield(void) {
    fx_waiter *waiter = fx__current;
    if (fx__unlikely(!waiter || waiter->parker.ops != &fiber_ops)) {
        sched_yield();
        return;
    }
    fx_fiber *self = FX_FIBER_OF(waiter, waiter);
    fx__carrier_make_ready(self->carrier, self);
    pass_thread_on(self);
}

/* ---- Start and end */

static void set_live(fx_carrier *carrier, uint64_t live) {
    /* Relaxed: pairs with fx__counted() in peers, for whom it is only a hint. */
    atomic_store_explicit(&carrier->live, live, memory_order_relaxed);
}

/* A job that follows another takes over its fiber, so one that never waits costs no switch. */
static void fiber_main(void *arg) {
    FX_NO_UNWIND();
    fx_fiber *self = arg;
    fx__context_begin(&self->context);
    fx_carrier *carrier = self->carrier;
    fx_job job = carrier->first_job;
    do {
        fx__stacks_serve(&carrier->stacks, &self->stack, &self->context.sp);
        fx__run(&carrier->worker, job, FX_FREE_AT_END);
        fx__use_fp_mode(fx__fp_mode(), carrier->home.fp_mode);
    } while (!fx__balance_wants_say(&carrier->balance) && fx__carrier_take(carrier, &job));

    set_live(carrier, fx__carrier_live(carrier) - 1);
    fx__balance_note_exit(carrier);
    fx__stacks_give(&carrier->stacks, &self->stack);
    fx__context_exit(&self->context, successor(carrier));
}

void fx__fiber_start(fx_carrier *carrier, fx_job job) {
    fx_worker *worker = &carrier->worker;
    fx_crew *crew = fx__crew_of(worker);
    fx_stack *stack = fx__stacks_take(&carrier->stacks);
    if (!stack) {
        if (fx__crew_drop(crew, job, -ENOMEM, NULL, NULL))
            atomic_fetch_add(&crew->executor.rejected, 1);
        return;
    }
    fx_fiber *fiber = (fx_fiber *)stack;
    fiber->carrier = carrier;
    fiber->waiter = (fx_waiter){.parker.ops = &fiber_ops,
                                .record = fx__base_record(worker),
                                .stop = &worker->stop,
                                .owner = &crew->executor.owner,
                                .worker = worker};
    /* A fiber's stack is sized for one task, so the last to be run out of turn has half of it. */
    fiber->waiter.stack_floor = ((uintptr_t)stack->bottom + (uintptr_t)stack->top) / 2;
    carrier->first_job = job;
    set_live(carrier, fx__carrier_live(carrier) + 1);
    fx__current = &fiber->waiter;
    fx__context_start(&carrier->home, &fiber->context, stack->bottom, stack->top, fiber_main,
                      fiber);
}
