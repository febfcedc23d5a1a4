/* One thread of an executor stops dead, and the others go on for several laps of the queue. */
#include "core/executor/crew.h"
#include "tests/stress/freezer.h"
#include "tests/stress/steps.h"
#include "tests/support/executor_kit.h"

#include <stdlib.h>
#include <string.h>

enum {
    LAPS = 3,
    MOST_WORKERS = 3,
    MOST_TASKS = 1 << 16,
    LARGE = 2 * FX_BATCH_LIMIT,
    SMALL = 16
};

static struct {
    _Atomic(fx_executor *) executor;
    int workers;
    pthread_t threads[MOST_WORKERS];
    gate gates[MOST_WORKERS];
    atomic_long offered, completed;
    atomic_uchar runs[MOST_TASKS];
} rig;

/* Starting a thread may lock, and so may the rebuild that leaves a stalled producer behind. */
static bool may_lock(const volatile void *lock) {
    fx_executor *executor = rig.executor;
    return executor && (lock == &executor->lock || lock == &executor->sched->inbox.lock);
}

static int run_once(void *runs) {
    CHECK(atomic_fetch_add((atomic_uchar *)runs, 1) == 0);
    rig.completed++;
    return 0;
}

/* Every other task has a future. */
static void offer(void) {
    long number = rig.offered++;
    CHECK(number < MOST_TASKS);
    fx_task task = {.run = run_once, .arg = &rig.runs[number]};
    fx_future *future = NULL;
    for (int error;
         (error = fx_executor_submit_task(rig.executor, &task, number % 2 ? &future : NULL));) {
        CHECK(error == -EAGAIN);
        nap();
    }
    fx_future_release(future);
}

static void offer_many(long count) {
    while (count-- > 0)
        offer();
}

static void offer_batch(size_t count) {
    void *args[SMALL];
    long first = atomic_fetch_add(&rig.offered, (long)count);
    for (size_t i = 0; i < count; i++)
        args[i] = &rig.runs[first + (long)i];
    for (size_t done = 0, accepted; done < count; done += accepted)
        if (fx_executor_execute_batch(rig.executor, run_once, args + done, count - done, &accepted))
            nap();
}

static void note_thread(int worker, void *unused) {
    rig.threads[worker] = pthread_self();
}

static void open_gate(int worker) {
    gate_open(&rig.gates[worker], 1);
}

/* Each worker starts at a gate of its own. */
static void set_up(int workers, int capacity) {
    memset(rig.runs, 0, (size_t)rig.offered);
    rig.offered = rig.completed = 0;
    rig.workers = workers;
    fx_executor_config config = fx_preset_fixed(workers, capacity);
    config.on_thread_start = note_thread;
    rig.executor = make(config);
    freezer_reset(may_lock);
    for (int i = 0; i < workers; i++)
        occupy(rig.executor, &rig.gates[i], 1);
}

static void let_all_sleep(void) {
    for (int i = 0; i < rig.workers; i++)
        open_gate(i);
    EVENTUALLY(steps_sleepers() == rig.workers);
}

static long completed(void *unused) {
    return rig.completed;
}

static int offer_laps(void *count) {
    offer_many(*(long *)count);
    return 0;
}

static void go_round(void) {
    long count = LAPS * (long)atomic_load(&rig.executor->sched->inbox.ring)->size;
    long goal = rig.offered + count - FX_BATCH_LIMIT;
    side_thread producer;
    side_start(&producer, offer_laps, &count);
    await_progress(completed, NULL, goal);
    thaw();
    side_join(&producer);
}

static void tear_down(void) {
    CHECK(fx_executor_await_idle(rig.executor, KIT_PATIENCE) == 0);
    CHECK(fx_executor_destroy(rig.executor) == 0);
    rig.executor = NULL;
    CHECK(rig.completed == rig.offered);
}

/* ---- Producers */

static int offer_as_victim(void *nth) {
    freeze_at_step(pthread_self(), *(long *)nth);
    offer_many(3);
    offer_batch(3);
    freezer_give_up();
    return 0;
}

static bool freeze_producer(long nth, int capacity, int workers) {
    set_up(workers, capacity);
    let_all_sleep();
    side_thread victim;
    side_start(&victim, offer_as_victim, &nth);
    EVENTUALLY(rig.offered > 0);
    bool froze = await_freeze();
    go_round();
    side_join(&victim);
    tear_down();
    return froze;
}

