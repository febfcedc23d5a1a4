/* A runner's search for its next job, and its way to sleep.
 *
 * Model: most loads here only steer the search, and an old value costs another look. They are
 * seq_cst by default. */
#include "core/sched/runner.h"

#include "core/base/probe.h"

#include <sched.h>

enum {
    FLOOD_EBB = 32, /* jobs between searches that keep a flood going */
    FLOOD_PEAK = 256,
};

/* A producer that itself sleeps between jobs comes back after a timer's slack and a wake, which is
 * longer than the usual spin. This many runners wait for it. */
enum {
    PATIENT_SEARCHERS = 2
};

/* A producer that does not write its slot in this long has stalled. */
enum {
    PRODUCER_PAUSES = 1024
};

static void invite_producer(fx_runq *queue) {
    if (fx__has_waiters(&queue->drained) && fx__runq_drained(queue))
        fx__wake_soon(&queue->drained, false);
}

bool fx__runq_refill(fx_runq *queue, fx_runner *runner, fx_job *job) {
    if (runner->claimed)
        fx__batch_end(queue, runner);
    invite_producer(queue);
    return fx__steal_overtaken(queue, runner, job) || fx__batch_claim(queue, runner, job);
}

/* If the oldest ticket is taken but not written, waits a little for its producer and then leaves it
 * behind, so that it holds up nobody else. */
static void await_producer(fx_runq *queue) {
    fx_inbox *inbox = &queue->inbox;
    uint64_t head = fx__inbox_head(inbox);
    if (fx__inbox_tail(inbox) == head)
        return;
    for (int i = 0; i < PRODUCER_PAUSES; i++) {
        if (fx__inbox_ready(inbox, 0) || fx__inbox_head(inbox) != head)
            return;
        if (i == PRODUCER_PAUSES / 16)
            sched_yield(); /* we may be what preempted it */
        fx__pause();
    }
    fx__inbox_skip(inbox, head);
    fx__wake_soon(&queue->room, true); /* its place is free again */
}

typedef struct {
    fx_runq *queue;
    fx_runner *runner;
    fx_job *job;
    bool found;
} search;

/* Returns whether to stop spinning. */
static bool look(void *arg) {
    search *s = arg;
    s->found = fx__batch_claim(s->queue, s->runner, s->job) ||
               fx__steal_from_stalled(s->queue, s->runner, s->job);
    return s->found || atomic_load(&s->runner->parker->state) == FX_NOTIFIED;
}

static bool flood_goes_on(search *s) {
    return fx__inbox_head(&s->queue->inbox) - s->runner->head_seen >= FLOOD_PEAK;
}

static bool look_in_flood(void *arg) {
    return look(arg) || flood_goes_on(arg);
}

/* Whether short jobs are coming so fast, to us or to others, that only throughput counts. */
static bool is_flooded(fx_runq *queue, fx_runner *runner) {
    uint64_t head = fx__inbox_head(&queue->inbox);
    uint64_t moved = atomic_load(&queue->per_wake) ? 0 : head - runner->head_seen;
    runner->head_seen = head;
    if (moved >= FLOOD_EBB)
        runner->flood = moved >= FLOOD_PEAK - runner->flood ? FLOOD_PEAK : runner->flood + moved;
    else
        runner->flood -= runner->flood < FLOOD_EBB ? runner->flood : FLOOD_EBB;
    return runner->flood > 0;
}

/* Returns whether to sleep. In a flood that would be for nothing: the next batch wakes a sleeper.
 */
static bool spin(search *s, int64_t deadline) {
    fx_runner *runner = s->runner;
    bool flooded = is_flooded(s->queue, runner);
    /* A few spinners keep wakes off the producers' path; more would only burn CPU. */
    int searchers = fx__idle_searchers(&s->queue->idle);
    if (searchers > PATIENT_SEARCHERS + (int)atomic_load(&s->queue->count) / 8)
        return true;
    runner->spin.patient = searchers <= PATIENT_SEARCHERS;
    if (!flooded)
        fx__spin_until(&runner->spin, look, s, deadline);
    else if (!fx__yield_until(&runner->spin, look_in_flood, s, deadline))
        runner->flood = 0;
    else if (flood_goes_on(s))
        return false;
    return !s->found;
}

static void announce_rest(fx_runq *queue, fx_runner *runner) {
    /* Stored again as seq_cst, so that a waiter sees the count or we see the waiter. */
    atomic_store(&runner->settled, fx__counted(&runner->settled));
    fx__runq_announce_quiet(queue);
}

static void sleep_once(fx_runq *queue, fx_runner *runner, int64_t deadline) {
    await_producer(queue);
    fx__inbox_trim(&queue->inbox);
    announce_rest(queue, runner); /* a rebuild may have hidden the quiet */
    invite_producer(queue);
    runner->streak = 0;
    if (fx__idle_sleep(&queue->idle, runner->index, deadline)) {
        fx__count(&runner->parks);
        FX_PROBE(park, queue->name, runner->index);
    }
}

bool fx__runq_wait(fx_runq *queue, fx_runner *runner, fx_job *job, int64_t deadline) {
    search s = {queue, runner, job, false};
    fx__batch_unstock(queue, runner);
    announce_rest(queue, runner);
    fx__idle_search(&queue->idle);
    if (spin(&s, deadline)) {
        sleep_once(queue, runner, deadline);
        look(&s);
    }
    fx__idle_found(&queue->idle);
    return s.found;
}

void fx__runq_leave(fx_runq *queue, fx_runner *runner) {
    runner->claimed = 0;
    runner->victim = NULL;
    fx__batch_unstock(queue, runner);
    announce_rest(queue, runner);
    fx__idle_search(&queue->idle);
    fx__idle_found(&queue->idle);
}

static fx_runner *holder_of_oldest_batch(fx_runq *queue) {
    fx_runner *oldest = NULL;
    if (atomic_load(&queue->stocked) == 0)
        return NULL;
    for (unsigned i = 0, count = atomic_load(&queue->count); i < count; i++) {
        fx_runner *runner = fx__runq_runner(queue, i);
        if (fx__deque_size(&runner->deque) > 0 &&
            (!oldest || atomic_load(&runner->ticket) < atomic_load(&oldest->ticket)))
            oldest = runner;
    }
    return oldest;
}

bool fx__runq_take_oldest(fx_runq *queue, fx_job *job) {
    for (;;) {
        uint64_t ticket;
        fx_runner *holder = holder_of_oldest_batch(queue);
        if (holder ? fx__steal_from(queue, holder, job)
                   : fx__inbox_claim(&queue->inbox, job, 1, &ticket) > 0)
            return true;
        if (!holder && fx__inbox_depth(&queue->inbox) == 0)
            return false;
        await_producer(queue);
    }
}
