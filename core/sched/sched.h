/* The scheduler under every kind of pool: an inbox for jobs from outside, a deque for each worker,
 * and parking. docs/internals.md has the design.
 *
 * Two tallies follow each job. It holds a credit (credits.h) until its user frees that, and it is
 * settled when nothing more will happen to it. */
#ifndef FX_SCHED_SCHED_H
#define FX_SCHED_SCHED_H

#include "core/base/counter.h"
#include "core/base/waiter.h"
#include "core/sched/deque.h"
#include "core/sched/idle.h"
#include "core/sched/inbox.h"
#include "core/sched/timesheet.h"
#include "core/sched/turn.h"
#include "topology/placement.h"

enum {
    FX_BATCH_LIMIT = 256, /* B in the promises */
    FX_URGENT_STREAK = 7, /* urgent jobs in a row, before a worker takes another */
    FX_FEW_WORKERS = 32,  /* that need no table of their own */
};

/* Times of one job, in nanoseconds. */
enum {
    FX_BATCH_TIME = 80000,           /* of the jobs claimed at once: a claim then costs under 1% */
    FX_LONG_JOB = FX_BATCH_TIME / 2, /* from here on, jobs go through the inbox one by one */
    FX_WAKE_COST = 8000,             /* the CPU time of a sleep and a wake */
    FX_TINY_JOB = FX_WAKE_COST / 8,  /* below this, measuring a job or the backlog would show */
};

typedef struct fx_sched fx_sched;

/* One thread's side of the scheduler. It outlives the thread, and may be taken over by another. */
typedef struct fx_worker {
    /* What thieves read. */
    fx_deque deque;
    atomic_bool arriving;     /* jobs are on their way into the deque */
    _Atomic(uint64_t) ticket; /* of the last batch that it claimed */
    fx_parker *parker;

    /* What others seldom touch. */
    alignas(FX_CACHE_LINE) _Atomic(int64_t) balance; /* credits freed less credits spent, ever */
    atomic_bool alerted;                             /* its pool wants it, before the next job */
    atomic_bool is_idle;                             /* searching or asleep; a hint */
    fx_counter begun, completed, failed, cancelled;  /* tasks; the user counts them */
    fx_sched *sched;

    /* The rest is the thread's own, up to the counters. So is the waiter, but for its parker. */
    uint64_t epoch;        /* in which `floor` was set */
    int64_t floor;         /* it may spend credits until its balance is down to this */
    uint64_t pushes;       /* jobs that it has submitted to its own deque */
    uint64_t checkpoint;   /* the value of `pushes` up to which those need no other check */
    uint64_t prepaid;      /* and up to which they are already counted as unsettled */
    uint64_t shares_until; /* `begun`, below which it submits to the inbox */
    size_t turns;          /* jobs to take from the deque before looking elsewhere */
    uint64_t review_at;    /* the user's, for `begun`; zeroed after a slow round or a sleep */

    unsigned index;
    bool working; /* it is in the loop, so it will run what it pushes */
    bool stocked; /* it is in the scheduler's set of that name */
    size_t batch_size;
    int64_t round_began;    /* 0 if this round is not being timed */
    uint64_t begun_before;  /* that time */
    unsigned urgent_streak; /* the user zeroes it when it finds no more urgent work */
    unsigned untimed;       /* rounds */

    struct {
        struct fx_worker *peer; /* NULL if there is none */
        int64_t top, bottom;    /* of its deque at the last look, */
        uint64_t ticket;        /* and its ticket */
        unsigned step;          /* where the choice of the next peer starts */
        int64_t idle_at;        /* the time of an idle worker's next look */
        uint64_t busy_at;       /* `begun` at a busy worker's */
        uint64_t passed;        /* jobs seen to leave peers' deques */
    } watch;
    uint64_t traffic; /* jobs known to have passed anywhere, at the last search */
    uint64_t flood;   /* rises while many short jobs pass between searches, and otherwise falls */
    fx_spin spin;
    unsigned near_misses; /* wakes that came within `patience` */
    int64_t patience; /* the user's: if not 0, the default spin, however many others are spinning */
    void *context;    /* the user's */

    fx_counter steals, steal_attempts, parks;
    fx_signal stop;
    fx_timesheet timesheet;
    fx_turn turn;
    fx_readings readings;
    alignas(FX_CACHE_LINE) fx_waiter waiter;
} fx_worker;

/* How one kind of pool differs, away from the path of a job. */
typedef struct {
    /* As in fx_inbox_ops. The scheduler settles what it buries. */
    bool (*is_dead)(fx_job);
    void (*bury)(fx_sched *, fx_job);
    /* When a search must end. Whoever makes that sooner then wakes the worker's parker. */
    int64_t (*deadline)(fx_worker *);

    /* Optional, for work other than jobs. */
    bool (*look)(fx_worker *);         /* finds some, which ends the search with FX_NO_JOB */
    unsigned (*wanted)(fx_sched *);    /* as in fx_idle_ops */
    void (*before_sleep)(fx_worker *); /* as a searcher */
} fx_sched_ops;

typedef struct {
    const fx_sched_ops *ops;
    const char *name; /* for probes */
    const fx_placement *placement;
    int64_t capacity;
    int64_t spin; /* as in a pool's config */
    unsigned most_workers;
    void *context;      /* the user's */
    fx_sched *employer; /* whose threads do its work. NULL stands for its own */
} fx_sched_settings;

struct fx_sched {
    fx_inbox inbox;
    fx_idle idle;

