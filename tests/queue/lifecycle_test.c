/* A queue's timers and its end, and its parent's. */
#include "tests/support/queue_kit.h"

#include <dirent.h>

static fx_future *schedule(fx_executor *executor, int64_t delay) {
    fx_future *future;
    assert_int_equal(fx_executor_schedule(executor, echo, NULL, delay, &future), 0);
    return future;
}

static int count_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    while (readdir(tasks)) // NOLINT(concurrency-mt-unsafe): the stream is ours alone
        count++;
    closedir(tasks);
    return count;
}

TEST(timers_share_the_pools_thread_but_not_their_fate) {
    enum {
        QUEUES = 50
    };
    fx_executor *parent = open_parent(1), *queues[QUEUES];
    fx_future *own = schedule(parent, KIT_PATIENCE), *distant[QUEUES];
    assert_int_equal(finish(schedule(parent, 1)), 0);
    int threads = count_threads();
    for (int i = 0; i < QUEUES; i++) {
        queues[i] = make_queue(parent, queue_at((fx_priority)(i % 3)));
        distant[i] = schedule(queues[i], KIT_PATIENCE);
        assert_int_equal(finish(schedule(queues[i], FX_US(100))), 0);
        assert_int_equal(stats_of(queues[i]).timers, 1);
    }
    assert_true(count_threads() <= threads);
    for (int i = 0; i < QUEUES / 2; i++) {
        assert_int_equal(fx_future_state(distant[i]), FX_FUTURE_PENDING);
        assert_int_equal(fx_executor_destroy(queues[i]), 0);
        assert_int_equal(finish(distant[i]), -ECANCELED);
    }
    assert_int_equal(fx_future_state(own), FX_FUTURE_PENDING);
    close_parent();
    assert_int_equal(finish(own), -ECANCELED);
    for (int i = QUEUES / 2; i < QUEUES; i++) {
        assert_int_equal(finish(distant[i]), -ECANCELED);
        assert_int_equal(fx_executor_destroy(queues[i]), 0);
    }
}

TEST(a_due_timer_waits_its_turn_outside_the_bound) {
    fx_executor *queue = make_queue(open_parent(2), queue_of(1, 0));
    barrier b;
    barrier_init(&b);
    hold(queue, &b, 1);
    atomic_int ticks = 0;
    fx_future *series;
    assert_int_equal(
        fx_executor_schedule_at_fixed_rate(queue, count_up, &ticks, 0, FX_US(100), &series), 0);
    EVENTUALLY(stats_of(queue).timers_due == 1);
    assert_int_equal(ticks, 0);
    barrier_open(&b);
    EVENTUALLY(ticks >= 5);
    fx_executor_shutdown(queue);
    assert_int_equal(finish(series), -ECANCELED);
    fx_executor_destroy(queue);
    close_parent();
    barrier_destroy(&b);
}

TEST(due_timers_that_are_cancelled_do_not_pile_up) {
    fx_executor *queue = make_queue(open_parent(1), queue_of(1, 4));
    barrier b;
    barrier_init(&b);
    hold(queue, &b, 1);
    for (int i = 0; i < 100; i++) {
        fx_future *due = schedule(queue, 0);
        EVENTUALLY(stats_of(queue).timers_due > 0);
        assert_true(fx_future_cancel(due, false));
        fx_future_release(due);
        assert_in_range(stats_of(queue).timers_due, 0, 8);
    }
    barrier_open(&b);
    assert_int_equal(fx_executor_destroy(queue), 0);
    close_parent();
    barrier_destroy(&b);
}

