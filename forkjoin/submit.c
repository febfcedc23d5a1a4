#include "forkjoin/submit.h"

#include "core/base/error.h"
#include "core/base/memory.h"
#include "forkjoin/place.h"

#include <stdlib.h>

enum {
    FIRST_SLOTS = 256
};

static void call_body(fx_frame *cursor, void *future) {
    (void)cursor;
    fx__future_ran(future, fx__future_call(future));
}

/* Runs the task, unless it is cancelled or taken, outside any group that the thread is in. */
static void claim_and_run(fx_submissions *queue, fx_forkjoin *pool, fx_future *future,
                          uint64_t flags) {
    uint64_t word = fx__future_claim(future, flags);
    if (!word)
        return;
    if (word & FX_PLACED)
        atomic_fetch_add(&queue->released, 1);
    fx_place place;
    fx__place_enter(&place, pool);
    place.group = NULL;
    fx__place_run(&place, call_body, future);
    fx__place_leave(&place);
}

static void retire_entry(fx_submissions *queue) {
    if (atomic_fetch_sub(&queue->entries, 1) == 1 && fx__has_waiters(&queue->drained))
        fx__wake_all(&queue->drained);
}

static void on_cancelled(fx_future_owner *owner, bool had_place) {
    if (had_place)
        atomic_fetch_add(&((fx_submissions *)owner)->released, 1);
}

static void try_run(fx_future_owner *owner, fx_future *future) {
    fx_submissions *queue = (fx_submissions *)owner;
    claim_and_run(queue, queue->pool, future, 0);
}

static void free_queue(fx_future_owner *owner) {
    fx__inbox_destroy(&((fx_submissions *)owner)->inbox);
    free(owner);
}

static uint64_t released(void *queue) {
    return atomic_load(&((fx_submissions *)queue)->released);
}

static bool is_dead(void *queue, fx_job job) {
    (void)queue;
    return fx__future_is_spent(job.data);
}

static void bury(void *queue, fx_job job) {
    fx__future_claim(job.data, FX_ENTRY);
    retire_entry(queue);
}

fx_submissions *fx__submissions_create(fx_forkjoin *pool, const fx_forkjoin_config *settings) {
    static const fx_owner_ops owner_ops = {on_cancelled, try_run, free_queue};
    static const fx_inbox_ops inbox_ops = {released, is_dead, bury};
    fx_submissions *queue = fx__alloc_lines(sizeof *queue);
    if (!queue)
        return NULL;
    queue->pool = pool;
    if (fx__owner_init(&queue->owner, &owner_ops, settings->name ? settings->name : "forkjoin",
                       settings->on_failure, settings->context) == 0 &&
        fx__inbox_init(&queue->inbox, FX_FORKJOIN_QUEUE, FIRST_SLOTS, &inbox_ops, queue) == 0)
        return queue;
    fx__owner_release(&queue->owner);
    return NULL;
}

bool fx__submissions_pending(fx_submissions *queue) {
    return queue && fx__inbox_depth(&queue->inbox) > 0;
}

fx_future *fx__submissions_take(fx_submissions *queue) {
    fx_job job;
    uint64_t ticket;
    bool took = queue && fx__inbox_ready(&queue->inbox, 0) &&
                fx__inbox_claim(&queue->inbox, &job, 1, &ticket) == 1;
    return took ? job.data : NULL;
}

void fx__submission_run(fx_submissions *queue, fx_future *future) {
    claim_and_run(queue, queue->pool, future, FX_ENTRY);
    retire_entry(queue);
}

void fx__submissions_tidy(fx_submissions *queue) {
    if (fx__submissions_pending(queue))
        fx__inbox_skip(&queue->inbox, fx__inbox_head(&queue->inbox));
    else if (queue)
        fx__inbox_trim(&queue->inbox);
}

static bool is_drained(void *queue) {
    return atomic_load(&((fx_submissions *)queue)->entries) == 0;
}

void fx__submissions_drain(fx_submissions *queue) {
    if (queue)
        fx__wait(&(fx_wait){
            .ready = is_drained, .arg = queue, .queue = &queue->drained, .deadline = FX_FOREVER});
}

static int enqueue(fx_forkjoin *pool, fx_future *future) {
    fx_submissions *queue = pool->submissions;
    atomic_fetch_add(&queue->entries, 1);
    fx_job job = {0, future};
    int error = fx__inbox_try_push(&queue->inbox, job) ? 0 : fx__inbox_push(&queue->inbox, job, 0);
    if (error) {
        retire_entry(queue);
        future->kind->free(future);
        return error == FX_PUSH_FULL ? -EAGAIN : error;
    }
    fx__idle_notify(&pool->idle);
    return 0;
}

int fx_forkjoin_submit_task(fx_forkjoin *pool, const fx_task *task, fx_future **future) {
    int error = fx__check_task(task);
    if (error)
        return error;
    pool = fx__forkjoin_for(pool);
    fx_submissions *queue = fx__thread_owner(pool)->submissions;
    bool queues = !pool->lender && pool->parallelism > 1 && !fx__forkjoin_is_serial(pool);
    uint64_t word = (future ? FX_HOLD : 0) | (queues ? FX_ENTRY | FX_PLACED : 0);
    fx_future *made = fx__future_new(task, queue ? &queue->owner : NULL, word);
    if (!made)
        return -ENOMEM;
    if (queues)
        error = enqueue(pool, made);
    else
        claim_and_run(queue, pool, made, 0);
    if (future && !error)
        *future = made;
    return error;
}

int fx_forkjoin_submit(fx_forkjoin *pool, fx_call_fn fn, void *arg, fx_future **future) {
    return fx_forkjoin_submit_task(pool, &(fx_task){.call = fn, .arg = arg}, future);
}