    /* Read for every job, and seldom written. */
    alignas(FX_CACHE_LINE) _Atomic(uint64_t) epoch; /* see credits.h */
    atomic_bool local;                              /* workers may submit to their own deques */
    _Atomic(int64_t) job_time;                      /* lately, within a factor of two */
    atomic_bool urgent;       /* the next worker between jobs is to take `urgent_job` */
    fx_wait_queue room;       /* woken for each credit freed */
    fx_wait_queue drained;    /* woken when the inbox is at most half full */
    fx_wait_queue quiet;      /* woken when every job is settled */
    atomic_bool winding_down; /* only running jobs can add more */
    atomic_bool finished;     /* and none is left, so the workers may leave */
    /* The user's, or NULL. A worker calls it after it may have made the pool quiet, and does not
     * sleep in a quiet pool until this has been cleared. */
    _Atomic(void (*)(fx_sched *)) on_lull;
    fx_job urgent_job; /* the user's. It has no credit, and no worker is woken for it */
    fx_sched_settings settings;
    size_t batch_limit;
    fx_worker_set *stocked;        /* the workers whose deques may hold jobs */
    _Atomic(fx_worker **) workers; /* `few`, until that is outgrown */
    fx_worker *few[FX_FEW_WORKERS];
    fx_watcher *watcher; /* may be NULL; set before the first worker is added */

    alignas(FX_CACHE_LINE) _Atomic(int64_t) freed; /* this line: see credits.h */
    _Atomic(int64_t) counted, lent_when_counted;
    atomic_bool had_plenty;

    /* Equals the tickets that carried a job when no job is unsettled, and is otherwise less. */
    alignas(FX_CACHE_LINE) _Atomic(uint64_t) settled;
    _Atomic(uint64_t) moves; /* of jobs from one deque to another */
};

/* `sched` starts zeroed, and is destroyed even if this fails. Returns 0 or -ENOMEM. */
int fx__sched_init(fx_sched *sched, const fx_sched_settings *settings);
void fx__sched_destroy(fx_sched *sched);

/* Makes the worker with the next index, at the start of `size` zeroed bytes that last as long as
 * the scheduler. Calls must not overlap. NULL if there is no memory. */
fx_worker *fx__sched_add(fx_sched *sched, size_t size);

static inline unsigned fx__worker_count(fx_sched *sched) {
    return atomic_load(&sched->idle.workers);
}

static inline fx_worker *fx__worker_at(fx_sched *sched, unsigned index) {
    return atomic_load(&sched->workers)[index];
}

static inline bool fx__jobs_are_long(fx_sched *sched) {
    return atomic_load(&sched->job_time) >= FX_LONG_JOB;
}

/* ---- Submitting to the inbox */

void fx__sched_wake_for_backlog(fx_sched *sched);

/* A backlog that takes longer than a wake deserves another worker at once. Leaving the searchers to
 * wake one another would add their wake-up times together. */
FX_HOT void fx__sched_notify(fx_sched *sched) {
    if (fx__unlikely(atomic_load(&sched->job_time) >= FX_TINY_JOB))
        fx__sched_wake_for_backlog(sched);
    else
        fx__idle_notify(&sched->idle);
}

/* The most jobs that one push may add. */
static inline size_t fx__push_limit(const fx_sched *sched) {
    return (sched->batch_limit + 1) / 2;
}

/* fx__inbox_try_push(), and a wake if one is needed. */
FX_HOT size_t fx__sched_try_push(fx_sched *sched, const fx_job *jobs, size_t count) {
    size_t pushed = fx__inbox_try_push(&sched->inbox, jobs, count);
    if (pushed)
        fx__sched_notify(sched);
    return pushed;
}

/* fx__inbox_push(), likewise. */
int fx__sched_push(fx_sched *sched, fx_job job, uint64_t ignore);

/* Waits, interruptibly, until attempt(arg) is true. It is tried again whenever there may be room.
 * Returns as fx__wait() does. */
int fx__sched_await_room(fx_sched *sched, bool (*attempt)(void *), void *arg, int64_t deadline);

/* Wakes one of those who wait for the inbox to be half empty, if it is. */
void fx__sched_invite_producer(fx_sched *sched);

/* If the oldest ticket is taken but not written, waits a little for its producer and then leaves it
 * behind, so that it holds up nobody else. */
void fx__sched_await_producer(fx_sched *sched);

/* ---- The user's controls. Calls of the first two must not overlap. */

/* Says whether workers may submit to their own deques. One that works alone must not, to keep all
 * jobs in order. */
void fx__sched_allow_local(fx_sched *sched, bool allowed);

/* Refuses pushes from now on, and wakes those who wait to make one. */
void fx__sched_close(fx_sched *sched);

/* Has `finished` set, and the workers woken, once every job is settled. */
void fx__sched_wind_down(fx_sched *sched);

/* Whether a job is in a deque, or on its way to one. Ask after finding the inbox empty. */
bool fx__sched_has_stock(fx_sched *sched);

/* Any thread. Takes the oldest waiting job, if there is one; the caller settles it. */
bool fx__sched_take_oldest(fx_sched *sched, fx_job *job);

/* ---- Settling, from any thread */

/* A negative count announces jobs that will be settled, although they have no ticket. */
void fx__sched_settle(fx_sched *sched, int64_t count);

/* Whether at some instant of the call every job was settled. Takes an fx_sched. */
bool fx__sched_is_quiet(void *sched);

/* Wakes those who wait for that, if it is so. */
void fx__sched_announce_quiet(fx_sched *sched);

#endif
