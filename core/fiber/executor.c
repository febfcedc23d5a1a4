/* The fiber executor: its making, its admission and its threads. */
#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/thread.h"
#include "core/executor/room.h"
#include "core/fiber/carrier.h"

#include <fastexec/fiber.h>

#include <inttypes.h>

enum {
    SMALLEST_STACK = 16 << 10,
    LARGEST_STACK = 1 << 30
};

typedef struct {
    fx_executor executor;
    unsigned started;
    _Atomic(int) running;
    fx_lock stall_lock;
    int stalled; /* fibers waiting, with no timeout, for room in this executor */
} fiber_executor;

static fx_carrier *carrier_at(fx_executor *executor, unsigned index) {
    return (fx_carrier *)fx__worker_at(executor, index);
}

/* ---- Admission */

static int try_admit(fx_executor *executor, fx_job job) {
    return fx__executor_push(executor, job, 0);
}

static int64_t count_places(fx_executor *executor) {
    return (int64_t)executor->settings.capacity;
}

static int admit(fx_executor *executor, fx_job job, int64_t timeout) {
    int result = try_admit(executor, job);
    if (result != FX_PUSH_FULL)
        return result;
    fiber_executor *fibers = (fiber_executor *)executor;
    fx_room room = {try_admit, count_places, &fibers->stall_lock, &fibers->stalled, NULL};
    if (timeout != FX_BY_POLICY)
        return fx__room_await(executor, &room, job, timeout);
    return fx__fail(-EAGAIN, "max_fibers (%" PRIu64 ") tasks are unfinished",
                    executor->settings.capacity);
}

static int admit_due(fx_executor *executor, fx_job job) {
    return fx__executor_push_due(executor, job, 0);
}

/* ---- Threads */

static void *carrier_main(void *arg) {
    fx_carrier *carrier = arg;
    fx_executor *executor = carrier->worker.executor;
    fx__worker_begin(&carrier->worker);
    fx__carrier_run(carrier);
    fx__worker_end(&carrier->worker);
    atomic_fetch_sub(&((fiber_executor *)executor)->running, 1);
    fx__executor_let_end(executor);
    return NULL;
}

static int start_carriers(fiber_executor *fibers, size_t stack_size) {
    fx_executor *executor = &fibers->executor;
    /* All exist before any runs, so nothing here needs the lock. */
    for (unsigned i = 0; i < executor->settings.threads; i++)
        if (!fx__carrier_new(executor, stack_size))
            return -ENOMEM;
    for (; fibers->started < executor->settings.threads; fibers->started++) {
        fx_carrier *carrier = carrier_at(executor, fibers->started);
        int error = fx__thread_start(executor->launcher, fibers->started, &carrier->thread,
                                     carrier_main, carrier);
        if (error)
            return error;
        atomic_fetch_add(&executor->holds, 1);
        atomic_fetch_add(&fibers->running, 1);
    }
    return 0;
}

static void join_carriers(fx_executor *executor) {
    for (unsigned i = 0; i < ((fiber_executor *)executor)->started; i++)
        pthread_join(carrier_at(executor, i)->thread, NULL);
}

/* Not as each carrier exits: a late wake would write to a descriptor that is someone else's. */
static void free_pollers(fx_executor *executor) {
    for (unsigned i = 0, count = fx__worker_count(executor); i < count; i++)
        fx__poller_destroy(&carrier_at(executor, i)->poller);
}

static void fiber_stats(fx_executor *executor, fx_executor_stats *stats) {
    stats->pool_size = atomic_load(&((fiber_executor *)executor)->running);
    stats->largest = stats->core_threads = stats->max_threads = (int)executor->settings.threads;
    stats->queue_capacity = (int64_t)executor->settings.capacity;
    stats->queued = stats->queued > stats->active ? stats->queued - stats->active : 0;
}

/* ---- Making one */

static int check_config(const fx_fiber_config *config) {
    if (config->carriers < 1 || config->carriers > FX_MAX_THREADS)
        return fx__fail(-EINVAL, "carriers (%d) is outside 1 to %d", config->carriers,
                        FX_MAX_THREADS);
    if (config->max_fibers < 1 || config->max_fibers > FX_MAX_QUEUE_CAPACITY)
        return fx__fail(-EINVAL, "max_fibers (%" PRId64 ") is outside 1 to %" PRId64,
                        config->max_fibers, FX_MAX_QUEUE_CAPACITY);
    if (config->stack_size < SMALLEST_STACK || config->stack_size > LARGEST_STACK)
        return fx__fail(-EINVAL, "stack_size (%zu) is outside %d to %d", config->stack_size,
                        SMALLEST_STACK, LARGEST_STACK);
    return 0;
}

static int set_up(fiber_executor *fibers, const fx_fiber_config *config) {
    static const fx_executor_ops ops = {.admit = admit,
                                        .admit_due = admit_due,
                                        .join = join_carriers,
                                        .stats = fiber_stats,
                                        .free = free_pollers};
    fx_executor *executor = &fibers->executor;
    fx_settings settings = {
        FX_SETTINGS_OF(*config),
        .threads = (unsigned)config->carriers,
        .most_seats = (unsigned)config->carriers,
        .capacity = (uint64_t)config->max_fibers,
        .places_last = true,
    };
    int error = fx__executor_init(executor, &ops, &settings);
    if (error) {
        fx__owner_release(&executor->owner);
        return error;
    }
    error = start_carriers(fibers, config->stack_size);
    if (error) {
        executor->settings.on_terminate = NULL; /* the caller never had an executor */
        fx_executor_destroy(executor);
    }
    return error;
}

int fx_executor_create_fibers(fx_executor **executor, const fx_fiber_config *config) {
    if (!executor)
        return fx__fail(-EINVAL, "there is nowhere to put the executor");
    fx_fiber_config own = FX_FIBER_CONFIG_INIT;
    int error = fx__config_read(&own, config, "FX_FIBER_CONFIG_INIT");
    if (own.carriers == FX_AUTO)
        own.carriers = fx_cpu_count();
    if (error || (error = check_config(&own)))
        return error;
    fiber_executor *fibers = fx__alloc_lines(sizeof *fibers);
    error = fibers ? set_up(fibers, &own) : -ENOMEM;
    if (!error)
        *executor = &fibers->executor;
    return error;
}
