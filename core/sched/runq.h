/* An executor's run queue: the inbox, a deque for each runner, and parking.
 *
 * While jobs are short a runner claims a batch at once and keeps it in its deque, where it stays
 * stealable and is taken oldest first. Two tallies follow each job. Its place in the bound is
 * released when the user says so, and it is settled when nothing more will happen to it. */
#ifndef FX_SCHED_RUNQ_H
#define FX_SCHED_RUNQ_H

#include "core/base/counter.h"
#include "core/base/spin.h"
#include "core/base/wait_queue.h"
#include "core/sched/idle.h"
#include "core/sched/inbox.h"
#include "core/sched/lease.h"
#include "topology/placement.h"

/* B in the promises. */
enum {
    FX_BATCH_LIMIT = 256
};

/* Runners that need no table of their own. */
enum {
    FX_FEW_RUNNERS = 32
};

/* One thread's side of the queue. It outlives the thread, and may be taken over by another. */
typedef struct fx_runner {
    fx_deque deque;
    _Atomic(uint64_t) ticket; /* where the batch in the deque began */
    atomic_bool claiming;     /* a batch may be between the inbox and the deque */
    fx_parker *parker;

    alignas(FX_CACHE_LINE) _Atomic(uint64_t) released;
    _Atomic(uint64_t) settled;
    fx_counter steals, steal_attempts, parks;

    /* Private. */
    alignas(
        FX_CACHE_LINE) struct fx_runner *victim; /* a stalled peer whose batch we are working off */
    uint64_t victim_ticket;
    unsigned index, rotation;
    bool stocked; /* counted in the queue's `stocked` */
    bool brisk;   /* its jobs are so short that a locked instruction for each would show */
    fx_spin spin;
    size_t batch_size;       /* the most to claim */
    size_t claimed;          /* by the last claim, until that batch has been measured */
    uint64_t settled_before; /* at that claim */
    int64_t claimed_at;
    int streak;     /* claims in a row that gathering paid for; if negative, claims to go without */
    uint64_t flood; /* rises while many short jobs pass between searches, and otherwise falls */
    uint64_t head_seen; /* at the last search */
} fx_runner;

typedef struct fx_runq fx_runq;

/* As in fx_inbox_ops. The queue settles what it buries. */
typedef struct {
    bool (*is_dead)(fx_job);
    void (*bury)(fx_runq *, fx_job);
} fx_job_ops;

struct fx_runq {
    fx_inbox inbox;
    fx_idle idle;

    alignas(FX_CACHE_LINE) _Atomic(fx_runner **) runners; /* `few`, until that is outgrown */
    _Atomic(unsigned) count;
    unsigned most_runners;
    const char *name;           /* for probes; the user sets it */
    _Atomic(unsigned) per_wake; /* jobs that take as long as a wake; 0 if that is very many */
    size_t batch_limit;
    bool roomy; /* so large that a producer seldom needs waking for a single place */
    const fx_placement *placement;
    const fx_job_ops *jobs;
    fx_wait_queue room;    /* woken for each place released */
    fx_wait_queue drained; /* woken when the inbox is at most half full */
    fx_wait_queue quiet;   /* woken when a runner runs out of work */
    fx_runner *few[FX_FEW_RUNNERS];

    alignas(FX_CACHE_LINE) _Atomic(unsigned) stocked; /* runners whose deque may hold jobs */
    _Atomic(int64_t) leases_from;                     /* no runner takes a lease before this time */

    /* The parts of the tallies that belong to no runner. */
    alignas(FX_CACHE_LINE) _Atomic(uint64_t) released;
    _Atomic(uint64_t) settled;
    _Atomic(uint64_t) bypassed; /* jobs that will be settled but had no ticket */
};

/* `queue` starts zeroed, and is destroyed even if this fails. Returns 0 or -ENOMEM. */
int fx__runq_init(fx_runq *queue, uint64_t capacity, unsigned most_runners,
                  const fx_placement *placement, const fx_job_ops *jobs);
void fx__runq_destroy(fx_runq *queue);

/* Adds a zeroed runner with the next index; calls must not overlap. The queue will free() it,
 * unless this returns -ENOMEM. */
int fx__runq_add(fx_runq *queue, fx_runner *runner, fx_parker *parker);

static inline fx_runner *fx__runq_runner(fx_runq *queue, unsigned index) {
    /* Model: the load of the count has ordered this already. */
    return atomic_load(&queue->runners)[index];
}

/* ---- Producers */

void fx__runq_wake_for_backlog(fx_runq *queue);

/* A backlog that takes longer than a wake deserves another runner at once. Leaving the searchers to
 * wake one another would add their wake-up times together. */
