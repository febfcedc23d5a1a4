/* A carrier: a worker whose jobs run on fibers. docs/internals/fibers.md has the design.
 *
 * It works in rounds. In each, the fibers that were ready at its start have one turn, passing the
 * thread from one to the next, and then the carrier starts up to as many new jobs. */
#ifndef FX_FIBER_CARRIER_H
#define FX_FIBER_CARRIER_H

#include "core/base/clock.h"
#include "core/base/container.h"
#include "core/base/deadline_queue.h"
#include "core/executor/crew.h"
#include "core/fiber/balance.h"
#include "core/fiber/context.h"
#include "core/fiber/exceptions.h"
#include "core/fiber/stacks.h"
#include "core/fiber/wake.h"
#include "core/io/poller.h"

/* A waker, and a switch, touch only the line that starts with `context`. */
typedef struct {
    alignas(64) fx_stack stack;
    fx_deadline_node timeout;
    alignas(64) fx_context context;
    fx_wake_link link; /* in the inbox, or among the ready */
    fx_carrier *carrier;
    fx_waiter waiter;
} fx_fiber;

#define FX_FIBER_OF(pointer, member) FX_CONTAINER_OF(pointer, fx_fiber, member)

/* Fibers that are ready, but have just had a slow round while other work was piling up. */
typedef struct {
    fx_wake_link *first, **end;
    size_t count;
    int64_t until;
} fx_held_fibers;

struct fx_carrier {
    union {
        fx_member member;
        fx_worker worker; /* its waiter is for the thread's own stack, and is a plain thread's */
    };
    alignas(FX_CACHE_LINE) fx_wake_inbox inbox;
    fx_poller poller;
    fx_balance balance;

    /* The rest is the thread's own, except that peers read the first now and then. */
    fx_counter live;
    fx_wake_link *ready, **ready_end;
    size_t ready_count;
    fx_counter switches;
    uint64_t review_at; /* at this many, the round ends or a stamp is due: one test serves both */
    size_t later_turns; /* of this round, after that */
    size_t starts;      /* that this round may make even if something else wants the carrier */
    size_t sleepers;
    uint64_t timed_turn; /* the last to look at the clock, as `switches` + 1; or 0 */
    int64_t turn_ends;   /* for that one */
    bool stopped;        /* shutdown-now has been passed on to the fibers */
    int *error_number;   /* the thread's errno */
    /* Its C++ exceptions, or a stand-in. A switch is made in full if this seems to have any. */
    const fx_exceptions *unusual;
    fx_context home;  /* the thread's own stack */
    fx_job first_job; /* of the fiber being started */

    fx_held_fibers held;
    int until_chores;  /* rounds and jobs */
    int chore_stride;  /* how many of those have lately fitted between two chores */
    int64_t chores_at; /* when they were last done */

    int64_t trim_at;
    fx_stacks stacks;
    fx_deadline_queue timeouts;
    pthread_t thread;
};

/* The thread's C++ exceptions, or NULL. Switches watch them from the time that there are any. */
static inline fx_exceptions *fx__carrier_exceptions(fx_carrier *carrier) {
    fx_exceptions *threads = fx__thread_exceptions();
    if (threads && carrier->unusual == &fx__runtime_has_come)
        carrier->unusual = threads;
    return threads;
}

static inline uint64_t fx__carrier_live(fx_carrier *carrier) {
    return fx__counted(&carrier->live);
}

/* Whether some fibers have yet to have their turn in this round. */
static inline bool fx__carrier_is_in_round(fx_carrier *carrier) {
    return fx__counted(&carrier->switches) != carrier->review_at || carrier->later_turns;
}

static inline void fx__carrier_make_ready(fx_carrier *carrier, fx_fiber *fiber) {
    *carrier->ready_end = &fiber->link;
    carrier->ready_end = &fiber->link.next;
    carrier->ready_count++;
}

/* The same, for one that has waited, and whose stack may have left the cache. */
static inline void fx__carrier_wake(fx_carrier *carrier, fx_fiber *fiber) {
    fx__stack_prefetch(fiber->context.sp);
    __builtin_prefetch(&fiber->waiter.record);
    fx__carrier_make_ready(carrier, fiber);
}

/* ---- Rounds (carrier.c) */

/* Makes the carrier with the next index, before any runs. NULL if there is no memory. */
fx_carrier *fx__carrier_new(fx_crew *crew, size_t stack_size);

extern const fx_sched_ops fx__carrier_ops;

/* NULL unless the waiter is a fiber's or a carrier's. */
static inline fx_carrier *fx__carrier_of(const fx_waiter *waiter) {
    fx_worker *worker = waiter->worker;
    return worker && worker->sched->settings.ops == &fx__carrier_ops ? (fx_carrier *)worker : NULL;
}

/* The thread's work. Returns once the executor has finished. */
void fx__carrier_run(fx_carrier *carrier);

/* Whether a timeout, a look at the descriptors, or the turn of the held fibers is due. */
bool fx__carrier_is_overdue(fx_carrier *carrier);

static inline bool fx__carrier_must_stop(fx_carrier *carrier) {
    return fx__raised(&carrier->worker.stop) && !carrier->stopped;
}

/* Whether another thread wants something of the carrier, other than to take a queued job. */
static inline bool fx__carrier_is_called(fx_carrier *carrier) {
    return fx__wake_pending(&carrier->inbox) || fx__carrier_must_stop(carrier) ||
           atomic_load(&carrier->balance.inviter);
}

/* Asked between rounds and between jobs: whether the carrier has something to do on its own stack.
 */
static inline bool fx__carrier_has_news(fx_carrier *carrier) {
    bool keeps_time = carrier->sleepers | carrier->poller.watching | carrier->held.count;
    return --carrier->until_chores <= 0 || fx__carrier_is_called(carrier) ||
           (keeps_time && fx__carrier_is_overdue(carrier));
}

static inline bool fx__carrier_sees_job(fx_carrier *carrier) {
    return fx__deque_size(&carrier->worker.deque) > 0 ||
           fx__inbox_ready(&carrier->worker.sched->inbox, 0);
}

/* Takes a job, if there is one and the carrier has nothing more pressing to do. */
static inline bool fx__carrier_take(fx_carrier *carrier, fx_job *job) {
    if (fx__carrier_is_in_round(carrier) || carrier->balance.rest.peer)
        return false;
    if (carrier->starts)
        carrier->starts--;
    else if (carrier->ready_count || fx__carrier_has_news(carrier))
        return false;
    return fx__worker_take(&carrier->worker, job);
}

/* ---- Fibers (fiber.c). These are called on the thread's own stack, and return when a fiber has
 * switched back to it. */

/* Runs the job on a new fiber, or fails it if there is no stack. */
void fx__fiber_start(fx_carrier *carrier, fx_job job);

/* Gives each ready fiber a turn. There must be one. */
void fx__fiber_run_ready(fx_carrier *carrier);

#endif
