#include "tests/support/service_kit.h"

#include "core/executor/pool/pool.h"

/* One blocked worker and a full queue of two. */
static struct {
    fx_executor *executor;
    gate gate;
    fx_future *queued[2];
    failure_log failures;
    task_counts offered;
    int answer; /* for on_reject to give */
    void *rejected_arg;
} full;

static int on_reject(fx_executor *executor, const fx_task *task, void *context) {
    CHECK(executor == full.executor && context == &full.failures);
    CHECK(fx_executor_set_keep_alive(executor, FX_SEC(1)) == 0); /* no lock is held */
    full.rejected_arg = task->arg;
    return full.answer;
}

static void saturate(fx_rejection policy) {
    fx_executor_config config = sized(1, 1, 2);
    config.rejection = policy;
    config.on_reject = on_reject;
    config.on_failure = log_failure;
    config.context = &full.failures;
    full.failures.count = full.offered.runs = full.offered.cleanups = 0;
    full.executor = make(config);
    occupy(full.executor, &full.gate, 1);
    for (int i = 0; i < 2; i++)
        full.queued[i] = submit_run(full.executor, do_nothing, NULL);
}

static void drain(int first_outcome) {
    gate_open(&full.gate, 1);
    assert_int_equal(finish(full.queued[0]), first_outcome);
    assert_int_equal(finish(full.queued[1]), 0);
    fx_executor_destroy(full.executor);
}

static int offer(fx_future **future) {
    fx_task task = counted_task(&full.offered);
    return fx_executor_submit_task(full.executor, &task, future);
}

TEST(abort_runs_nothing_and_gives_no_future) {
    saturate(FX_REJECT_ABORT);
    fx_future *future = NULL;
    assert_int_equal(offer(&future), -EAGAIN);
    assert_int_equal(stats_of(full.executor).rejected, 1);
    drain(0);
    assert_null(future);
    assert_int_equal(full.offered.runs + full.offered.cleanups, 0);
}

TEST(caller_runs_inline_and_hides_no_failure) {
    saturate(FX_REJECT_CALLER_RUNS);
    int code = 7;
    assert_int_equal(fx_executor_execute(full.executor, fail_with, &code), 0);
    assert_int_equal(full.failures.count, 1);
    fx_future *future = submit_run(full.executor, fail_with, &code);
    assert_int_equal(fx_future_error(future), 7);
    fx_future_release(future);
    assert_int_equal(full.failures.count, 1);
    assert_int_equal(stats_of(full.executor).completed, 0);
    assert_int_equal(stats_of(full.executor).caller_runs, 2);
    drain(0);
}

static int report_flag(void *unused) {
    return fx_interrupted();
}

static int execute_once_cancelled(void *started) {
    CHECK(post_then_sleep(started) == -EINTR);
    CHECK(fx_executor_execute(full.executor, report_flag, NULL) == 0);
    CHECK(fx_interrupted());
    return 0;
}

TEST(a_task_run_by_a_cancelled_caller_is_not_interrupted) {
    saturate(FX_REJECT_CALLER_RUNS);
    fx_executor *other = make(sized(1, 1, 1));
    sem_t started;
    sem_init(&started, 0, 0);
    fx_future *caller = submit_run(other, execute_once_cancelled, &started);
    sem_await(&started);
    assert_true(fx_future_cancel(caller, true));
    fx_future_release(caller);
    fx_executor_destroy(other);
    assert_int_equal(stats_of(full.executor).caller_runs, 1);
    assert_int_equal(full.failures.count, 0);
    drain(0);
}

TEST(discard_succeeds_and_cancels_the_future) {
    saturate(FX_REJECT_DISCARD);
    fx_future *future;
    assert_int_equal(offer(&future), 0);
    assert_int_equal(finish(future), -ECANCELED);
    assert_int_equal(full.offered.cleanups, 1);
    assert_int_equal(stats_of(full.executor).discarded, 1);
    drain(0);
    assert_int_equal(full.offered.runs, 0);
}

TEST(discard_oldest_cancels_the_head_of_the_queue) {
    saturate(FX_REJECT_DISCARD_OLDEST);
    assert_int_equal(offer(NULL), 0);
    assert_int_equal(stats_of(full.executor).discarded, 1);
    drain(-ECANCELED);
    assert_int_equal(full.offered.runs, 1);
}