static bool freeze_producer_for_one(long nth, int capacity) {
    return freeze_producer(nth, capacity, 1);
}

static bool freeze_producer_for_two(long nth, int capacity) {
    return freeze_producer(nth, capacity, 2);
}

TEST(a_producer_may_freeze_at_any_step) {
    at_each_step(freeze_producer_for_two, LARGE);
}

TEST(a_producer_may_freeze_while_it_wakes_the_only_worker) {
    at_each_step(freeze_producer_for_one, LARGE);
}

static int be_refused_as_victim(void *nth) {
    freeze_at_step(pthread_self(), *(long *)nth);
    int error = fx_executor_execute(rig.executor, do_nothing, NULL);
    freezer_give_up();
    return error;
}

static bool freeze_recount(long nth, int capacity) {
    set_up(2, capacity);
    offer_many(capacity);
    side_thread victim;
    side_start(&victim, be_refused_as_victim, &nth);
    EVENTUALLY(is_frozen() || stats_of(rig.executor).rejected > 0);
    bool froze = await_freeze();
    open_gate(0);
    open_gate(1);
    go_round();
    int error = side_join(&victim);
    CHECK(error == 0 || error == -EAGAIN);
    tear_down();
    return froze;
}

TEST(a_producer_may_freeze_at_any_step_of_a_recount) {
    at_each_step(freeze_recount, LARGE);
}

/* ---- Workers */

static bool freeze_woken_worker(long nth, int capacity) {
    set_up(2, capacity);
    let_all_sleep();
    freeze_at_step(rig.threads[0], nth);
    offer();
    bool froze = await_freeze();
    go_round();
    tear_down();
    return froze;
}

static bool freeze_in_backlog(long nth) {
    freeze_at_step(rig.threads[0], nth);
    open_gate(0);
    bool froze = await_freeze();
    open_gate(1);
    go_round();
    return froze;
}

static bool freeze_busy_worker(long nth, int capacity) {
    set_up(2, capacity);
    offer_many(8);
    bool froze = freeze_in_backlog(nth);
    tear_down();
    return froze;
}

static int wait_for_room(void *unused) {
    return fx_executor_submit_timed(rig.executor, &(fx_task){.run = do_nothing}, FX_FOREVER, NULL);
}

static bool freeze_worker_that_makes_room(long nth, int capacity) {
    set_up(2, capacity);
    offer_many(capacity);
    side_thread blocked;
    side_start(&blocked, wait_for_room, NULL);
    EVENTUALLY(fx__has_waiters(&rig.executor->sched->room) && steps_sleepers() == 1);
    bool froze = freeze_in_backlog(nth);
    CHECK(side_join(&blocked) == 0);
    tear_down();
    return froze;
}

TEST(a_worker_may_freeze_at_any_step_from_waking_to_sleeping) {
    at_each_step(freeze_woken_worker, LARGE);
}

TEST(a_worker_may_freeze_at_any_step_of_a_backlog) {
    at_each_step(freeze_busy_worker, LARGE);
}

TEST(a_worker_may_freeze_while_it_wakes_a_blocked_submitter) {
    at_each_step(freeze_worker_that_makes_room, 4);
}

TEST(a_short_queue_keeps_moving_too) {
    at_each_step(freeze_producer_for_one, SMALL);
    at_each_step(freeze_woken_worker, SMALL);
}

/* ---- Thieves */

/* Leaves worker 0 blocked in the middle of a batch. */
static void stall_with_batch(gate *stall) {
    fx_worker *worker = fx__worker_at(rig.executor->sched, 0);
    worker->batch_size = SMALL; /* its thread is at the gate */
    worker->round_began = 0;
    worker->sched->job_time = FX_TINY_JOB / 2;
    gate_init(stall);
    CHECK(fx_executor_execute(rig.executor, gate_task, stall) == 0);
    offer_many(4);
    open_gate(0);
    gate_await(stall, 1);
    CHECK(fx__deque_size(&worker->deque) == 4);
}

