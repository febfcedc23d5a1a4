/* The interface of every executor: its lifecycle, hooks and counters. It has no threads and no
 * queue of its own; each kind supplies those through `ops`. */
#ifndef FX_EXECUTOR_EXECUTOR_H
#define FX_EXECUTOR_EXECUTOR_H

#include "core/executor/job.h"

#include <fastexec/stats.h>

#include <sys/queue.h>

/* The settings that fx_executor_config and its like have in common, under the same names. */
typedef struct {
    bool sampling, delayed_after_shutdown, periodic_after_shutdown;
    fx_before_hook before_task;
    fx_after_hook after_task;
    fx_terminate_hook on_terminate;
    void *context;
} fx_settings;

#define FX_SETTINGS_OF(c)                                                                          \
    ((fx_settings){(c).sampling, (c).delayed_after_shutdown, (c).periodic_after_shutdown,          \
                   (c).before_task, (c).after_task, (c).on_terminate, (c).context})

/* Whom shutdown-now shows the tasks that it takes back. `each` may be NULL. */
typedef struct {
    fx_unstarted_fn each;
    void *context;
} fx_viewer;

/* A timeout that stands for the executor's own way of rejecting. */
#define FX_BY_POLICY INT64_C(-1)

typedef struct {
    /* Admits a job, or applies the policy. On an error the job is still the caller's. */
    int (*admit)(fx_executor *, fx_job, int64_t timeout);
    /* Admits an FX_JOB_DUE or FX_JOB_TURN, past the bound and past shutdown. The caller keeps the
     * executor open. */
    int (*admit_due)(fx_executor *, fx_job);
    /* A job that was waiting has been cancelled, and counted. */
    void (*cancelled)(fx_executor *, bool had_credit);
    /* Optional. One of its own tasks is about to wait for this one, and offers to run it. */
    void (*lend)(fx_executor *, fx_future *);
    /* Returns as fx__wait() does. */
    int (*await_idle)(fx_executor *, int64_t deadline, bool interruptible);
    /* Adds to the common figures. */
    void (*stats)(fx_executor *, fx_executor_stats *);

    /* A queue's. `has_duty` says that this is the turn it asked for. */
    void (*take_turn)(fx_executor *, bool has_duty);
    /* For a waiter that is inside `host`, an executor above. Runs `task`; or the oldest job, if
     * that must come first or `task` is NULL. False if a cap is in the way, or there is no job. */
    bool (*help)(fx_executor *, fx_executor *host, fx_future *task);
    /* The turn that it asked for will not come; as fx__executor_drop(). */
    void (*drop_turn)(fx_executor *, int error, fx_unstarted_fn each, void *context);
    /* Whether it has as many jobs in progress as it may. */
    bool (*is_at_limit)(fx_executor *);

    /* The steps of its end, in order. */
    void (*close)(fx_executor *);     /* under the lock: refuse new tasks */
    void (*interrupt)(fx_executor *); /* under the lock, for shutdown-now */
    /* Optional, for shutdown-now. Takes back the waiting tasks with fx__executor_drop(). */
    void (*drain)(fx_executor *, fx_unstarted_fn each, void *context);
    void (*wind_down)(fx_executor *); /* no timer is left: end once the tasks have */
    void (*join)(fx_executor *);      /* optional: after termination, by destroy */
    void (*free)(fx_executor *);      /* what the kind has added; the executor is freed after */

    bool runs_fibers;
} fx_executor_ops;

/* Timers, as their executor sees them. No lock is held in these calls. */
typedef struct fx_attachment fx_attachment;
typedef struct {
    void (*shutdown)(fx_attachment *, bool now); /* with `now`, admit nothing after returning */
    void (*drain)(fx_attachment *, fx_unstarted_fn each, void *context); /* after shutdown now */
    void (*abandon)(fx_attachment *); /* after shutdown, by destroy: cancel what is not yet due */
    void (*join)(fx_attachment *);    /* after termination, by destroy */
    void (*free)(fx_attachment *);    /* with the executor's memory */
    void (*stats)(fx_attachment *, fx_executor_stats *); /* adds to the common figures */
} fx_attachment_ops;

struct fx_attachment {
    const fx_attachment_ops *ops;
};

/* The start of a block that is given to free(). */
struct fx_executor {
    fx_future_owner owner; /* its references keep all of this memory */
    const fx_executor_ops *ops;
    struct fx_sched *sched; /* may be NULL. A job that it takes at once needs no ops->admit */
    unsigned generation;
    bool is_borrowed;          /* it belongs to a fork-join pool, so the user must not destroy it */
    bool is_serial;            /* a queue that runs one job at a time */
    bool has_had_children;     /* under the lock; it cannot change after shutdown */
    atomic_bool has_shut_down; /* the first of its `sources` has been dropped */
    fx_executor *parent;       /* a queue's, which it keeps open until it has terminated */
    fx_settings settings;
    fx_reject_fn on_reject;
    _Atomic(fx_rejection) rejection;
    _Atomic(int) state;
    _Atomic(fx_attachment *) timers;