TEST(discard_oldest_with_nothing_to_drop_refuses) {
    fx_executor_config config = sized(1, 1, 0);
    config.rejection = FX_REJECT_DISCARD_OLDEST;
    fx_executor *executor = make(config);
    gate g;
    occupy(executor, &g, 1);
    assert_int_equal(fx_executor_execute(executor, do_nothing, NULL), -EAGAIN);
    gate_open(&g, 1);
    fx_executor_destroy(executor);
}

TEST(after_shutdown_every_built_in_policy_refuses) {
    for (fx_rejection policy = FX_REJECT_ABORT; policy < FX_REJECT_CUSTOM; policy++) {
        saturate(policy);
        fx_executor_shutdown(full.executor);
        assert_int_equal(offer(NULL), -ESHUTDOWN);
        drain(0);
        assert_int_equal(full.offered.runs + full.offered.cleanups, 0);
    }
}

TEST(a_custom_policy_refuses_or_handles_or_picks_a_built_in_one) {
    saturate(FX_REJECT_CUSTOM);
    full.answer = -EBUSY;
    assert_int_equal(offer(NULL), -EBUSY);
    assert_ptr_equal(full.rejected_arg, &full.offered);
    assert_int_equal(full.offered.cleanups, 0);
    full.answer = FX_REJECT_CUSTOM;
    assert_int_equal(offer(NULL), -EINVAL);
    full.answer = 0;
    assert_int_equal(offer(NULL), 0);
    assert_int_equal(full.offered.runs, 0);
    full.answer = FX_REJECT_CALLER_RUNS;
    assert_int_equal(offer(NULL), 0);
    assert_int_equal(full.offered.runs, 1);
    assert_int_equal(full.offered.cleanups, 2);

    fx_executor_shutdown(full.executor);
    assert_int_equal(offer(NULL), -ESHUTDOWN);
    full.answer = -EBUSY;
    assert_int_equal(offer(NULL), -EBUSY);
    drain(0);
}

static int offer_from_side(void *unused) {
    (void)unused;
    return offer(NULL);
}

static void block_a_submitter(side_thread *side) {
    saturate(FX_REJECT_BLOCK);
    side_start(side, offer_from_side, NULL);
    EVENTUALLY(fx__has_waiters(&full.executor->sched->room));
}

TEST(a_blocked_submitter_goes_on_when_a_task_is_cancelled) {
    side_thread side;
    block_a_submitter(&side);
    assert_true(fx_future_cancel(full.queued[0], false));
    assert_int_equal(side_join(&side), 0);
    drain(-ECANCELED);
    assert_int_equal(full.offered.runs, 1);
}

TEST(a_blocked_submitter_goes_on_when_max_is_raised) {
    side_thread side;
    block_a_submitter(&side);
    assert_int_equal(fx_executor_set_max_threads(full.executor, 2), 0);
    assert_int_equal(side_join(&side), 0);
    drain(0);
    assert_int_equal(full.offered.runs, 1);
}

TEST(a_blocked_submitter_wakes_with_an_error_at_shutdown) {
    side_thread side;
    block_a_submitter(&side);
    fx_executor_shutdown(full.executor);
    assert_int_equal(side_join(&side), -ESHUTDOWN);
    drain(0);
    assert_int_equal(full.offered.runs + full.offered.cleanups, 0);
}

TEST(one_free_place_in_a_long_queue_lets_a_blocked_submitter_in) {
    enum {
        CAPACITY = 200
    };
    fx_executor_config config = sized(1, 1, CAPACITY);
    config.rejection = FX_REJECT_BLOCK;
    full.executor = make(config);
    occupy(full.executor, &full.gate, 1);
    for (int i = 0; i < CAPACITY; i++)
        assert_int_equal(fx_executor_execute(full.executor, gate_task, &full.gate), 0);
    side_thread side;
    full.offered.runs = 0;
    side_start(&side, offer_from_side, NULL);
    gate_open(&full.gate, 1);
    assert_int_equal(side_join(&side), 0);
    gate_open(&full.gate, CAPACITY);
    fx_executor_destroy(full.executor);
    assert_int_equal(full.offered.runs, 1);
}