FX_HOT void fx__runq_notify(fx_runq *queue) {
    /* Model: an old `per_wake` only changes how many are woken. */
    if (fx__unlikely(atomic_load(&queue->per_wake)))
        fx__runq_wake_for_backlog(queue);
    else
        fx__idle_notify(&queue->idle);
}

/* The common case of fx__runq_push(), which the caller falls back on. */
FX_HOT bool fx__runq_try_push(fx_runq *queue, fx_job job) {
    if (!fx__inbox_try_push(&queue->inbox, job))
        return false;
    fx__runq_notify(queue);
    return true;
}

/* fx__inbox_push(), and a wake if one is needed. */
int fx__runq_push(fx_runq *queue, fx_job job, uint64_t ignore);

/* Refuses pushes from now on, and wakes those who wait to make one. */
void fx__runq_close(fx_runq *queue);

/* Waits, interruptibly, until attempt(arg) is true. It is tried again whenever there may be room.
 * Returns as fx__wait() does. */
int fx__runq_await_room(fx_runq *queue, bool (*attempt)(void *), void *arg, int64_t deadline);

/* Whether the inbox is at most half full, or closed. Takes an fx_runq. */
bool fx__runq_drained(void *queue);

/* ---- Runners */

bool fx__runq_refill(fx_runq *queue, fx_runner *runner, fx_job *job);

/* Takes a job if one is at hand. */
FX_HOT bool fx__runq_take(fx_runq *queue, fx_runner *runner, fx_job *job) {
    return fx__lease_take(&runner->deque, job) || fx__runq_refill(queue, runner, job);
}

/* A guess at the job that the runner will take a few turns from now, good only for prefetching. */
static inline fx_job fx__runner_upcoming(fx_runner *runner) {
    /* Model: any values would do for a guess. */
    enum {
        TURNS = 3
    };
    fx_job none = {0, NULL};
    int64_t index = fx__deque_oldest(&runner->deque) + TURNS;
    if (index >= atomic_load(&runner->deque.bottom))
        return none;
    return fx__deque_read(atomic_load(&runner->deque.array), index);
}

/* After fx__runq_take() failed: searches, then sleeps. Returns false, without a job, at the
 * deadline, when the runner's parker is woken, and sometimes sooner. */
bool fx__runq_wait(fx_runq *queue, fx_runner *runner, fx_job *job, int64_t deadline);

/* Returns a job just taken to the runner's deque, where a peer may steal it. Wakes nobody. */
void fx__runq_put_back(fx_runq *queue, fx_runner *runner, fx_job job);

/* A runner's thread is ending. Any jobs in its deque are left to the others. */
void fx__runq_leave(fx_runq *queue, fx_runner *runner);

/* Whether a job is in a deque, or on its way to one. Ask after finding the inbox empty. */
bool fx__runq_has_batches(fx_runq *queue);

/* Any thread. Takes the oldest waiting job, if there is one; the caller settles it. */
bool fx__runq_take_oldest(fx_runq *queue, fx_job *job);

/* ---- Tallies. `runner` is the caller's own. */

static inline void fx__runner_release(fx_runq *queue, fx_runner *runner) {
    /* Model: the bound is on a count, so no data depends on the release. */
    uint64_t released = fx__counted(&runner->released) + 1;
    if (fx__likely(queue->roomy)) {
        /* Release: a producer that reads this takes the place only after we have taken the job. */
        atomic_store_explicit(&runner->released, released, memory_order_release);
        fx__light_fence(); /* pairs with the heavy fence of fx__runq_await_room() */
    } else {
        atomic_store(&runner->released, released);
    }
    if (fx__unlikely(fx__has_waiters(&queue->room)))
        fx__wake_soon(&queue->room, false);
}

static inline void fx__runner_settle(fx_runner *runner) {
    /* Release: hands the job's writes to whoever then finds fx__runq_is_quiet(). */
    atomic_store_explicit(&runner->settled, fx__counted(&runner->settled) + 1,
                          memory_order_release);
}

/* Says, before it is settled, that a job was dead: it tells nothing of how long jobs take. */
static inline void fx__runner_discount(fx_runner *runner) {
    runner->settled_before++;
    runner->claimed -= runner->claimed > 0;
}

/* Releasing and settling from any thread. */
void fx__runq_release(fx_runq *queue);
void fx__runq_settle(fx_runq *queue);

/* Places in use; negative if more were released than taken. Exact at rest. */
int64_t fx__runq_places(fx_runq *queue);

/* Whether at some instant of the call every job was settled. Takes an fx_runq. */
bool fx__runq_is_quiet(void *queue);

/* Wakes those who wait for that, if it is so. */
void fx__runq_announce_quiet(fx_runq *queue);

#endif
