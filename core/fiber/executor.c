/* The fiber executor: its making, its admission and its threads. */
#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/no_cancel.h"
#include "core/executor/room.h"
#include "core/executor/stalls.h"
#include "core/fiber/carrier.h"

#include <fastexec/fiber.h>

#include <inttypes.h>

enum {
    SMALLEST_STACK = 16 << 10,
    LARGEST_STACK = 1 << 30
};

typedef struct {
    fx_crew crew;
    unsigned started;
    _Atomic(int) running;
    fx_lock blocked_lock;
    int blocked; /* fibers waiting, with no timeout, for room in this executor */
    fx_io_shared io;
} fiber_executor;

static fx_carrier *carrier_at(fx_executor *executor, unsigned index) {
    return (fx_carrier *)fx__worker_at(executor->sched, index);
}

/* ---- Admission */

static int try_admit(fx_executor *executor, fx_job job) {
    return fx__crew_push((fx_crew *)executor, job, 0);
}

static int64_t count_credits(fx_executor *executor) {
    return executor->sched->settings.capacity;
}

static int admit(fx_executor *executor, fx_job job, int64_t timeout) {
    int result = try_admit(executor, job);
    if (result != FX_PUSH_FULL)
        return result;
    fiber_executor *fibers = (fiber_executor *)executor;
    fx_room room = {.try_admit = try_admit,
                    .count_makers = count_credits,
                    .blocked_lock = &fibers->blocked_lock,
                    .blocked = &fibers->blocked};
    if (timeout != FX_BY_POLICY)
        return fx__room_await(executor, &room, job, timeout);
    fx__credits_recall(executor->sched);
    return fx__fail(-EAGAIN, "max_fibers (%" PRId64 ") tasks are unfinished",
                    count_credits(executor));
}

static int admit_due(fx_executor *executor, fx_job job) {
    return fx__crew_push_due((fx_crew *)executor, job, 0);
}

/* ---- Threads */

static void *carrier_main(void *arg) {
    fx_carrier *carrier = arg;
    fx_executor *executor = &fx__crew_of(&carrier->worker)->executor;
    /* Now, since only the thread itself can, and it may be busy when a handler is installed. */
    fx__use_as_signal_stack(((fx_crew *)executor)->launcher);
    fx__member_begin(&carrier->worker);
    fx__carrier_run(carrier);
    fx__member_end(&carrier->worker);
    atomic_fetch_sub(&((fiber_executor *)executor)->running, 1);
    fx__executor_let_end(executor);
    return NULL;
}

/* No other thread may exist yet: a carrier is counted as a worker before it is complete. */
static int add_carriers(fiber_executor *fibers, unsigned count, size_t stack_size) {
    for (unsigned i = 0; i < count; i++) {
        fx_carrier *carrier = fx__carrier_new(&fibers->crew, stack_size);
        if (!carrier)
            return -ENOMEM;
        carrier->poller.shared = &fibers->io;
    }
    fx__sched_allow_local(&fibers->crew.sched, count > 1);
    return 0;
}

static int start_carriers(fiber_executor *fibers, unsigned count) {
    fx_executor *executor = &fibers->crew.executor;
    for (; fibers->started < count; fibers->started++) {
        fx_carrier *carrier = carrier_at(executor, fibers->started);
        int error = fx__thread_start(fibers->crew.launcher, fibers->started, &carrier->thread,
                                     carrier_main, carrier);
        if (error)
            return error;
        atomic_fetch_add(&executor->users, 1);
        atomic_fetch_add(&fibers->running, 1);
    }
    return 0;
}

static void join_carriers(fx_executor *executor) {
    fx__stalls_stop(executor);
    for (unsigned i = 0; i < ((fiber_executor *)executor)->started; i++)
        fx__join_thread(carrier_at(executor, i)->thread);
    fx__files_destroy(&((fiber_executor *)executor)->io);
}

/* Not as each carrier exits: a late wake would write to a descriptor that is someone else's. */
static void free_carriers(fx_executor *executor) {
    for (unsigned i = 0, count = fx__worker_count(&((fx_crew *)executor)->sched); i < count; i++)
        fx__poller_destroy(&carrier_at(executor, i)->poller);
    fx__crew_free(executor);
}

static void fiber_stats(fx_executor *executor, fx_executor_stats *stats) {
    fx__crew_stats(executor, stats);
    stats->pool_size = atomic_load(&((fiber_executor *)executor)->running);
    stats->io_driver = atomic_load(&((fiber_executor *)executor)->io.driver);
    stats->largest = stats->core_threads = stats->max_threads =
        (int)fx__worker_count(executor->sched);
    stats->queue_capacity = executor->sched->settings.capacity;
    stats->queued = MAX(stats->queued - stats->active - stats->timers_due, 0);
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

static const fx_executor_ops ops = {.admit = admit,
                                    .admit_due = admit_due,
                                    .cancelled = fx__crew_cancelled,
                                    .await_idle = fx__crew_await_idle,
                                    .stats = fiber_stats,
                                    .close = fx__crew_close,
                                    .interrupt = fx__crew_interrupt,
                                    .wind_down = fx__crew_wind_down,
                                    .join = join_carriers,
                                    .free = free_carriers,
                                    .runs_fibers = true};

static int set_up(fiber_executor *fibers, const fx_fiber_config *config) {
    fx_executor *executor = &fibers->crew.executor;
    unsigned carriers = (unsigned)config->carriers;
    fx_thread_settings threads = {.pinning = config->pinning,
                                  .threads = carriers,
                                  .least_stack_size = config->stack_size,
                                  .block_signals = config->block_signals};
    fx_sched_settings sched = {.ops = &fx__carrier_ops,
                               .capacity = config->max_fibers,
                               .spin = config->spin,
                               .most_workers = carriers};
    fibers->crew.credits_last = true;
    fibers->crew.on_thread_start = config->on_thread_start;
    fibers->crew.on_thread_exit = config->on_thread_exit;
    int error = fx__executor_init(executor, &ops, config->name, config->on_failure,
                                  FX_SETTINGS_OF(*config));
    if (!error)
        error = fx__crew_init(&fibers->crew, &threads, sched);
    if (!error)
        error = fx__stalls_init(executor, config->on_stall, config->stall_threshold);
    if (!error)
        error = add_carriers(fibers, carriers, config->stack_size);
    if (!error)
        error = fx__stalls_start(executor);
    if (error) {
        fx__owner_release(&executor->owner);
        return error;
    }
    fibers->io.force_epoll = config->force_epoll;
    error = start_carriers(fibers, carriers);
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
        *executor = &fibers->crew.executor;
    return error;
}
