/* What every kind of executor shares: the run queue, the lifecycle, hooks and counters. */
#ifndef FX_EXECUTOR_EXECUTOR_H
#define FX_EXECUTOR_EXECUTOR_H

#include "core/base/thread.h"
#include "core/executor/sampler.h"
#include "core/sched/runq.h"

/* The settings that fx_executor_config and its like have in common, under the same names. */
typedef struct {
    const char *name, *pinning;
    bool block_signals, sampling, delayed_after_shutdown, periodic_after_shutdown;
    fx_failure_fn on_failure;
    fx_thread_hook on_thread_start, on_thread_exit;
    fx_before_hook before_task;
    fx_after_hook after_task;
    fx_terminate_hook on_terminate;
    void *context;

    size_t stack_size;
    unsigned threads;    /* to plan the placement for */
    unsigned most_seats; /* workers there can ever be at once */
    uint64_t capacity;
    /* A job keeps its place until it ends, not just until it starts. The bound is then on the tasks
     * alive (fibers), or follows the idle workers, who each add a place (a hand-off). */
    bool places_last;
} fx_settings;

#define FX_SETTINGS_OF(c)                                                                          \
    .name = (c).name, .pinning = (c).pinning, .block_signals = (c).block_signals,                  \
    .sampling = (c).sampling, .delayed_after_shutdown = (c).delayed_after_shutdown,                \
    .periodic_after_shutdown = (c).periodic_after_shutdown, .on_failure = (c).on_failure,          \
    .on_thread_start = (c).on_thread_start, .on_thread_exit = (c).on_thread_exit,                  \
    .before_task = (c).before_task, .after_task = (c).after_task,                                  \
    .on_terminate = (c).on_terminate, .context = (c).context

/* A timeout that stands for the executor's own way of rejecting. */
#define FX_BY_POLICY INT64_C(-1)

typedef struct {
    /* Admits a job that fx__runq_try_push() did not. On an error the job is still the caller's. */
    int (*admit)(fx_executor *, fx_job, int64_t timeout);
    /* fx__executor_push_due(), with a thread to run it. */
    int (*admit_due)(fx_executor *, fx_job);
    /* Joins the threads of a terminated executor. */
    void (*join)(fx_executor *);
    /* Corrects and completes the common figures. */
    void (*stats)(fx_executor *, fx_executor_stats *);
    /* Optional. Frees what the kind has added; its workers and the executor are freed after. */
    void (*free)(fx_executor *);
    /* Threads: shutdown-now takes back the waiting tasks, and a worker may run one in a get. */
    bool lends_tasks;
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

/* The start of a block from fx__alloc_lines(). */
struct fx_executor {
    fx_future_owner owner; /* its references keep all of this memory, the queue's too */
    const fx_executor_ops *ops;
    unsigned generation;
    fx_settings settings;
    fx_launcher *launcher;
    _Atomic(int) state;
    atomic_bool winding_down; /* no job will be added: workers leave when none is left */
    _Atomic(fx_attachment *) timers;

    fx_runq queue;

    /* Orders changes of state against adding a worker or attaching timers. */
    alignas(FX_CACHE_LINE) fx_lock lock;
    _Atomic(size_t) sources; /* that may add jobs: 1 until shutdown, and fx__executor_keep_open() */
    _Atomic(size_t) holds;   /* on termination: 1 for the sources, each thread, each drainer */
    _Atomic(size_t) drainers; /* calls of shutdown-now that are emptying the queue */
    fx_wait_queue changed;    /* woken when a drain ends, and at termination */

    alignas(FX_CACHE_LINE) _Atomic(uint64_t) rejected;
    _Atomic(uint64_t) discarded, caller_runs;
    _Atomic(uint64_t) cancelled; /* before they started */

    fx_sampler sampler;
};

/* Sets up a zeroed executor. If this fails, fx__owner_release() still frees it. */
int fx__executor_init(fx_executor *executor, const fx_executor_ops *ops,
                      const fx_settings *settings);

/* NULL unless the owner is an executor. */
fx_executor *fx__executor_of(fx_future_owner *owner);

/* Refuses NULL, and an executor inherited through fork(). */
int fx__executor_check(const fx_executor *executor);

/* ---- Handing over (submit.c) */

/* Admits a future made with FX_ENTRY | FX_PLACED, which nobody may cancel until this returns. On an
 * error it is untouched. */
int fx__executor_offer(fx_executor *executor, fx_future *future, int64_t timeout);

/* fx__runq_push(), taking a sample now and then. */
int fx__executor_push(fx_executor *executor, fx_job job, uint64_t ignore);

/* For ops->admit_due: queues an FX_JOB_UNPLACED past the bound and past shutdown. The caller keeps
 * the executor open. Returns 0, -ENOMEM, or FX_PUSH_GATED unless that is in `ignore`. */
int fx__executor_push_due(fx_executor *executor, fx_job job, uint64_t ignore);

/* Ends a job that was taken from the queue and will not run, and settles it. With an error it
 * fails; with 0 it is shown to `each`, if given, and cancelled. False if it was already dead. */
bool fx__executor_drop(fx_executor *executor, fx_job job, int error, fx_unstarted_fn each,
                       void *context);

/* ---- Lifecycle (lifecycle.c) */

/* Keeps the workers after shutdown, for one that may yet add a job. False if it is too late. */
bool fx__executor_keep_open(fx_executor *executor);
void fx__executor_let_close(fx_executor *executor);

/* Puts off termination, as each thread does. False if it is too late. */
bool fx__executor_hold(fx_executor *executor);
void fx__executor_let_end(fx_executor *executor);

/* Waits until no shutdown-now is emptying the queue. */
void fx__executor_await_drain(fx_executor *executor);

#endif
