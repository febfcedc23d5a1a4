/* A queue's bound, policies, hooks and counts. */
#include "core/executor/queue/queue.h"
#include "tests/support/queue_kit.h"

#include <malloc.h>
#include <string.h>

/* A queue whose every place for a running task is taken. */
static fx_executor *queue;
static barrier b;
static atomic_int runs;

static void open_held(fx_queue_config config) {
    queue = make_queue(open_parent(3), config);
    runs = 0;
    barrier_init(&b);
    hold(queue, &b, config.concurrency);
}

static void close_held(void) {
    barrier_open(&b);
    assert_int_equal(fx_executor_destroy(queue), 0);
    close_parent();
    barrier_destroy(&b);
}

static fx_queue_config rejecting(fx_rejection rejection) {
    fx_queue_config config = queue_of(1, 2);
    config.rejection = rejection;
    return config;
}

static void fill(int count) {
    for (int i = 0; i < count; i++)
        assert_int_equal(fx_executor_execute(queue, count_up, &runs), 0);
}

TEST(the_bound_is_exact) {
    for (int capacity = 0; capacity < 300; capacity = 4 * capacity + 1) {
        open_held(queue_of(2, capacity));
        fill(capacity);
        assert_int_equal(fx_executor_execute(queue, count_up, &runs), -EAGAIN);
        assert_int_equal(
            fx_executor_submit_timed(queue, &(fx_task){.run = do_nothing}, FX_US(100), NULL),
            -ETIMEDOUT);
        assert_int_equal(stats_of(queue).queued, capacity);
        assert_int_equal(stats_of(queue).rejected, 2);
        close_held();
        assert_int_equal(runs, capacity);
    }
}

TEST(with_no_capacity_a_finished_task_has_made_room) {
    queue = make_queue(open_parent(2), queue_of(1, 0));
    for (long i = kit_rounds(2000); i > 0; i--)
        assert_int_equal(finish(submit_run(queue, do_nothing, NULL)), 0);
    fx_executor_destroy(queue);
    close_parent();
}

TEST(a_cancel_gives_back_its_place_and_its_memory) {
    open_held(queue_of(1, 2));
    fill(1);
    size_t before = mallinfo2().uordblks;
    long rounds = kit_rounds(100000);
    for (long i = 0; i < rounds; i++) {
        fx_future *future = submit_run(queue, count_up, &runs);
        assert_true(fx_future_cancel(future, false));
        fx_future_release(future);
    }
    assert_true(mallinfo2().uordblks < before + 100000);
    assert_int_equal(stats_of(queue).cancelled, rounds);
    fill(1);
    assert_int_equal(fx_executor_execute(queue, count_up, &runs), -EAGAIN);
    close_held();
    assert_int_equal(runs, 2);
}

static int answer_caller_runs(fx_executor *executor, const fx_task *task, void *context) {
    return executor == queue ? FX_REJECT_CALLER_RUNS : -EINVAL;
}

TEST(a_full_queue_applies_its_policy) {
    fx_queue_config config = rejecting(FX_REJECT_CUSTOM);
    config.on_reject = answer_caller_runs;
    open_held(config);
    fx_future *oldest = submit_run(queue, count_up, &runs);
    fill(2);
    assert_int_equal(runs, 1);
    assert_int_equal(stats_of(queue).caller_runs, 1);

    assert_int_equal(fx_executor_set_rejection(queue, FX_REJECT_DISCARD), 0);
    assert_int_equal(finish(submit_run(queue, count_up, &runs)), -ECANCELED);
    assert_int_equal(fx_executor_set_rejection(queue, FX_REJECT_DISCARD_OLDEST), 0);
    fill(1);
    assert_int_equal(finish(oldest), -ECANCELED);
    assert_int_equal(stats_of(queue).discarded, 2);
    assert_int_equal(fx_executor_set_max_threads(queue, 2), -ENOTSUP);
    close_held();
    assert_int_equal(runs, 3);
}