    fx_lock lock; /* orders changes of state against adding a worker or attaching timers */
    _Atomic(unsigned) drainers; /* calls of shutdown-now that have yet to empty the queue */
    _Atomic(unsigned) stops; /* those of them that have yet to begin; each is one of the `users` */
    unsigned listings; /* under the parent's lock: 1 until termination, and 1 for each walk at it */
    atomic_bool keeps_queues_open; /* from shutdown until it is idle, for its tasks to fork into */
    _Atomic(size_t) sources; /* that may add jobs: 1 until shutdown, and fx__executor_keep_open() */
    _Atomic(size_t) users;   /* that put off termination: 1 for the sources, each thread or call */
    fx_wait_queue changed;   /* woken at shutdown, when a drain ends, and at termination */

    LIST_HEAD(, fx_executor) children; /* under the lock: its queues that have not terminated */
    LIST_ENTRY(fx_executor) sibling;   /* under the parent's lock */
    fx_executor *express; /* a reference to the child that its high queues are on, or NULL */

    _Atomic(uint64_t) rejected, discarded, caller_runs;
    _Atomic(uint64_t) cancelled; /* before they started */
    _Atomic(int64_t) due;        /* timers that have been admitted, and not yet taken */
};

/* Sets up a zeroed executor. If this fails, fx__owner_release() still frees it. */
int fx__executor_init(fx_executor *executor, const fx_executor_ops *ops, const char *name,
                      fx_failure_fn on_failure, fx_settings settings);

/* NULL unless the owner is an executor. */
fx_executor *fx__executor_of(fx_future_owner *owner);

/* The pool under a queue; any other executor itself. */
static inline fx_executor *fx__executor_root(fx_executor *executor) {
    while (executor->parent)
        executor = executor->parent;
    return executor;
}

/* Refuses NULL, and an executor inherited through fork(). */
int fx__executor_check(const fx_executor *executor);

/* These two follow a job that ops->admit_due is given into the queue, and out of it. */
static inline void fx__executor_note_due(fx_executor *executor, fx_job job) {
    if (job.code == FX_JOB_DUE) {
        atomic_fetch_or(&fx__job_future(job)->signal.word, FX_DUE);
        atomic_fetch_add(&executor->due, 1);
    }
}

static inline void fx__executor_unnote_due(fx_executor *executor, fx_job job) {
    if (job.code == FX_JOB_DUE)
        atomic_fetch_sub(&executor->due, 1);
}

/* Takes on a job that has left the queue. False if it has nothing left to run, and is now gone. */
static inline bool fx__executor_claim(fx_executor *executor, fx_job job) {
    fx__executor_unnote_due(executor, job);
    return fx__job_claim(job);
}

/* Ends a claimed job that will not run. With an error it fails; with 0 it is shown to `each`, if
 * given, and cancelled. */
void fx__executor_drop(fx_executor *executor, fx_job job, int error, fx_unstarted_fn each,
                       void *context);

/* ---- Handing over (submit.c) */

/* Admits the jobs in turn, and stops at the first error. `*accepted` counts those before it. A
 * future has FX_ENTRY | FX_CREDITED, and nobody may cancel it until this returns. */
int fx__executor_offer_many(fx_executor *executor, const fx_job *jobs, size_t count,
                            int64_t timeout, size_t *accepted);

/* The same for one future. On an error it is untouched. */
int fx__executor_offer(fx_executor *executor, fx_future *future, int64_t timeout);

/* fx_executor_submit_timed() for a task with FX_FOLLOWS. A timer thread's is admitted as due. */
int fx__executor_follow(fx_executor *executor, const fx_task *task, int64_t timeout,
                        fx_future **handle);

/* Admits a queue's turn, as ops->admit_due does. */
int fx__executor_admit_turn(fx_executor *executor, fx_job turn);

/* Whether the caller may hand this job over although the executor has been shut down. */
bool fx__executor_lets_follow(fx_executor *executor, fx_job job);

/* ---- Lifecycle (lifecycle.c) */

/* Keeps the workers after shutdown, for one that may yet add a job. False if it is too late. */
bool fx__executor_keep_open(fx_executor *executor);
void fx__executor_let_close(fx_executor *executor);

/* Puts off termination, as each thread does. False if it is too late. */
bool fx__executor_keep_alive(fx_executor *executor);
void fx__executor_let_end(fx_executor *executor);

/* Follows anything that may have left the executor idle, with no lock held. If it is keeping its
 * queues open for its tasks, and has none left, they may now end. */
void fx__executor_review_queues(fx_executor *executor);

/* fx__executor_review_queues(), but any fx_handover that the caller is in ends first. */
void fx__executor_review_in_handover(fx_executor *executor);

/* What a review does once the executor is idle. It may run their last hooks. */
void fx__executor_let_queues_end(fx_executor *executor);

/* Waits until no shutdown-now is emptying the queue. */
void fx__executor_await_drain(fx_executor *executor);

/* fx_executor_destroy(), for a caller that is not inside it. The memory stays until
 * fx__owner_release(). Only a queue can fail, with -EDEADLK. */
int fx__executor_end(fx_executor *executor);

#endif
