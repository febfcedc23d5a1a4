/* A waiter that does a queue's work itself. It runs as little as it can, because any task that it
 * does not need might wait for it. */
#include "core/executor/queue/queue.h"
#include "core/executor/shift.h"

/* The task runs in its waiter's place. Its item stays in the list, dead. */
void fx__queue_lend(fx_executor *executor, fx_future *future) {
    fx_queue *queue = (fx_queue *)executor;
    uint64_t word = fx__future_claim(future, 0);
    if (!word)
        return;
    fx_item item = {.job = {(word & FX_CREDITED) ? FX_JOB_FUTURE : FX_JOB_DUE, future}};
    if ((word & FX_CREDITED) && !queue->hands_off)
        fx__queue_free_credit(queue);
    fx_shift shift;
    fx__shift_begin(&shift, executor, &queue->stop);
    fx__queue_run_task(queue, &item, 0);
    fx__shift_end(&shift);
}

/* Counts the caller as one of its jobs in progress, if the cap allows. */
static bool enter(fx_queue *queue) {
    fx__lock(&queue->lock);
    bool has_room = !queue->ended && !fx__queue_is_at_limit(queue);
    if (has_room)
        fx__count(&queue->running);
    fx__unlock(&queue->lock);
    return has_room;
}

static void step_out(fx_queue *queue) {
    fx__lock(&queue->lock);
    fx__uncount(&queue->running);
    fx__queue_unlock(queue);
}

/* Enters each queue from below `above` down to `target`, passing what waits in those between. */
static bool help_below(const fx_executor *above, fx_executor *target, fx_future *task) {
    fx_executor *next = target;
    while (next->parent != above)
        next = next->parent;
    if (next == target && (!task || target->is_serial))
        return fx__queue_run_oldest((fx_queue *)target);
    if (!enter((fx_queue *)next))
        return false;
    bool any = true;
    if (next == target)
        fx__queue_lend(target, task);
    else
        any = help_below(next, target, task);
    step_out((fx_queue *)next);
    return any;
}

bool fx__queue_help(fx_executor *target, fx_executor *host, fx_future *task) {
    /* A worker may also wait outside any job: in a thread hook, or in a fork that it has stolen. */
    const fx_executor *end = fx__queue_announce_turn(host);
    bool any = help_below(host, target, task);
    fx__queue_retract_turn(host, end);
    return any;
}