static int execute_one(void *unused) {
    return fx_executor_execute(queue, count_up, &runs);
}

TEST(a_blocked_submitter_gets_in_or_hears_of_shutdown) {
    for (int shuts_down = 0; shuts_down < 2; shuts_down++) {
        open_held(rejecting(FX_REJECT_BLOCK));
        fill(2);
        side_thread side;
        side_start(&side, execute_one, NULL);
        if (shuts_down)
            fx_executor_shutdown(queue);
        else
            barrier_open(&b);
        assert_int_equal(side_join(&side), shuts_down ? -ESHUTDOWN : 0);
        close_held();
        assert_int_equal(runs, 3 - shuts_down);
    }
}

typedef struct {
    failure_log failures;
    atomic_int before, after, terminations;
} hook_log;

static void note_before(const fx_task *task, void *log) {
    ((hook_log *)log)->before++;
}

static void note_after(const fx_task *task, int error, void *log) {
    ((hook_log *)log)->after++;
}

static void note_termination(void *log) {
    ((hook_log *)log)->terminations++;
}

TEST(hooks_counts_and_samples_are_its_own) {
    hook_log log = {0};
    fx_queue_config config = FX_QUEUE_CONFIG_INIT;
    config.name = "ledger";
    config.sampling = true;
    config.on_failure = log_failure;
    config.before_task = note_before;
    config.after_task = note_after;
    config.on_terminate = note_termination;
    config.context = &log;
    queue = make_queue(open_parent(2), config);
    int code = 7;
    assert_int_equal(fx_executor_execute(queue, fail_with, &code), 0);
    fx_future_release(submit_run(queue, fail_with, &code));
    assert_int_equal(finish(submit_run(queue, do_nothing, NULL)), 0);
    fx_executor_stats stats = stats_of(queue);
    assert_string_equal(stats.name, "ledger");
    assert_int_equal(stats.completed, 3);
    assert_int_equal(stats.failed, 2);
    assert_int_equal(stats.queue_time.count, 3);
    assert_int_equal(stats.wall_time.count, 3);
    fx_executor_destroy(queue);
    assert_int_equal(log.failures.count, 2);
    assert_int_equal(log.before, 3);
    assert_int_equal(log.after, 3);
    assert_int_equal(log.terminations, 1);
    close_parent();
}

TEST(failures_go_to_the_parents_handler_by_default) {
    hook_log log = {0};
    fx_executor_config config = sized(1, 1, 4);
    config.on_failure = log_failure;
    config.before_task = note_before;
    config.context = &log;
    fx_executor *pool = make(config);
    assert_int_equal(fx_executor_create_queue(&queue, pool, NULL), 0);
    int code = 7;
    assert_int_equal(fx_executor_execute(queue, fail_with, &code), 0);
    fx_executor_destroy(queue);
    assert_int_equal(log.failures.last_error, 7);
    assert_int_equal(log.before, 0);
    fx_executor_destroy(pool);
}

TEST(a_parent_that_discards_its_oldest_never_discards_a_turn) {
    fx_executor_config config = sized(1, 1, 1);
    config.rejection = FX_REJECT_DISCARD_OLDEST;
    fx_executor *pool = make(config);
    queue = make_queue(pool, queue_of(1, 8));
    gate g;
    gate_init(&g);
    occupy(pool, &g, 1);
    fx_future *queued = submit_run(queue, do_nothing, NULL);
    for (int i = 0; i < 10; i++)
        assert_int_equal(fx_executor_execute(pool, do_nothing, NULL), 0);
    gate_open(&g, 1);
    assert_int_equal(finish(queued), 0);
    assert_int_equal(stats_of(pool).discarded, 9);
    fx_executor_destroy(pool);
    fx_executor_destroy(queue);
}

TEST(a_cached_pool_grows_for_its_queues) {
    fx_executor *pool = make(fx_preset_cached(4));
    queue = make_queue(pool, queue_of(4, 8));
    barrier_init(&b);
    hold(queue, &b, 4);
    assert_int_equal(stats_of(pool).pool_size, 4);
    barrier_open(&b);
    fx_executor_destroy(pool);
    fx_executor_destroy(queue);
    barrier_destroy(&b);
}

