#include "tests/stress/round.h"

#include "core/base/spin.h"
#include "tests/stress/jitter.h"
#include "tests/stress/ledger.h"
#include "tests/stress/steps.h"
#include "tests/support/queue_kit.h"

enum {
    MOST_ACTORS = 64
};

round_plan plan;

/* ---- Hooks */

static atomic_int threads, terminations;
static atomic_long hooked;

static void thread_starts(int worker, void *unused) {
    CHECK(worker < plan.most_threads);
    atomic_fetch_add_explicit(&threads, 1, memory_order_relaxed);
}

static void thread_exits(int worker, void *unused) {
    atomic_fetch_sub_explicit(&threads, 1, memory_order_relaxed);
}

static void before_task(const fx_task *task, void *unused) {
    atomic_fetch_add_explicit(&hooked, 1, memory_order_relaxed);
}

static void after_task(const fx_task *task, int error, void *unused) {
    atomic_fetch_sub_explicit(&hooked, 1, memory_order_relaxed);
}

/* Unlike the body, these do not see a task that its submitter runs. */
static void before_queued_task(const fx_task *task, void *unused) {
    if (task->arg)
        ledger_enter_queue(task->arg);
}

static void after_queued_task(const fx_task *task, int error, void *unused) {
    if (task->arg)
        ledger_leave_queue(task->arg);
}

static void terminates(void *unused) {
    CHECK(threads == 0 && hooked == 0 && terminations++ == 0);
}

/* ---- The plan */

/* Mostly few, since then each thread's every move matters. */
static int choose_threads(dice *d, int most) {
    return 1 + below(d, one_in(d, 12) ? most : (int)ONE_OF(d, 2, 4, 8));
}

#define CHOOSE_COMMON(config, d)                                                                   \
    do {                                                                                           \
        (config).sampling = !one_in(d, 4);                                                         \
        (config).delayed_after_shutdown = plan.delayed_after_shutdown;                             \
        (config).periodic_after_shutdown = plan.periodic_after_shutdown;                           \
        (config).on_failure = ledger_report;                                                       \
        (config).on_terminate = terminates;                                                        \
        if (one_in(d, 4)) {                                                                        \
            (config).before_task = before_task;                                                    \
            (config).after_task = after_task;                                                      \
        }                                                                                          \
    } while (0)

static void make_thread_pool(dice *d) {
    plan.capacity = ONE_OF(d, 0, 0, 1, 2, 5, 16, 64, 100, 1024, 5000, FX_UNBOUNDED);
    plan.discards = one_in(d, 3);
    fx_executor_config config =
        sized(below(d, plan.most_threads + 1), plan.most_threads, plan.capacity);
    config.rejection = choose_policy(d);
    config.keep_alive = choose_keep_alive(d);
    config.core_timeout = one_in(d, 3);
    config.stack_size = 1 << 20;
    config.on_thread_start = thread_starts;
    config.on_thread_exit = thread_exits;
    CHOOSE_COMMON(config, d);
    plan.executor = make(config);
}

static void make_fiber_executor(dice *d) {
    fx_fiber_config config = FX_FIBER_CONFIG_INIT;
    config.carriers = plan.most_threads;
    config.max_fibers = plan.capacity = ONE_OF(d, 1, 2, 5, 16, 100, 300);
    config.on_thread_start = thread_starts;
    config.on_thread_exit = thread_exits;
    CHOOSE_COMMON(config, d);
    CHECK(fx_executor_create_fibers(&plan.executor, &config) == 0);
}

static void make_queue_under_test(dice *d) {
    plan.capacity = ONE_OF(d, 0, 1, 2, 5, 100, 5000, FX_UNBOUNDED);
    plan.discards = one_in(d, 3);
    fx_queue_config config = choose_queue(d, plan.capacity);
    plan.most_threads = config.concurrency;
    plan.is_serial = config.concurrency == 1;
    config.rejection = choose_policy(d);
    CHOOSE_COMMON(config, d);
    config.before_task = before_queued_task;
    config.after_task = after_queued_task;
    plan.executor = make_queue(make_ancestors(d), config);
}

