/* How a job gets into a queue, and how its credit comes back. */
#include "core/base/sanitizers.h"
#include "core/executor/queue/queue.h"
#include "core/executor/room.h"
#include "core/executor/shift.h"

#include <errno.h>

enum {
    FEWEST_SWEPT = 64,
    LONG_QUEUE = 64,
    PREFETCH_DISTANCE = 8
};

/* Dead jobs must not pile up behind a long one. A sweep is paid for by their number. */
static void sweep_if_worthwhile(fx_queue *queue) {
    fx__lock(&queue->lock);
    uint64_t gone = atomic_load(&queue->freed) + atomic_load(&queue->executor.cancelled);
    int64_t listed = fx__queue_waiting(queue) + atomic_load(&queue->executor.due);
    if (2 * (int64_t)(gone - queue->swept_at) >= listed) {
        queue->swept_at = gone;
        fx__queue_sweep(queue);
    }
    fx__unlock(&queue->lock);
}

void fx__queue_free_credit(fx_queue *queue) {
    uint64_t freed = atomic_fetch_add(&queue->freed, 1) + 1;
    fx__queue_wake_for_room(queue);
    if (freed % FEWEST_SWEPT == 0)
        sweep_if_worthwhile(queue);
}

void fx__queue_cancelled(fx_executor *executor, bool had_credit) {
    if (had_credit)
        fx__queue_free_credit((fx_queue *)executor);
    else
        sweep_if_worthwhile((fx_queue *)executor);
}

void fx__queue_drop(fx_queue *queue, fx_job job, int error, fx_unstarted_fn each, void *context) {
    if (queue->hands_off && fx__job_has_credit(job))
        fx__queue_free_credit(queue);
    else
        fx__queue_wake_for_room(queue);
    fx__executor_drop(&queue->executor, job, error, each, context);
}

FX_SHARED_THREAD_LOCAL const fx_item *fx__recent_items[PREFETCH_DISTANCE];

static fx_item *new_item(fx_queue *queue, fx_job job) {
    static _Thread_local unsigned made;
    fx_item *item = fx__small_block_new();
    if (!item)
        return NULL;
    /* Blocks come back last first, so this is soon to be ours again. */
    fx__prefetch_write(item->earlier);
    const fx_item **slot = &fx__recent_items[made++ % PREFETCH_DISTANCE];
    item->earlier = *slot;
    *slot = item;
    item->job = job;
    item->queued_at = fx__unlikely(queue->executor.settings.sampling) ? fx_now() : 0;
    return item;
}

/* ---- Posting. Jobs may pile up behind a submitter that has the duty, and nothing above shows them
 * until it has admitted the turn. So meanwhile it keeps those executors from looking idle. */

fx_executor *fx__queue_announce_turn(fx_executor *above) {
    fx_future_owner *inside = fx__current ? fx__current->record.identity.pool : NULL;
    for (; above && !fx__is_within(inside, above); above = above->parent) {
        if (above->sched) {
            fx__sched_settle(above->sched, -1);
        } else {
            fx__owner_retain(&above->owner); /* it may be destroyed as soon as the job has run */
            atomic_fetch_add(&((fx_queue *)above)->announced, 1);
        }
    }
    return above;
}

void fx__queue_retract_turn(fx_executor *above, const fx_executor *end) {
    for (fx_executor *next; above != end; above = next) {
        next = above->parent;
        if (above->sched) {
            fx__sched_settle(above->sched, 1);
            fx__executor_review_in_handover(above);
        } else {
            atomic_fetch_sub(&((fx_queue *)above)->announced, 1);
            if (fx__has_waiters(&above->changed))
                fx__wake_all(&above->changed);
            fx__executor_review_in_handover(above);
            fx__owner_release(&above->owner);
        }
    }
}

static int post(fx_queue *queue, fx_item *item, fx_job job) {
    fx_executor *parent = queue->executor.parent;
    int error = 0;
    for (bool has_duty = false; !has_duty && !fx__queue_post(queue, item, false);) {
        const fx_executor *end = fx__queue_announce_turn(parent);
        has_duty = fx__queue_post(queue, item, true);
        if (has_duty)
            error = fx__queue_ask_turn(queue, job);
        fx__queue_retract_turn(parent, end);
    }
    return error;
}

int fx__queue_admit_due(fx_executor *executor, fx_job job) {
    fx_queue *queue = (fx_queue *)executor;
    fx_item *item = new_item(queue, job);
    if (!item)
        return -ENOMEM;
    fx__executor_note_due(executor, job);
    if (!queue->is_express)
        return post(queue, item, job);
    fx__executor_keep_alive(executor); /* else it might end as soon as the job is in */
    int error = post(queue, item, job);
    fx__queue_hurry(queue);
    fx__executor_let_end(executor);
    return error;
}

static int try_post(fx_queue *queue, fx_job job, bool even_if_closed) {
    /* First, so that nothing can fail between the credit and the post. */
    fx_item *item = new_item(queue, job);
    if (!item)
        return -ENOMEM;
    int result = fx__queue_take_credit(queue, even_if_closed);
    if (fx__likely(result == 0))
        return post(queue, item, job);
    fx__small_block_free(item);
    return result;
}

static int try_admit(fx_executor *executor, fx_job job) {
    int result = try_post((fx_queue *)executor, job, false);
    if (fx__likely(result != -ESHUTDOWN) || !fx__executor_lets_follow(executor, job))
        return result;
    /* Its own task keeps it from ending. One from above must find it still open. */
    if (fx__is_within(fx__current->record.identity.pool, executor))
        return try_post((fx_queue *)executor, job, true);
    if (!fx__executor_keep_open(executor))
        return -ESHUTDOWN;
    result = try_post((fx_queue *)executor, job, true);
    fx__executor_let_close(executor);
    return result;
}

/* ---- A full queue */

static int64_t count_makers(fx_executor *executor) {
    return ((fx_queue *)executor)->concurrency;
}

static bool drop_oldest(fx_executor *executor) {
    fx_queue *queue = (fx_queue *)executor;
    fx_item item;
    fx__lock(&queue->lock);
    bool found = fx__queue_take(queue, true, &item);
    fx__unlock(&queue->lock);
    if (found) {
        atomic_fetch_add(&executor->discarded, 1);
        fx__queue_drop(queue, item.job, 0, NULL, NULL);
    }
    return found;
}

int fx__queue_admit(fx_executor *executor, fx_job job, int64_t timeout) {
    int result = try_admit(executor, job);
    if (fx__likely(result == 0))
        return 0;
    fx_queue *queue = (fx_queue *)executor;
    fx_room room = {.try_admit = try_admit,
                    .count_makers = count_makers,
                    .blocked_lock = &queue->blocked_lock,
                    .blocked = &queue->blocked,
                    .waiters = &queue->room,
                    .is_long = queue->capacity >= LONG_QUEUE,
                    .drop_oldest = queue->hands_off ? NULL : drop_oldest};
    return fx__reject(executor, &room, job, timeout, result);
}