TEST(a_timed_submit_waits_no_less_than_asked_whatever_the_policy) {
    saturate(FX_REJECT_DISCARD);
    fx_task task = {.run = do_nothing};
    assert_int_equal(fx_executor_submit_timed(full.executor, &task, -1, NULL), -ETIMEDOUT);
    int64_t start = fx_now();
    assert_int_equal(fx_executor_submit_timed(full.executor, &task, FX_MS(5), NULL), -ETIMEDOUT);
    assert_true(fx_now() - start >= FX_MS(5));
    gate_open(&full.gate, 1);
    assert_int_equal(fx_executor_submit_timed(full.executor, &task, FX_FOREVER, NULL), 0);
    drain(0);
}

static pthread_barrier_t together;

/* Fills the queue with tasks that will block in their turn, until it is refused. */
static int submit_until_refused(void *executor) {
    pthread_barrier_wait(&together);
    int error = 0;
    for (int i = 0; !error && i < 100; i++)
        error = fx_executor_execute(executor, do_nothing, NULL);
    return error;
}

TEST(the_last_worker_to_block_on_its_own_queue_is_refused) {
    for (int workers = 1; workers <= 3; workers++) {
        fx_executor_config config = sized(workers, workers, 2);
        config.rejection = FX_REJECT_BLOCK;
        fx_executor *executor = make(config);
        pthread_barrier_init(&together, NULL, (unsigned)workers);
        fx_future *futures[3];
        for (int i = 0; i < workers; i++)
            futures[i] = submit_run(executor, submit_until_refused, executor);
        int refusals = 0;
        for (int i = 0; i < workers; i++) {
            fx_future_get(futures[i], KIT_PATIENCE, NULL);
            refusals += fx_future_error(futures[i]) == -EDEADLK;
            fx_future_release(futures[i]);
        }
        /* The one refused is then free to make room for the rest. */
        assert_int_equal(refusals, 1);
        fx_executor_destroy(executor);
        pthread_barrier_destroy(&together);
    }
}

static int forgive(void *unused, int cause, void **result) {
    return 0;
}

static void execute_when_done(fx_future *future, void *executor) {
    CHECK(fx_executor_execute(executor, do_nothing, NULL) == -EAGAIN);
}

TEST(a_timer_thread_never_waits_for_room) {
    for (int own_thread = 0; own_thread < 2; own_thread++) {
        fx_executor_config config = sized(1, 1, 1);
        config.rejection = FX_REJECT_BLOCK;
        fx_executor *executor = make(config);
        gate g;
        occupy(executor, &g, 1);
        assert_int_equal(fx_executor_execute(executor, do_nothing, NULL), 0);
        pledge first = make_pledge(), second = make_pledge();
        fx_future *late = own_thread ? schedule_run(executor, do_nothing, NULL, AN_HOUR)
                                     : fx_future_retain(first.future);
        /* The timeout hands this step to the full pool. */
        fx_future *step;
        fx_step recovery = {.recover = forgive, .executor = executor};
        assert_int_equal(fx_future_then_step(late, &recovery, &step), 0);
        assert_int_equal(fx_future_on_done(late, execute_when_done, executor), 0);
        assert_int_equal(fx_future_cancel_after(late, 1), 0);
        EVENTUALLY(stats_of(executor).rejected == 1);
        assert_int_equal(fx_future_cancel_after(second.future, 1), 0);
        EVENTUALLY(fx_promise_is_cancelled(second.promise));
        gate_open(&g, 1);
        assert_int_equal(finish(step), 0);
        fx_future_release(late);
        fx_promise_complete(first.promise, NULL);
        drop_pledge(first);
        drop_pledge(second);
        fx_executor_destroy(executor);
    }
}

/* What the first worker to leave does in its exit hook. */
typedef struct {
    fx_executor *executor;
    int tasks;
    atomic_int leavers, error;
    atomic_bool over;
} farewell;

static void submit_on_leaving(int worker, void *context) {
    farewell *f = context;
    if (f->leavers++ > 0)
        return;
    for (int i = 0; !f->error && i < f->tasks; i++)
        f->error = fx_executor_execute(f->executor, do_nothing, NULL);
    f->over = true;
}

