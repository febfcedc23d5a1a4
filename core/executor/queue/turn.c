/* A queue's turns: asking its parent for one, taking it, and giving way. */
#include "core/executor/queue/queue.h"

#include "core/base/clock.h"
#include "core/base/fp_mode.h"
#include "core/base/unwind.h"
#include "core/executor/shift.h"

enum {
    SLICE = 50000,       /* nanoseconds, after which a turn starts no further task */
    TASKS_PER_CLOCK = 8, /* once the first few have proved short */
    LOW_SHARE = 8,       /* a low queue uses one turn in this many */
};

static int push_turn(fx_queue *queue) {
    return fx__executor_admit_turn(queue->executor.parent, (fx_job){FX_JOB_TURN, queue});
}

/* ---- High queues. They are children of one express queue, whose turns jump its parent's queue. */

static atomic_bool *urgency_of(fx_executor *executor) {
    return executor->sched ? &executor->sched->urgent : &((fx_queue *)executor)->urgent;
}

void fx__queue_hurry(fx_queue *express) {
    atomic_bool *urgent = urgency_of(express->executor.parent);
    if (!atomic_load(urgent))
        atomic_store(urgent, true);
}

static bool must_give_way(fx_queue *queue) {
    for (fx_executor *above = queue->executor.parent; above; above = above->parent)
        if (atomic_load(urgency_of(above)))
            return true;
    return false;
}

/* Under the lock. As fx__worker_take_urgent(), for a queue that has high queues of its own. */
static bool take_urgent(fx_queue *queue, fx_item *item) {
    if (fx__likely(!atomic_load(&queue->urgent)) || ++queue->urgent_streak > FX_URGENT_STREAK) {
        queue->urgent_streak = 0;
        return false;
    }
    atomic_store(&queue->urgent, false);
    *item = (fx_item){.job = {FX_JOB_URGENT, queue->executor.express}};
    return true;
}

/* ---- Leaving the lock */

/* Under the lock. Whether the queue is to end now. If a turn is still to come, with nothing left to
 * do, that keeps the queue's memory and its parent. */
static bool decide_end(fx_queue *queue) {
    if (!queue->winding_down || queue->ended)
        return false;
    if (atomic_load(&queue->posted) & FX_ON_DUTY) {
        fx__owner_retain(&queue->executor.owner);
        fx__executor_keep_open(queue->executor.parent);
    }
    return queue->ended = true;
}

/* Returns whether the caller now has the duty. If not, the queue may be gone. */
static bool leave(fx_queue *queue) {
    fx_executor *executor = &queue->executor;
    bool came_late = queue->ended && queue->holds_duty;
    bool has_duty = fx__queue_pass_duty(queue);
    bool is_awaited = queue->winding_down || fx__has_waiters(&executor->changed);
    bool idle = is_awaited && fx__queue_is_idle(queue);
    bool ends = idle && decide_end(queue);
    /* Under the lock, which is all that keeps the queue. */
    if (idle && fx__has_waiters(&executor->changed))
        fx__wake_all(&executor->changed);
    bool reviews = fx__unlikely(atomic_load(&executor->keeps_queues_open));
    if (reviews)
        fx__owner_retain(&executor->owner);
    fx__unlock(&queue->lock);
    if (reviews) {
        fx__executor_review_queues(executor);
        fx__owner_release(&executor->owner);
    }
    if (ends)
        fx__executor_let_end(executor);
    if (came_late) {
        fx__executor_let_close(executor->parent);
        fx__owner_release(&executor->owner);
    }
    return has_duty;
}

void fx__queue_unlock(fx_queue *queue) {
    if (leave(queue))
        fx__queue_ask_turn(queue, FX_NO_JOB);
}

/* ---- When no turn can be had */

/* Fails the oldest job, unless it is `*own`: then that is cleared. Returns as leave() does. */
static bool fail_oldest(fx_queue *queue, int error, fx_job *own) {
    fx__lock(&queue->lock);
    queue->holds_duty = true;
    if (own->code != FX_JOB_NONE && fx__queue_take_back(queue)) {
        *own = FX_NO_JOB;
        return leave(queue);
    }
    fx_item item;
    if (!fx__queue_is_at_limit(queue) && fx__queue_take(queue, false, &item)) {
        fx__count(&queue->running);
        fx__unlock(&queue->lock);
        if (!fx__job_is_turn(item.job))
            atomic_fetch_add(&queue->executor.rejected, 1);
        fx__queue_drop(queue, item.job, error, NULL, NULL);
        fx__lock(&queue->lock);
        fx__uncount(&queue->running);
    }
    return leave(queue);
}

int fx__queue_ask_turn(fx_queue *queue, fx_job own) {
    int error = push_turn(queue);
    if (fx__likely(!error))
        return 0;
    fx_job kept = own;
    while (fail_oldest(queue, error, &kept) && push_turn(queue) != 0)
        continue;
    return kept.code != own.code ? error : 0;
}

void fx__queue_drain(fx_executor *executor, fx_unstarted_fn each, void *context) {
    fx_queue *queue = (fx_queue *)executor;
    fx__lock(&queue->lock);
    for (fx_item item; fx__queue_take(queue, false, &item); fx__lock(&queue->lock)) {
        fx__unlock(&queue->lock);
        if (!fx__job_is_turn(item.job))
            atomic_fetch_add(&executor->cancelled, 1);
        fx__queue_drop(queue, item.job, 0, each, context);
    }
    fx__queue_unlock(queue);
}