static void make_forkjoin(dice *d) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = choose_threads(d, 128);
    config.stack_size = 1 << 20;
    CHECK(fx_forkjoin_create(&plan.forkjoin, &config) == 0);
}

/* Each round leaves out some actions, so that the others meet more often. */
static void make_plan(dice *d) {
    if (one_in(d, 4))
        steps_hide_membarrier();
    if (one_in(d, 2))
        fx__spin_limit = 0;
    for (action a = 0; a < ACTIONS; a++)
        plan.weights[a] = one_in(d, 2) ? 0 : 1 + below(d, a == BURST ? 3 : 20);
    plan.weights[below(d, 2) ? EXECUTE : SUBMIT] += 1 + below(d, 40);
    plan.cancel_odds = (int)ONE_OF(d, 1, 3, 10, 1000);
    plan.busy_odds = (int)ONE_OF(d, 1, 4, 30, 100000);
    plan.ending = ONE_OF(d, AT_REST, AT_REST, SHUTDOWN, SHUTDOWN_NOW);
    plan.delayed_after_shutdown = one_in(d, 2);
    plan.periodic_after_shutdown = one_in(d, 2);
    plan.most_threads = choose_threads(d, 128);
    plan.is_queue = one_in(d, 3);
    plan.fibers = !plan.is_queue && one_in(d, 4);
    jitter_start(d);
    if (plan.is_queue)
        make_queue_under_test(d);
    else
        (plan.fibers ? make_fiber_executor : make_thread_pool)(d);
    if (plan.weights[FORK])
        make_forkjoin(d);
    compose_begin(d);
    waits_begin();
}

/* ---- The round */

typedef struct {
    side_thread thread;
    dice dice;
    int actions;
    int64_t deadline;
    bool ends_the_round;
} actor;

static int perform(void *arg) {
    actor *self = arg;
    for (int i = 0; i < self->actions && fx_now() < self->deadline; i++)
        act(&self->dice);
    if (self->ends_the_round && (plan.ending == SHUTDOWN || one_in(&self->dice, 3)))
        CHECK(fx_executor_shutdown(choose_in_family(&self->dice)) == 0);
    if (self->ends_the_round && plan.ending == SHUTDOWN_NOW)
        CHECK(fx_executor_shutdown_now(choose_in_family(&self->dice), ledger_unstarted, NULL) == 0);
    return 0;
}

static void run_actors(dice *d) {
    actor actors[MOST_ACTORS];
    int count = choose_threads(d, MOST_ACTORS);
    int actions = (int)ONE_OF(d, 5, 50, 500, 5000);
    int64_t start = fx_now();
    for (int i = 0; i < count; i++) {
        actor *a = &actors[i];
        *a = (actor){.dice = {roll(d)}, .actions = actions, .deadline = start + FX_MS(50)};
        a->ends_the_round = plan.ending != AT_REST && (i == count - 1 || one_in(d, 4));
        if (a->ends_the_round) {
            a->actions = below(d, actions);
            a->deadline -= below(d, (int)FX_MS(40));
        }
        side_start(&a->thread, perform, a);
    }
    for (int i = 0; i < count; i++)
        side_join(&actors[i].thread);
}

void run_round(uint64_t seed) {
    dice d = {seed};
    make_plan(&d);
    run_actors(&d);
    come_to_rest(&d);
    int fillers = plan.ending == AT_REST ? fill_to_the_bound() : 0;

    CHECK(fx_executor_shutdown(plan.executor) == 0);
    CHECK(fx_executor_await_termination(plan.executor, FX_FOREVER) == 0);
    CHECK(terminations == 1);
    fx_executor_stats stats = stats_of(plan.executor);
    stats.completed -= (uint64_t)fillers;
    bool ends_last = one_in(&d, 2);
    if (ends_last)
        destroy_ancestors();
    CHECK(fx_executor_destroy(plan.executor) == 0);
    if (!ends_last)
        destroy_ancestors();
    CHECK(fx_forkjoin_destroy(plan.forkjoin) == 0);
    plan.executor = NULL; /* so that a leak is seen as one */
    plan.forkjoin = NULL;
    waits_end();
    ledger_audit(&stats);
}