TEST(the_parents_shutdown_lets_its_queues_finish) {
    fx_executor *parent = open_parent(2), *outer = make_queue(parent, queue_at(FX_PRIORITY_HIGH));
    fx_executor *inner = make_queue(outer, queue_at(FX_PRIORITY_LOW)), *late = NULL;
    barrier b;
    barrier_init(&b);
    hold(inner, &b, 1);
    atomic_int runs = 0;
    for (int i = 0; i < 1000; i++)
        assert_int_equal(fx_executor_execute(i % 2 ? inner : outer, count_up, &runs), 0);
    fx_future *delayed = schedule(inner, FX_MS(20));
    assert_int_equal(fx_executor_shutdown(parent), 0);
    assert_int_equal(fx_executor_execute(inner, count_up, &runs), -ESHUTDOWN);
    assert_int_equal(fx_executor_create_queue(&late, parent, NULL), -ESHUTDOWN);
    assert_int_equal(fx_executor_await_termination(parent, 0), -ETIMEDOUT);
    barrier_open(&b);
    assert_int_equal(fx_executor_await_termination(parent, KIT_PATIENCE), 0);
    assert_int_equal(fx_executor_state(inner), FX_EXECUTOR_TERMINATED);
    assert_int_equal(runs, 1000);
    assert_int_equal(finish(delayed), 0);
    close_parent();
    assert_int_equal(fx_executor_create_queue(&late, inner, NULL), -ESHUTDOWN);
    assert_int_equal(fx_executor_schedule(inner, echo, NULL, 1, NULL), -ESHUTDOWN);
    assert_int_equal(fx_executor_destroy(outer), 0);
    assert_int_equal(fx_executor_destroy(inner), 0);
    barrier_destroy(&b);
}

TEST(shutdown_now_of_either_interrupts_and_shows_the_waiting_tasks) {
    for (int of_parent = 0; of_parent < 2; of_parent++) {
        fx_executor *parent = open_parent(2), *queue = make_queue(parent, queue_of(1, 16));
        barrier b;
        barrier_init(&b);
        hold(queue, &b, 1);
        task_counts counts[3] = {0};
        for (int i = 0; i < 3; i++) {
            fx_task task = counted_task(&counts[i]);
            assert_int_equal(fx_executor_execute_task(queue, &task), 0);
        }
        static trail shown;
        shown.length = 0;
        assert_int_equal(
            fx_executor_shutdown_now(of_parent ? parent : queue, trail_unstarted, &shown), 0);
        assert_int_equal(fx_executor_await_termination(queue, KIT_PATIENCE), 0);
        assert_int_equal(shown.length, 3);
        for (int i = 0; i < 3; i++) {
            assert_ptr_equal(shown.steps[i], &counts[i]);
            assert_int_equal(counts[i].runs, 0);
            assert_int_equal(counts[i].cleanups, 1);
        }
        assert_int_equal(stats_of(queue).cancelled, 3);
        if (!of_parent)
            assert_int_equal(finish(submit_run(parent, do_nothing, NULL)), 0);
        fx_executor_destroy(queue);
        close_parent();
        barrier_destroy(&b);
    }
}

TEST(an_emptied_queue_ends_without_waiting_for_its_turn) {
    for (fx_priority priority = FX_PRIORITY_NORMAL; priority <= FX_PRIORITY_LOW; priority++) {
        fx_executor *parent = open_parent(1), *queue = make_queue(parent, queue_at(priority));
        gate g;
        gate_init(&g);
        occupy(parent, &g, 1);
        fx_future *future = submit_run(queue, do_nothing, NULL);
        fx_future_cancel(future, false);
        fx_future_release(future);
        assert_int_equal(fx_executor_destroy(queue), 0);
        gate_open(&g, 1);
        close_parent();
    }
}

typedef struct {
    fx_executor *parent;
    task_counts counts;
    atomic_int accepted;
} race;

static int use_queues_until_refused(void *arg) {
    race *r = arg;
    for (int i = 0;; i++) {
        fx_queue_config config = queue_at((fx_priority)(i % 3));
        config.concurrency = 1 + i % 2;
        fx_executor *queue;
        int error = fx_executor_create_queue(&queue, r->parent, &config);
        if (error)
            return error;
        fx_task task = counted_task(&r->counts);
        for (int j = 0; j < i % 5; j++)
            r->accepted += fx_executor_execute_task(queue, &task) == 0;
        CHECK(fx_executor_destroy(queue) == 0);
    }
}

typedef struct {
    fx_executor *queue;
    atomic_int result;
} victim;

