/* How a runner finds its next job: batches, stealing and the search before sleep.
 *
 * Model: most loads here only steer the search, and an old value costs another look. They are
 * seq_cst by default. The checker cannot show that `claiming` needs its release, as a seq_cst load
 * of the deque always sees the newest push. */
#include "core/base/clock.h"
#include "core/base/probe.h"
#include "core/sched/runq.h"

#include <sched.h>

enum {
    BATCH_TIME = 80000, /* nanoseconds of work to claim at once */
    WAKE_TIME = 10000,  /* nanoseconds of work that are worth waking a runner for */
    MOST_PER_WAKE = 8,  /* jobs; for shorter ones, counting the backlog would cost too much */

    GATHER_STEP = 400, /* nanoseconds more to let a batch gather, for each claim of a streak */
    JOBS_PER_STEP = 8, /* that must come for it to have paid */
    LONGEST_STREAK = 5,
    GATHERED = 24, /* jobs that need no more gathering */
    CLAIMS_WITHOUT_GATHERING = 8,

    FLOOD_EBB = 32, /* jobs between searches that keep a flood going */
    FLOOD_PEAK = 256,

    STALL_PAUSES = 48,      /* a peer that takes no job for this long has stalled */
    PRODUCER_PAUSES = 1024, /* the same for a producer that is writing its slot */
};

/* ---- Batches */

static void note_job_length(fx_runq *queue, uint64_t jobs_per_wake) {
    /* A power of two, so that the producers' copy of the line seldom changes. */
    unsigned rounded = 1;
    while (rounded <= MOST_PER_WAKE && 2 * rounded <= jobs_per_wake)
        rounded *= 2;
    if (rounded > MOST_PER_WAKE)
        rounded = 0;
    if (atomic_load(&queue->per_wake) != rounded)
        atomic_store(&queue->per_wake, rounded);
}

/* Sizes the next batch from the time that the last one took. */
static void resize_batch(fx_runq *queue, fx_runner *runner, int64_t elapsed) {
    uint64_t ran = fx__counted(&runner->settled) - runner->settled_before;
    uint64_t size = (ran ? ran : 1) * BATCH_TIME / (uint64_t)(elapsed + 1);
    note_job_length(queue, size * WAKE_TIME / BATCH_TIME);
    if (size > 2 * runner->batch_size)
        size = 2 * runner->batch_size;
    if (size > queue->batch_limit)
        size = queue->batch_limit;
    runner->batch_size = size ? size : 1;
}

/* A runner that keeps up with a producer would take each cache line from it several times. Hanging
 * back makes both faster. It goes on only while the jobs keep pace with the time spent. */
static void let_batch_gather(fx_runq *queue, fx_runner *runner, int64_t now) {
    if (runner->streak > 0 && runner->claimed < (size_t)runner->streak * JOBS_PER_STEP)
        runner->streak = -CLAIMS_WITHOUT_GATHERING;
    if (runner->streak < LONGEST_STREAK)
        runner->streak++;
    if (runner->streak <= 0 || fx__inbox_ready(&queue->inbox, GATHERED))
        return;
    for (int64_t until = runner->claimed_at + runner->streak * GATHER_STEP; now < until;) {
        fx__pause();
        now = fx_now();
    }
}

static void end_batch(fx_runq *queue, fx_runner *runner) {
    int64_t now = fx_now();
    bool caught_up = runner->claimed < runner->batch_size;
    resize_batch(queue, runner, now - runner->claimed_at);
    if (caught_up)
        let_batch_gather(queue, runner, now);
    runner->claimed = 0;
}

static void begin_batch(fx_runq *queue, fx_runner *runner, size_t count) {
    /* One job when there was room for more says nothing that is worth reading the clock for. */
    if (count == 1 && runner->batch_size > 1 && !atomic_load(&queue->per_wake)) {
        runner->streak = runner->streak > 0 ? 0 : runner->streak;
        return;
    }
    if (count >= FLOOD_EBB && runner->flood < FLOOD_PEAK)
        runner->flood += (int)count;
    runner->claimed = count;
    runner->settled_before = fx__counted(&runner->settled);
    runner->claimed_at = fx_now();
}

static void stock(fx_runq *queue, fx_runner *runner, const fx_job *jobs, size_t count) {
    if (!runner->stocked)
        atomic_fetch_add(&queue->stocked, 1);
    runner->stocked = true;
    /* The deque has room for a whole batch, so this cannot fail. */
    fx__deque_push(&runner->deque, jobs, count);
}

void fx__runq_put_back(fx_runq *queue, fx_runner *runner, fx_job job) {
    stock(queue, runner, &job, 1);
}

static void unstock(fx_runq *queue, fx_runner *runner) {
    if (runner->stocked && fx__deque_size(&runner->deque) == 0) {
        atomic_fetch_sub(&queue->stocked, 1);
        runner->stocked = false;
    }
}

static bool claim(fx_runq *queue, fx_runner *runner, fx_job *job) {
    if (!fx__inbox_ready(&queue->inbox, 0))
        return false;
    fx_job jobs[FX_BATCH_LIMIT];
    uint64_t ticket;
    /* Relaxed: the claim's exchange of the head publishes it to fx__runq_has_batches(). */
    atomic_store_explicit(&runner->claiming, true, memory_order_relaxed);
    size_t count = fx__inbox_claim(&queue->inbox, jobs, runner->batch_size, &ticket);
    if (count > 1) {
        /* Relaxed: published to thieves with the jobs, by the deque's store of bottom. */
        atomic_store_explicit(&runner->ticket, ticket, memory_order_relaxed);
        stock(queue, runner, jobs + 1, count - 1);
    }
    /* Release: fx__runq_has_batches() reads this and then the deque. */
    atomic_store_explicit(&runner->claiming, false, memory_order_release);
    if (count == 0)
        return false;
    if (count > 1)
        fx__idle_notify(&queue->idle);
    begin_batch(queue, runner, count);
    *job = jobs[0];
    return true;
}

