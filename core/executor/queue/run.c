/* Running one of a queue's tasks, with its hooks and counts. The pool's worker counts it too. */
#include "core/executor/queue/queue.h"

#include "core/executor/hooks.h"

static int call(fx_queue *queue, fx_job job, uint64_t weight) {
    return fx__call_hooked(&queue->executor, job, weight ? &queue->samples->sampler : NULL, weight);
}

/* Comes before the future ends, so whoever gets its outcome finds the counts up to date. */
static void count_end(fx_queue *queue, fx_job job, bool failed) {
    fx_worker *worker = fx__current->worker;
    fx__count(&worker->completed);
    if (queue->executor.is_serial)
        fx__count(&queue->completed);
    else
        atomic_fetch_add(&queue->completed, 1);
    if (failed) {
        fx__count(&worker->failed);
        atomic_fetch_add(&queue->failed, 1);
    }
    if (fx__unlikely(queue->hands_off) && fx__job_has_credit(job))
        fx__queue_free_credit(queue);
}

static void run_plain(fx_queue *queue, fx_job job, uint64_t weight) {
    int error = call(queue, job, weight);
    count_end(queue, job, error != 0);
    if (error) {
        fx_task task = fx__job_task(job);
        fx__report(&queue->executor.owner, &task, error);
    }
}

static void run_future(fx_queue *queue, fx_job job, uint64_t weight) {
    fx_future *future = job.data;
    fx_beneath beneath;
    fx__body_begin(fx__current, &beneath, future);
    int error = call(queue, job, weight);
    fx__body_end(fx__current, &beneath, future, error);
    bool cancelled = fx__was_cancelled(future);
    if (cancelled)
        atomic_fetch_add(&queue->executor.cancelled, 1);
    count_end(queue, job, fx__is_failure(error, cancelled));
    fx__future_ran(future, error);
}

void fx__queue_run_task(fx_queue *queue, const fx_item *item, uint64_t weight) {
    fx_waiter *self = fx__current;
    if (weight)
        fx__sample_waited(&queue->samples->sampler, weight, item->queued_at);
    fx__count(&self->worker->begun);
    if (fx__job_future(item->job))
        run_future(queue, item->job, weight);
    else
        run_plain(queue, item->job, weight);
    if (fx__record_is_dirty(&self->record))
        fx__record_clean(&self->record);
}
