/* Making a queue, and its part of the executor's interface. */
#include "core/executor/queue/queue.h"

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/executor/children.h"
#include "core/executor/room.h"
#include "core/executor/shift.h"

#include <limits.h>
#include <stdlib.h>

_Static_assert(sizeof(fx_queue) <= 472, "an idle queue, with its name, takes 512 bytes of heap");

static bool is_idle(void *arg) {
    fx_queue *queue = arg;
    fx__lock(&queue->lock);
    /* In this order, because a submitter stops counting only once its turn is in the list. */
    bool idle = atomic_load(&queue->announced) == 0 && fx__queue_is_idle(queue);
    fx__unlock(&queue->lock);
    return idle;
}

static int await_idle(fx_executor *executor, int64_t deadline, bool interruptible) {
    return fx__executor_wait(executor, &(fx_wait){.ready = is_idle,
                                                  .arg = executor,
                                                  .queue = &executor->changed,
                                                  .deadline = deadline,
                                                  .interruptible = interruptible,
                                                  .reason = FX_FOR_IDLENESS,
                                                  .object = executor});
}

static void queue_stats(fx_executor *executor, fx_executor_stats *stats) {
    fx_queue *queue = (fx_queue *)executor;
    stats->core_threads = stats->max_threads = queue->concurrency;
    stats->queue_capacity = queue->capacity;
    stats->active = (int64_t)fx__counted(&queue->running);
    stats->queued = fx__queue_waiting(queue);
    stats->failed = atomic_load(&queue->failed);
    stats->completed = atomic_load(&queue->completed);
    if (queue->samples)
        fx__sampler_read(&queue->samples->sampler, stats);
}

static void close_queue(fx_executor *executor) {
    fx_queue *queue = (fx_queue *)executor;
    atomic_fetch_or(&queue->accepted, FX_QUEUE_CLOSED);
    if (fx__has_waiters(&queue->room))
        fx__wake_all(&queue->room);
}

static void interrupt(fx_executor *executor) {
    fx__raise(&((fx_queue *)executor)->stop);
}

static void wind_down(fx_executor *executor) {
    fx_queue *queue = (fx_queue *)executor;
    fx__lock(&queue->lock);
    queue->winding_down = true;
    fx__queue_sweep(queue); /* so that cancelled tasks need not wait for a turn */
    fx__queue_unlock(queue);
}

static bool is_at_limit(fx_executor *executor) {
    return fx__queue_is_at_limit((fx_queue *)executor);
}

static void free_queue(fx_executor *executor) {
    fx_queue *queue = (fx_queue *)executor;
    free(queue->samples);
    fx_executor *parent = executor->parent;
    if (parent && !queue->is_express)
        fx__owner_release(&(queue->priority == FX_PRIORITY_HIGH ? parent->parent : parent)->owner);
}

#define QUEUE_OPS(on_fibers)                                                                       \
    {                                                                                              \
        .admit = fx__queue_admit, .admit_due = fx__queue_admit_due,                                \
        .cancelled = fx__queue_cancelled, .await_idle = await_idle, .stats = queue_stats,          \
        .take_turn = fx__queue_take_turn, .drop_turn = fx__queue_drop_turn, .close = close_queue,  \
        .interrupt = interrupt, .drain = fx__queue_drain, .wind_down = wind_down,                  \
        .lend = fx__queue_lend, .help = fx__queue_help, .is_at_limit = is_at_limit,                \
        .free = free_queue, .runs_fibers = (on_fibers)                                             \
    }

static const fx_executor_ops ops[] = {QUEUE_OPS(false), QUEUE_OPS(true)};

/* ---- Making one */

static int depth_of(fx_executor *executor) {
    return executor->parent ? ((fx_queue *)executor)->depth : 0;
}