static bool freeze_while_stalled(long nth, gate *stall) {
    freeze_at_step(rig.threads[1], nth);
    open_gate(1);
    bool froze = await_freeze();
    open_gate(2);
    go_round();
    await_progress(completed, NULL, rig.offered);
    CHECK(stats_of(rig.executor).steals >= 4);
    gate_open(stall, 1);
    tear_down();
    return froze;
}

static bool freeze_thief(long nth, int capacity) {
    gate stall;
    set_up(3, capacity);
    stall_with_batch(&stall);
    return freeze_while_stalled(nth, &stall);
}

TEST(a_thief_may_freeze_at_any_step) {
    at_each_step(freeze_thief, LARGE);
}

/* ---- Tasks that submit tasks */

/* Has worker 0 run `parent`, which will find its own deque open to it. */
static void start_parent(fx_run_fn parent, void *arg) {
    fx_worker *worker = fx__worker_at(rig.executor->sched, 0);
    worker->round_began = 0; /* its thread is at the gate */
    worker->sched->job_time = FX_TINY_JOB / 2;
    CHECK(fx_executor_execute(rig.executor, parent, arg) == 0);
    open_gate(0);
}

static int breed_as_victim(void *nth) {
    open_gate(1);
    EVENTUALLY(steps_sleepers() == 1);
    rig.executor->sched->job_time = FX_TINY_JOB / 2;
    return offer_as_victim(nth);
}

static bool freeze_parent(long nth, int capacity) {
    set_up(2, capacity);
    start_parent(breed_as_victim, &nth);
    EVENTUALLY(rig.offered > 0);
    bool froze = await_freeze();
    go_round();
    tear_down();
    return froze;
}

TEST(a_task_may_freeze_at_any_step_of_a_push_to_its_own_deque) {
    at_each_step(freeze_parent, LARGE);
}

static int breed_and_stall(void *stall) {
    for (int i = 0; i < 2; i++)
        offer_batch(SMALL / 4);
    CHECK(fx__own_worker(rig.executor->sched)->pushes == SMALL / 2);
    return gate_task(stall);
}

static bool freeze_thief_of_children(long nth, int capacity) {
    gate stall;
    gate_init(&stall);
    set_up(3, capacity);
    start_parent(breed_and_stall, &stall);
    gate_await(&stall, 1);
    fx__worker_at(rig.executor->sched, 1)->round_began = 0; /* so that it steals in bulk */
    return freeze_while_stalled(nth, &stall);
}

TEST(a_thief_may_freeze_at_any_step_of_a_bulk_steal) {
    at_each_step(freeze_thief_of_children, LARGE);
}

/* ---- Anywhere */

static int offer_until_stopped(void *stop) {
    while (!*(atomic_bool *)stop)
        if (rig.offered < MOST_TASKS / 2)
            offer();
        else
            nap();
    return 0;
}

TEST(any_thread_may_freeze_at_any_instruction) {
    fx__spin_limit = FX_US(40);
    for (long round = 0; round < kit_rounds(150); round++) {
        set_up(2, LARGE);
        let_all_sleep();
        atomic_bool stop = false;
        side_thread producer;
        side_start(&producer, offer_until_stopped, &stop);
        await_progress(completed, NULL, 1 + random() % LARGE);
        freeze_by_signal(round % 3 == 2 ? producer.thread : rig.threads[round % 3]);
        stop = true;
        go_round();
        side_join(&producer);
        tear_down();
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_producer_may_freeze_at_any_step),
        cmocka_unit_test(a_producer_may_freeze_while_it_wakes_the_only_worker),
        cmocka_unit_test(a_producer_may_freeze_at_any_step_of_a_recount),
        cmocka_unit_test(a_worker_may_freeze_at_any_step_from_waking_to_sleeping),
        cmocka_unit_test(a_worker_may_freeze_at_any_step_of_a_backlog),
        cmocka_unit_test(a_worker_may_freeze_while_it_wakes_a_blocked_submitter),
        cmocka_unit_test(a_short_queue_keeps_moving_too),
        cmocka_unit_test(a_thief_may_freeze_at_any_step),
        cmocka_unit_test(a_task_may_freeze_at_any_step_of_a_push_to_its_own_deque),
        cmocka_unit_test(a_thief_may_freeze_at_any_step_of_a_bulk_steal),
        cmocka_unit_test(any_thread_may_freeze_at_any_instruction),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
