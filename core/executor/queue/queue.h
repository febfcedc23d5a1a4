/* A queue keeps its jobs in a list of its own, and asks its parent for a turn in which to run some.
 *
 * While any job waits, exactly one party has the duty of getting it run: a thread that is about to
 * ask for a turn, the turn itself while it waits in the parent, or the queue's running turns.
 * docs/internals/queues.md has the protocol. */
#ifndef FX_QUEUE_QUEUE_H
#define FX_QUEUE_QUEUE_H

#include "core/executor/executor.h"
#include "core/executor/sampler.h"

#include <fastexec/queue.h>

/* A waiting job. */
typedef struct fx_item {
    struct fx_item *next;
    /* One that its submitter made a little earlier, and that may be gone. A list can be followed
     * only one cache miss at a time, so this is what to prefetch. */
    const struct fx_item *earlier;
    fx_job job;
    int64_t queued_at; /* only if the queue takes samples */
    bool brought_duty; /* to its submitter */
} fx_item;

#define FX_QUEUE_CLOSED (UINT64_C(1) << 63)

enum {
    FX_ON_DUTY = 1 /* beside the pointer in `posted`: somebody has the duty */
};

typedef struct {
    fx_sampler sampler;
    fx_sample_plan plan; /* under the queue's lock */
} fx_queue_samples;

/* It is not aligned, since that would double the cost of making one. The order of its fields keeps
 * what submitters write off the lines that turns use for each task. */
typedef struct {
    fx_executor executor;

    _Atomic(uint64_t) accepted; /* jobs that have had a credit, and FX_QUEUE_CLOSED */
    _Atomic(uint64_t) allowed;  /* a value of that which was once the bound */
    _Atomic(uintptr_t) posted;  /* a stack of items, newest first, and FX_ON_DUTY */

    int64_t capacity;
    uint64_t collected;       /* under the lock: accepted jobs that have left `posted` */
    _Atomic(uint64_t) freed;  /* credits, other than by `started` */
    _Atomic(uint64_t) failed; /* tasks */
    fx_lock blocked_lock;
    int blocked; /* its own tasks that wait, with no timeout, for room in it */

    fx_signal stop;
    fx_wait_queue room; /* woken for each credit freed */
    fx_queue_samples *samples;
    _Atomic(int) announced; /* turns of the queues below that are not among its jobs */
    int concurrency;
    uint8_t priority, depth;
    bool hands_off; /* its capacity is 0, so a job keeps its credit until it ends */
    bool is_express;
    uint8_t passes;     /* turns that a low queue has had; whoever has the duty writes it */
    atomic_bool urgent; /* as in fx_sched */
    uint8_t urgent_streak;

    fx_lock lock; /* for the rest, and the field above */
    bool holds_duty, winding_down, ended;
    fx_item *oldest;           /* all older than those in `posted` */
    fx_counter running;        /* jobs in progress */
    _Atomic(uint64_t) started; /* jobs that have had a credit, and were taken alive */
    uint64_t swept_at;         /* `freed` + the cancels, when dead items were last dropped */
    _Atomic(uint64_t) completed;
} fx_queue;

/* Tasks that hold a credit and have not started. Exact at rest. */
static inline int64_t fx__queue_waiting(fx_queue *queue) {
    uint64_t gone = atomic_load(&queue->freed) + atomic_load(&queue->started);
    return queue->hands_off ? 0
                            : (int64_t)((atomic_load(&queue->accepted) & ~FX_QUEUE_CLOSED) - gone);
}

/* Follows the freeing of a credit. */
static inline void fx__queue_wake_for_room(fx_queue *queue) {
    if (fx__unlikely(fx__has_waiters(&queue->room)))
        fx__wake_one(&queue->room);
}

/* ---- The list (items.c) */

/* Takes a credit. Returns 0, FX_PUSH_FULL or -ESHUTDOWN. */
int fx__queue_take_credit(fx_queue *queue, bool even_if_closed);

/* Adds the item and takes the duty; or, without `with_duty`, adds it while another has that, after
 * which the queue may be gone. False, with nothing done, if the duty stands the other way. */
bool fx__queue_post(fx_queue *queue, fx_item *item, bool with_duty);

/* The rest are called under the lock. */

/* Claims the oldest live job, or the oldest that has a credit, and copies its item. */
bool fx__queue_take(fx_queue *queue, bool only_credited, fx_item *taken);

/* For the submitter that has the duty. Takes out its item, unless a helper has, and leaves the job
 * as it was before it came. */
bool fx__queue_take_back(fx_queue *queue);

/* Drops the items of cancelled tasks. */
void fx__queue_sweep(fx_queue *queue);

static inline bool fx__queue_has_items(fx_queue *queue) {
    return queue->oldest || atomic_load(&queue->posted) > FX_ON_DUTY;
}

static inline bool fx__queue_is_at_limit(fx_queue *queue) {
    return fx__counted(&queue->running) >= (uint64_t)queue->concurrency;
}

/* Whether no job is running, waiting, or about to be posted. */
bool fx__queue_is_idle(fx_queue *queue);

/* Returns whether the caller now has the duty, having taken it from the running turns. */
bool fx__queue_pass_duty(fx_queue *queue);

/* ---- Admission (admit.c), for fx_executor_ops */

int fx__queue_admit(fx_executor *executor, fx_job job, int64_t timeout);
int fx__queue_admit_due(fx_executor *executor, fx_job job);
void fx__queue_cancelled(fx_executor *executor, bool had_credit);

void fx__queue_free_credit(fx_queue *queue);

/* Counts a turn that is not among their jobs as unfinished work in `above` and each executor above
 * that. Returns the first that needs no telling, since it is running the caller; or NULL. */
fx_executor *fx__queue_announce_turn(fx_executor *above);

/* Undoes that, given what it returned. */
void fx__queue_retract_turn(fx_executor *above, const fx_executor *end);

/* Ends a job that was taken, and will not run; as fx__executor_drop(). */
void fx__queue_drop(fx_queue *queue, fx_job job, int error, fx_unstarted_fn each, void *context);

/* ---- Turns (turn.c) */

/* For a caller that has the duty. If no turn can be had, the waiting jobs fail with the cause. But
 * `own` is given back as it came, and the cause returned. */
int fx__queue_ask_turn(fx_queue *queue, fx_job own);

/* Drops the lock, and does what follows from the changes made under it. The queue may end. */
void fx__queue_unlock(fx_queue *queue);

/* An extra turn, for one task at most. Returns whether a job ran. */
bool fx__queue_run_oldest(fx_queue *queue);

/* Has the parent give an express queue a turn at once. */
void fx__queue_hurry(fx_queue *express);

/* For fx_executor_ops. */
void fx__queue_take_turn(fx_executor *executor, bool has_duty);
void fx__queue_drop_turn(fx_executor *executor, int error, fx_unstarted_fn each, void *context);
void fx__queue_drain(fx_executor *executor, fx_unstarted_fn each, void *context);

/* ---- Running a task (run.c) */

/* Runs a claimed task as the queue's. `weight` is that of its sample, or 0. */
void fx__queue_run_task(fx_queue *queue, const fx_item *item, uint64_t weight);

/* ---- Helping (help.c), for fx_executor_ops */

void fx__queue_lend(fx_executor *executor, fx_future *future);
bool fx__queue_help(fx_executor *target, fx_executor *host, fx_future *task);

#endif