static int check_config(const fx_queue_config *config, fx_executor *parent) {
    if (depth_of(parent) >= FX_MAX_QUEUE_DEPTH)
        return fx__fail(-EINVAL, "queues nest at most %d deep", FX_MAX_QUEUE_DEPTH);
    if (config->concurrency < 1)
        return fx__fail(-EINVAL, "concurrency (%d) is below 1", config->concurrency);
    if ((unsigned)config->priority > FX_PRIORITY_LOW)
        return fx__fail(-EINVAL, "priority (%d) is no fx_priority", (int)config->priority);
    int error = fx__check_capacity(config->queue_capacity);
    return error ? error : fx__check_rejection(config->rejection, config->on_reject);
}

/* It is not yet on any parent's list. NULL if there is no memory. */
static fx_queue *new_queue(const fx_queue_config *config, fx_executor *parent) {
    fx_queue *queue = malloc(sizeof *queue);
    if (!queue)
        return NULL;
    *queue = (fx_queue){.capacity = config->queue_capacity,
                        .hands_off = config->queue_capacity == 0,
                        .concurrency = config->concurrency,
                        .depth = (uint8_t)(depth_of(parent) + 1),
                        .priority = (uint8_t)config->priority};
    fx_executor *executor = &queue->executor;
    int error = fx__executor_init(executor, &ops[parent->ops->runs_fibers],
                                  config->name ? config->name : "queue", config->on_failure,
                                  FX_SETTINGS_OF(*config));
    if (!config->on_failure) {
        executor->owner.on_failure = parent->owner.on_failure;
        executor->owner.context = parent->owner.context;
    }
    atomic_init(&executor->rejection, config->rejection);
    atomic_init(&executor->users, 2); /* one for its jobs, as if it had a thread */
    atomic_init(&executor->owner.in_family, true);
    executor->on_reject = config->on_reject;
    executor->is_serial = config->concurrency == 1;
    if (config->sampling)
        queue->samples = fx__alloc_lines(sizeof *queue->samples);
    if (!error && (queue->samples || !config->sampling))
        return queue;
    fx__owner_release(&executor->owner);
    return NULL;
}

/* Under the parent's lock. The parent has the reference to it. */
static int add_express(fx_executor *parent) {
    fx_queue_config config = FX_QUEUE_CONFIG_INIT;
    config.concurrency = INT_MAX;
    fx_queue *express = new_queue(&config, parent);
    if (!express)
        return -ENOMEM;
    express->is_express = true;
    int error = fx__executor_adopt(parent, &express->executor);
    if (error) {
        fx__owner_release(&express->executor.owner);
        return error;
    }
    parent->express = &express->executor;
    if (parent->sched)
        parent->sched->urgent_job = (fx_job){FX_JOB_URGENT, express};
    return 0;
}

static int adopt(fx_executor *parent, fx_queue *queue) {
    fx__lock(&parent->lock);
    int error = 0;
    if (queue->priority != FX_PRIORITY_HIGH) {
        error = fx__executor_adopt(parent, &queue->executor);
    } else if (parent->express || (error = add_express(parent)) == 0) {
        fx__lock(&parent->express->lock);
        error = fx__executor_adopt(parent->express, &queue->executor);
        fx__unlock(&parent->express->lock);
    }
    fx__unlock(&parent->lock);
    return error;
}

int fx_executor_create_queue(fx_executor **queue, fx_executor *parent,
                             const fx_queue_config *config) {
    if (!queue)
        return fx__fail(-EINVAL, "there is nowhere to put the queue");
    fx_queue_config own = FX_QUEUE_CONFIG_INIT;
    int error = fx__executor_check(parent);
    if (error || (error = fx__config_read(&own, config, "FX_QUEUE_CONFIG_INIT")) ||
        (error = check_config(&own, parent)))
        return error;
    fx_queue *made = new_queue(&own, parent);
    if (!made)
        return -ENOMEM;
    error = adopt(parent, made);
    if (error) {
        fx__owner_release(&made->executor.owner);
        return error;
    }
    /* A submitter may still be inside the parent when the turn that it admitted is long over. */
    fx__owner_retain(&parent->owner);
    *queue = &made->executor;
    return 0;
}