void fx__queue_drop_turn(fx_executor *executor, int error, fx_unstarted_fn each, void *context) {
    fx_queue *queue = (fx_queue *)executor;
    if (error) {
        if (fail_oldest(queue, error, &FX_NO_JOB))
            fx__queue_ask_turn(queue, FX_NO_JOB);
        return;
    }
    /* By shutdown-now, which has drained the queue of all but what was then being admitted. */
    bool alive = fx__executor_keep_alive(executor);
    if (alive)
        fx__queue_drain(executor, each, context);
    fx__lock(&queue->lock);
    queue->holds_duty = true;
    fx__queue_unlock(queue);
    if (alive)
        fx__executor_let_end(executor);
}

/* ---- Taking a turn */

typedef struct {
    int64_t ends; /* 0 if the turn is for one job */
    unsigned jobs, check_at;
} slice;

static bool goes_on(fx_queue *queue, slice *s) {
    if (!s->ends || must_give_way(queue))
        return false;
    if (++s->jobs < s->check_at)
        return true;
    s->check_at = MIN(2 * s->jobs, s->jobs + TASKS_PER_CLOCK);
    return !fx__expired(s->ends);
}

/* Under the lock. The weight of the next task's sample, or 0. */
static uint64_t sample_due(fx_queue *queue) {
    uint64_t number = fx__counted(&queue->completed) + fx__counted(&queue->running) - 1;
    return fx__sample_due(&queue->samples->plan, fx__current->worker->sched, number, 0);
}

static bool take_turn(fx_queue *queue, bool has_duty, bool one_task);

/* Under the lock, which it drops meanwhile. */
static void run_taken(fx_queue *queue, const fx_item *item, bool one_task) {
    fx__count(&queue->running);
    bool is_turn = fx__job_is_turn(item->job);
    uint64_t weight = fx__unlikely(queue->samples) && !is_turn ? sample_due(queue) : 0;
    if (fx__unlikely(queue->is_express) && fx__queue_has_items(queue))
        fx__queue_hurry(queue);
    /* Below the cap, what is left needs a turn of its own. */
    bool has_duty = queue->concurrency > 1 && fx__queue_pass_duty(queue);
    fx__unlock(&queue->lock);
    fx__queue_wake_for_room(queue);
    has_duty = has_duty && push_turn(queue) != 0;
    if (is_turn)
        take_turn(item->job.data, item->job.code == FX_JOB_TURN, one_task);
    else
        fx__queue_run_task(queue, item, weight);
    fx__lock(&queue->lock);
    queue->holds_duty |= has_duty;
    fx__uncount(&queue->running);
}

/* Under the lock. */
static bool take_next(fx_queue *queue, fx_item *item) {
    return !fx__queue_is_at_limit(queue) &&
           (take_urgent(queue, item) || fx__queue_take(queue, false, item));
}

static bool is_stopping(fx_queue *queue) {
    return fx__unlikely(atomic_load(&queue->executor.drainers) > 0);
}

/* Returns whether any job ran. `*has_duty` says whether the caller has that, before and after. */
static bool run_jobs(fx_queue *queue, bool *has_duty, bool one_task) {
    /* Shutdown-now has first call on the waiting tasks. */
    if (*has_duty && is_stopping(queue))
        fx__executor_await_drain(&queue->executor);
    fx__lock(&queue->lock);
    queue->holds_duty |= *has_duty;
    fx_item item;
    bool any = !queue->ended && take_next(queue, &item);
    if (any) {
        slice s = {.ends = queue->oldest && !one_task ? fx__deadline(SLICE) : 0};
        fx_shift shift;
        fx__shift_begin(&shift, &queue->executor, &queue->stop);
        /* On a fiber, each task starts in its carrier's mode. */
        bool resets_fp = queue->executor.ops->runs_fibers;
        fx_fp_mode fp_mode = resets_fp ? fx__fp_mode() : 0;
        do {
            run_taken(queue, &item, one_task);
            if (resets_fp)
                fx__use_fp_mode(fx__fp_mode(), fp_mode);
        } while (!is_stopping(queue) && goes_on(queue, &s) && take_next(queue, &item));
        fx__shift_end(&shift);
    }
    *has_duty = leave(queue);
    return any;
}

/* A pass uses up a turn of each queue above, so low queues that nest would multiply its cost. It is
 * skipped where the parent is a queue in which nothing else waits. */
static bool may_have_rivals(fx_queue *queue) {
    if (!queue->executor.parent->parent)
        return true;
    fx_queue *parent = (fx_queue *)queue->executor.parent;
    fx__lock(&parent->lock);
    bool any = fx__queue_has_items(parent);
    fx__unlock(&parent->lock);
    return any;
}

static bool lets_turn_pass(fx_queue *queue) {
    return queue->priority == FX_PRIORITY_LOW && may_have_rivals(queue) &&
           ++queue->passes % LOW_SHARE != 0;
}

static bool take_turn(fx_queue *queue, bool has_duty, bool one_task) {
    FX_NO_UNWIND();
    bool passes = has_duty && lets_turn_pass(queue);
    bool any = !passes && run_jobs(queue, &has_duty, one_task);
    /* If there is no memory to go to the back with, it carries on. */
    while (has_duty && push_turn(queue) != 0)
        run_jobs(queue, &has_duty, one_task);
    return any;
}

void fx__queue_take_turn(fx_executor *executor, bool has_duty) {
    take_turn((fx_queue *)executor, has_duty, false);
}

/* A task beyond the one that the waiter needs might itself wait for the waiter. */
bool fx__queue_run_oldest(fx_queue *queue) {
    return take_turn(queue, false, true);
}