static void make_with_farewell(farewell *f, int workers) {
    fx_executor_config config = sized(workers, workers, 1);
    config.rejection = FX_REJECT_BLOCK;
    config.on_thread_exit = submit_on_leaving;
    config.context = f;
    f->executor = make(config);
}

TEST(a_retired_worker_is_not_counted_as_a_blocked_worker) {
    farewell f = {.tasks = 1};
    make_with_farewell(&f, 2);
    gate g;
    occupy(f.executor, &g, 2);
    assert_int_equal(fx_executor_execute(f.executor, do_nothing, NULL), 0);
    assert_int_equal(fx_executor_set_core_threads(f.executor, 1), 0);
    assert_int_equal(fx_executor_set_max_threads(f.executor, 1), 0);
    gate_open(&g, 1);
    EVENTUALLY(fx__has_waiters(&f.executor->sched->room) || f.over);
    gate_open(&g, 1);
    EVENTUALLY(f.over);
    fx_executor_destroy(f.executor);
    assert_int_equal(f.error, 0);
}

/* The first task starts a worker in the same seat, which cannot begin until the hook returns. */
TEST(a_retired_worker_that_holds_up_its_successor_is_refused) {
    farewell f = {.tasks = 10};
    make_with_farewell(&f, 1);
    assert_int_equal(fx_executor_execute(f.executor, do_nothing, NULL), 0);
    assert_int_equal(fx_executor_set_keep_alive(f.executor, 1), 0);
    assert_int_equal(fx_executor_set_core_timeout(f.executor, true), 0);
    EVENTUALLY(f.over);
    fx_executor_destroy(f.executor);
    assert_int_equal(f.error, -EDEADLK);
}

TEST(cancelled_tasks_cause_no_rejection_and_hold_no_memory) {
    for (int64_t capacity = 1; capacity <= 1000; capacity *= 1000) {
        fx_executor *executor = make(sized(1, 1, capacity + 1));
        gate g;
        occupy(executor, &g, 1);
        fx_future *survivor = submit_run(executor, do_nothing, NULL);
        uint64_t slots = executor->sched->inbox.least_size;
        for (long i = 0; i < kit_rounds(500000); i++) {
            fx_future *future = submit_run(executor, do_nothing, NULL);
            assert_true(fx_future_cancel(future, false));
            fx_future_release(future);
            assert_true(fx__inbox_depth(&executor->sched->inbox) <= slots);
        }
        assert_int_equal(stats_of(executor).queued, 1);
        assert_int_equal(stats_of(executor).cancelled, kit_rounds(500000));
        gate_open(&g, 1);
        assert_int_equal(finish(survivor), 0);
        assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
        fx_executor_destroy(executor);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(abort_runs_nothing_and_gives_no_future),
        cmocka_unit_test(caller_runs_inline_and_hides_no_failure),
        cmocka_unit_test(a_task_run_by_a_cancelled_caller_is_not_interrupted),
        cmocka_unit_test(discard_succeeds_and_cancels_the_future),
        cmocka_unit_test(discard_oldest_cancels_the_head_of_the_queue),
        cmocka_unit_test(discard_oldest_with_nothing_to_drop_refuses),
        cmocka_unit_test(after_shutdown_every_built_in_policy_refuses),
        cmocka_unit_test(a_custom_policy_refuses_or_handles_or_picks_a_built_in_one),
        cmocka_unit_test(a_blocked_submitter_goes_on_when_a_task_is_cancelled),
        cmocka_unit_test(a_blocked_submitter_goes_on_when_max_is_raised),
        cmocka_unit_test(a_blocked_submitter_wakes_with_an_error_at_shutdown),
        cmocka_unit_test(one_free_place_in_a_long_queue_lets_a_blocked_submitter_in),
        cmocka_unit_test(a_timed_submit_waits_no_less_than_asked_whatever_the_policy),
        cmocka_unit_test(the_last_worker_to_block_on_its_own_queue_is_refused),
        cmocka_unit_test(a_timer_thread_never_waits_for_room),
        cmocka_unit_test(a_retired_worker_is_not_counted_as_a_blocked_worker),
        cmocka_unit_test(a_retired_worker_that_holds_up_its_successor_is_refused),
        cmocka_unit_test(cancelled_tasks_cause_no_rejection_and_hold_no_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