bool fx__runq_has_batches(fx_runq *queue) {
    for (unsigned i = 0, count = atomic_load(&queue->count); i < count; i++) {
        fx_runner *runner = fx__runq_runner(queue, i);
        if (atomic_load(&runner->claiming) || fx__deque_size(&runner->deque) > 0)
            return true;
    }
    return false;
}

/* ---- Stealing */

/* Takes the victim's next job, while it is still on the batch that we chose to help with. */
static bool steal(fx_runq *queue, fx_runner *runner, fx_job *job) {
    fx_runner *victim = runner->victim;
    fx__count(&runner->steal_attempts);
    if (atomic_load(&victim->ticket) != runner->victim_ticket ||
        !fx__deque_take(&victim->deque, job)) {
        runner->victim = NULL;
        return false;
    }
    fx__count(&runner->steals);
    FX_PROBE(steal, queue->name, victim->index);
    return true;
}

static void choose_victim(fx_runner *runner, fx_runner *victim) {
    runner->victim = victim;
    runner->victim_ticket = atomic_load(&victim->ticket);
}

/* Looks at one peer, in rotation, for a batch that the inbox has left far behind. */
static void check_for_overtaken(fx_runq *queue, fx_runner *runner) {
    unsigned count = atomic_load(&queue->count);
    if (count < 2 || atomic_load(&queue->stocked) <= (runner->stocked ? 1U : 0U))
        return;
    unsigned offset = 1 + runner->rotation++ % (count - 1);
    fx_runner *peer = fx__runq_runner(queue, (runner->index + offset) % count);
    if (fx__deque_size(&peer->deque) == 0)
        return;
    uint64_t patience = 2 * (uint64_t)count * (runner->batch_size - 1);
    if (atomic_load(&peer->ticket) + patience <= fx__inbox_head(&queue->inbox))
        choose_victim(runner, peer);
}

/* A batch is little work, so stealing from a peer that is racing through one would
 * only slow it down. */
static bool has_stalled(fx_runq *queue, fx_runner *peer) {
    if (fx__deque_size(&peer->deque) == 0)
        return false;
    int64_t top = atomic_load(&peer->deque.top);
    for (int i = 0; i < STALL_PAUSES; i++) {
        if (fx__inbox_ready(&queue->inbox, 0))
            return false;
        fx__pause();
    }
    return atomic_load(&peer->deque.top) == top;
}

static bool steal_from_stalled(fx_runq *queue, fx_runner *runner, fx_job *job) {
    unsigned count = atomic_load(&queue->count);
    for (unsigned step = 0; step + 1 < count && atomic_load(&queue->stocked) > 0; step++) {
        unsigned index = fx__placement_victim(queue->placement, runner->index, step, count);
        fx_runner *peer = fx__runq_runner(queue, index);
        if (!has_stalled(queue, peer))
            continue;
        choose_victim(runner, peer);
        if (steal(queue, runner, job))
            return true;
    }
    return false;
}

static void invite_producer(fx_runq *queue) {
    if (fx__has_waiters(&queue->drained) && fx__runq_drained(queue))
        fx__wake_soon(&queue->drained, false);
}

bool fx__runq_refill(fx_runq *queue, fx_runner *runner, fx_job *job) {
    if (runner->claimed)
        end_batch(queue, runner);
    invite_producer(queue);
    if (!runner->victim)
        check_for_overtaken(queue, runner);
    return (runner->victim && steal(queue, runner, job)) || claim(queue, runner, job);
}

/* ---- Searching */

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
    s->found =
        claim(s->queue, s->runner, s->job) || steal_from_stalled(s->queue, s->runner, s->job);
    return s->found || atomic_load(&s->runner->parker->state) == FX_NOTIFIED;
}

static void spin(search *s, int64_t deadline) {
    fx_runner *runner = s->runner;
    bool flooded = runner->flood > 0;
    runner->flood -= flooded ? FLOOD_EBB : 0;
    /* A few spinners keep wakes off the producers' path; more would only burn CPU. */
    if (fx__idle_searchers(&s->queue->idle) > 2 + (int)atomic_load(&s->queue->count) / 8)
        return;
    if (!flooded)
        fx__spin_until(&runner->spin, look, s, deadline);
    else if (!fx__yield_until(&runner->spin, look, s, deadline))
        runner->flood = 0;
}

static void announce_rest(fx_runq *queue, fx_runner *runner) {
    /* Stored again as seq_cst, so that a waiter sees the count or we see the waiter. */
    atomic_store(&runner->settled, fx__counted(&runner->settled));
    if (fx__has_waiters(&queue->quiet) && fx__runq_is_quiet(queue))
        fx__wake_soon(&queue->quiet, true);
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
    unstock(queue, runner);
    announce_rest(queue, runner);
    fx__idle_search(&queue->idle);
    spin(&s, deadline);
    if (!s.found) {
        sleep_once(queue, runner, deadline);
        look(&s);
    }
    fx__idle_found(&queue->idle);
    return s.found;
}

void fx__runq_leave(fx_runq *queue, fx_runner *runner) {
    runner->claimed = 0;
    runner->victim = NULL;
    unstock(queue, runner);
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
        if (holder ? fx__deque_take(&holder->deque, job)
                   : fx__inbox_claim(&queue->inbox, job, 1, &ticket) > 0)
            return true;
        if (!holder && fx__inbox_depth(&queue->inbox) == 0)
            return false;
        await_producer(queue);
    }
}