static void destroy_victim(void *arg) {
    victim *v = arg;
    v->result = fx_executor_destroy(v->queue);
}

static void leave_cleanup_on(fx_executor *executor, victim *v) {
    fx_task task = {.run = do_nothing, .arg = v, .cleanup = destroy_victim};
    v->result = 1;
    assert_int_equal(fx_executor_schedule_task(executor, &task, FX_SEC(3600), NULL), 0);
}

static void count_unstarted(const fx_task *task, void *count) {
    ++*(int *)count;
}

/* One sibling is older than the queue whose task destroys it, and one is newer. */
TEST(a_cleanup_under_shutdown_now_may_destroy_any_queue_but_its_own) {
    fx_executor *parent = open_parent(1);
    victim victims[4];
    for (int i = 0; i < 4; i++)
        victims[i].queue = make_queue(parent, queue_of(1, 16));
    for (int i = 0; i < 4; i++)
        leave_cleanup_on(i < 3 ? victims[1].queue : parent, &victims[i]);
    fx_future *waiting[] = {schedule(victims[0].queue, FX_SEC(3600)),
                            schedule(victims[2].queue, FX_SEC(3600))};
    int shown = 0;
    assert_int_equal(fx_executor_shutdown_now(parent, count_unstarted, &shown), 0);
    assert_int_equal(shown, 6);
    for (int i = 0; i < 4; i++)
        assert_int_equal(victims[i].result, i == 1 ? -EDEADLK : 0);
    for (int i = 0; i < 2; i++)
        assert_int_equal(finish(waiting[i]), -ECANCELED);
    assert_int_equal(fx_executor_destroy(victims[1].queue), 0);
    close_parent();
}

TEST(a_queues_last_hook_may_destroy_its_siblings) {
    for (int now = 0; now < 2; now++) {
        fx_executor *parent = open_parent(1);
        victim sibling = {make_queue(parent, queue_of(1, 16)), 1};
        fx_queue_config config = queue_of(1, 16);
        config.on_terminate = destroy_victim;
        config.context = &sibling;
        fx_executor *queue = make_queue(parent, config);
        assert_int_equal(
            now ? fx_executor_shutdown_now(parent, NULL, NULL) : fx_executor_shutdown(parent), 0);
        assert_int_equal(fx_executor_await_termination(parent, KIT_PATIENCE), 0);
        assert_int_equal(sibling.result, 0);
        assert_int_equal(fx_executor_destroy(queue), 0);
        close_parent();
    }
}

TEST(queues_come_and_go_while_the_parent_stops) {
    for (long round = kit_rounds(100); round > 0; round--) {
        race r = {.parent = open_parent(2)};
        side_thread users[2];
        for (int i = 0; i < 2; i++)
            side_start(&users[i], use_queues_until_refused, &r);
        EVENTUALLY(r.accepted > round % 20);
        if (round % 2)
            fx_executor_shutdown(r.parent);
        else
            fx_executor_shutdown_now(r.parent, NULL, NULL);
        for (int i = 0; i < 2; i++)
            assert_int_equal(side_join(&users[i]), -ESHUTDOWN);
        close_parent();
        assert_int_equal(r.counts.cleanups, r.accepted);
        assert_true(round % 2 == 0 || r.counts.runs == r.accepted);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timers_share_the_pools_thread_but_not_their_fate),
        cmocka_unit_test(a_due_timer_waits_its_turn_outside_the_bound),
        cmocka_unit_test(due_timers_that_are_cancelled_do_not_pile_up),
        cmocka_unit_test(a_cleanup_under_shutdown_now_may_destroy_any_queue_but_its_own),
        cmocka_unit_test(a_queues_last_hook_may_destroy_its_siblings),
        cmocka_unit_test(the_parents_shutdown_lets_its_queues_finish),
        cmocka_unit_test(shutdown_now_of_either_interrupts_and_shows_the_waiting_tasks),
        cmocka_unit_test(an_emptied_queue_ends_without_waiting_for_its_turn),
        cmocka_unit_test(queues_come_and_go_while_the_parent_stops),
    };
    return RUN_ON_EACH_PARENT(tests);
}