static void refuses(fx_executor *parent, fx_queue_config config, const char *cause) {
    fx_executor *made = NULL;
    assert_int_equal(fx_executor_create_queue(&made, parent, &config), -EINVAL);
    assert_non_null(strstr(fx_error_detail(), cause));
    assert_null(made);
}

TEST(wrong_settings_are_named) {
    fx_executor *chain[FX_MAX_QUEUE_DEPTH + 1] = {make(sized(1, 1, 1))};
    refuses(NULL, queue_of(1, 1), "NULL");
    refuses(chain[0], queue_of(0, 1), "concurrency");
    refuses(chain[0], queue_of(1, -1), "queue_capacity");
    refuses(chain[0], queue_at((fx_priority)3), "priority");
    refuses(chain[0], rejecting(FX_REJECT_CUSTOM), "on_reject");
    refuses(chain[0], (fx_queue_config){0}, "FX_QUEUE_CONFIG_INIT");
    for (int i = 1; i <= FX_MAX_QUEUE_DEPTH; i++)
        chain[i] = make_queue(chain[i - 1], queue_at((fx_priority)(i % 2)));
    refuses(chain[FX_MAX_QUEUE_DEPTH], queue_of(1, 1), "deep");
    assert_int_equal(finish(submit_run(chain[FX_MAX_QUEUE_DEPTH], do_nothing, NULL)), 0);
    for (int i = 0; i <= FX_MAX_QUEUE_DEPTH; i++)
        assert_int_equal(fx_executor_destroy(chain[i]), 0);
}

/* We play a submitter whose turn is refused after a helper has taken its job. By then the address
 * of its future may be another's. */
TEST(a_refused_submitter_takes_back_no_job_but_its_own) {
    fx_executor *executor = make_queue(open_parent(1), queue_of(1, 4));
    fx_queue *queue = (fx_queue *)executor;
    atomic_int runs = 0;
    fx_item *item = fx__small_block_new(), helped;
    *item = (fx_item){.job = {(uintptr_t)count_up, &runs}};
    assert_int_equal(fx__queue_take_credit(queue, false), 0);
    assert_true(fx__queue_post(queue, item, true));
    fx__lock(&queue->lock);
    assert_true(fx__queue_take(queue, false, &helped));
    assert_int_equal(fx_executor_execute(executor, count_up, &runs), 0);
    assert_false(fx__queue_take_back(queue));
    fx__unlock(&queue->lock);
    assert_int_equal(fx__queue_ask_turn(queue, FX_NO_JOB), 0);
    assert_int_equal(fx_executor_destroy(executor), 0);
    assert_int_equal(runs, 1);
    close_parent();
}

int main(void) {
    const struct CMUnitTest on_each[] = {
        cmocka_unit_test(a_refused_submitter_takes_back_no_job_but_its_own),
        cmocka_unit_test(the_bound_is_exact),
        cmocka_unit_test(with_no_capacity_a_finished_task_has_made_room),
        cmocka_unit_test(a_cancel_gives_back_its_place_and_its_memory),
        cmocka_unit_test(a_full_queue_applies_its_policy),
        cmocka_unit_test(a_blocked_submitter_gets_in_or_hears_of_shutdown),
        cmocka_unit_test(hooks_counts_and_samples_are_its_own),
    };
    const struct CMUnitTest once[] = {
        cmocka_unit_test(failures_go_to_the_parents_handler_by_default),
        cmocka_unit_test(a_parent_that_discards_its_oldest_never_discards_a_turn),
        cmocka_unit_test(a_cached_pool_grows_for_its_queues),
        cmocka_unit_test(wrong_settings_are_named),
    };
    return RUN_ON_EACH_PARENT(on_each) + cmocka_run_group_tests(once, NULL, NULL);
}
