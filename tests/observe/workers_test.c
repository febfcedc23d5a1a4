/* Each worker's statistics. Times are checked against the test's own readings of the clock, taken
 * before and after, so a slow machine only widens the bounds. */
#include "tests/support/forkjoin_kit.h"
#include "tests/support/service_kit.h"
#include "tests/support/waiting_kit.h"

#include <stdlib.h>
#include <string.h>

#define A_WHILE FX_MS(20)

static fx_worker_stats worker_of(fx_executor *executor, int place) {
    fx_worker_stats workers[4];
    CHECK(fx_executor_get_worker_stats(executor, workers, 4) > place);
    return workers[place];
}

static int64_t life(fx_worker_stats worker) {
    return worker.busy_time + worker.searching_time + worker.sleeping_time;
}

/* Waits for the state, and checks that its total, and no other, keeps pace with the clock. */
static void assert_stays(fx_executor *executor, int place, fx_worker_state state) {
    for (int64_t give_up = fx_now() + KIT_PATIENCE; fx_now() < give_up;) {
        int64_t earliest = fx_now();
        fx_worker_stats a = worker_of(executor, place);
        fx_sleep(A_WHILE);
        fx_worker_stats b = worker_of(executor, place);
        int64_t grown = state == FX_WORKER_BUSY        ? b.busy_time - a.busy_time
                        : state == FX_WORKER_SEARCHING ? b.searching_time - a.searching_time
                                                       : b.sleeping_time - a.sleeping_time;
        if (a.state == state && b.state == state && grown == life(b) - life(a) &&
            grown >= A_WHILE && grown <= fx_now() - earliest)
            return;
    }
    fail_msg("worker %d did not spend its time in state %d", place, state);
}

TEST(time_is_counted_in_the_middle_of_a_task_and_of_a_sleep) {
    int64_t before = fx_now();
    fx_executor *executor = make_either(1, NULL);
    gate g;
    gate_init(&g);
    occupy(executor, &g, 1);
    int64_t started = fx_now();
    assert_stays(executor, 0, FX_WORKER_BUSY);
    int64_t least = fx_now() - started;
    fx_worker_stats worker = worker_of(executor, 0);
    assert_in_range(worker.running_time, least, fx_now() - before);
    assert_in_range(worker.busy_time, least, fx_now() - before);

    gate_open(&g, 1);
    assert_stays(executor, 0, FX_WORKER_SLEEPING);
    least = fx_now() - started;
    worker = worker_of(executor, 0);
    assert_in_range(life(worker), least, fx_now() - before);
    assert_int_equal(worker.running_time, 0);
    fx_executor_destroy(executor);
}

TEST(totals_never_fall_and_end_at_the_life_of_the_thread) {
    int64_t before = fx_now();
    fx_executor *executor = make_either(1, NULL);
    assert_int_equal(finish(submit_run(executor, do_nothing, NULL)), 0);
    int64_t started = fx_now();
    fx_worker_stats last = worker_of(executor, 0);
    for (long i = 0; i < kit_rounds(20000); i++) {
        fx_future *future = submit_run(executor, do_nothing, NULL);
        fx_worker_stats next = worker_of(executor, 0);
        assert_true(next.busy_time >= last.busy_time && next.running_time >= 0);
        assert_true(next.searching_time >= last.searching_time);
        assert_true(next.sleeping_time >= last.sleeping_time);
        last = next;
        assert_int_equal(finish(future), 0);
    }
    /* Outgrows anything that a reader has credited too soon. */
    assert_stays(executor, 0, FX_WORKER_SLEEPING);
    int64_t least = fx_now() - started;
    fx_executor_shutdown(executor);
    assert_int_equal(fx_executor_await_termination(executor, KIT_PATIENCE), 0);
    last = worker_of(executor, 0);
    assert_int_equal(last.state, FX_WORKER_ABSENT);
    assert_in_range(life(last), least, fx_now() - before);
    assert_int_equal(life(worker_of(executor, 0)), life(last));
    fx_executor_destroy(executor);
}

TEST(a_worker_that_spins_is_searching) {
    fx_executor_config config = fx_preset_single(1);
    config.spin = AN_HOUR;
    fx_executor *executor = make(config);
    assert_int_equal(finish(submit_run(executor, do_nothing, NULL)), 0);
    assert_stays(executor, 0, FX_WORKER_SEARCHING);
    fx_executor_destroy(executor);
}

TEST(a_new_thread_carries_on_without_the_time_between) {
    fx_executor_config config = sized(0, 1, 1);
    config.keep_alive = FX_US(1);
    fx_executor *executor = make(config);
    int64_t most = 0, so_far = 0;
    for (int i = 0; i < 2; i++) {
        int64_t before = fx_now();
        assert_int_equal(finish(submit_run(executor, do_nothing, NULL)), 0);
        EVENTUALLY(worker_of(executor, 0).state == FX_WORKER_ABSENT);
        most += fx_now() - before;
        fx_sleep(A_WHILE);
        assert_in_range(life(worker_of(executor, 0)), so_far + 1, most);
        so_far = life(worker_of(executor, 0));
    }
    assert_int_equal(fx_executor_get_worker_stats(executor, NULL, 0), 1);
    fx_executor_destroy(executor);
}

/* ---- Fork-join */

/* A join whose right side is stolen, and then held at the gate. */
typedef struct {
    fx_forkjoin *pool;
    gate g;
    atomic_int joiner;
} held_join;

static int await_thief(void *arg) {
    held_join *join = arg;
    gate_await(&join->g, 1);
    join->joiner = fx_worker_index();
    return 0;
}

static int run_held_join(void *arg) {
    held_join *join = arg;
    return fx_parallel_join(join->pool, await_thief, join, gate_task, &join->g);
}

static fx_future *start_held_join(held_join *join, fx_executor *executor) {
    gate_init(&join->g);
    join->joiner = -1;
    fx_future *future = submit_run(executor, run_held_join, join);
    EVENTUALLY(join->joiner >= 0);
    return future;
}

static void check_wait_in_join(int64_t spin, fx_worker_state expected) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = 2;
    config.spin = spin;
    held_join join;
    assert_int_equal(fx_forkjoin_create(&join.pool, &config), 0);
    fx_executor *executor = fx_forkjoin_executor(join.pool);
    fx_future *future = start_held_join(&join, executor);
    int joiner = worker_of(executor, 0).worker == join.joiner ? 0 : 1;
    assert_stays(executor, joiner, expected);
    assert_stays(executor, 1 - joiner, FX_WORKER_BUSY);
    gate_open(&join.g, 1);
    assert_int_equal(finish(future), 0);
    fx_forkjoin_destroy(join.pool);
}

TEST(a_worker_that_waits_in_a_join_is_not_busy) {
    check_wait_in_join(0, FX_WORKER_SLEEPING);
    check_wait_in_join(AN_HOUR, FX_WORKER_SEARCHING);
}

TEST(to_wait_in_another_pools_join_is_to_be_busy) {
    fx_executor *executor = make(fx_preset_single(1));
    held_join join = {.pool = make_forkjoin(2)};
    fx_future *future = start_held_join(&join, executor);
    assert_stays(executor, 0, FX_WORKER_BUSY);
    gate_open(&join.g, 1);
    assert_int_equal(finish(future), 0);
    end_forkjoin(join.pool);
    fx_executor_destroy(executor);
}

static int watch_team(void *executor) {
    meeting both = {.expected = 2};
    CHECK(fx_parallel_join(NULL, meet, &both, meet, &both) == 0);
    assert_stays(executor, 0, FX_WORKER_SLEEPING);
    assert_stays(executor, 1, FX_WORKER_SLEEPING);
    return 0;
}

TEST(a_worker_lent_to_an_idle_team_is_not_busy_even_after_shutdown) {
    fx_forkjoin *pool = make_forkjoin(3);
    fx_executor *executor = fx_forkjoin_executor(pool);
    assert_int_equal(fx_forkjoin_limit(pool, 2, watch_team, executor), 0);
    fx_executor_shutdown(executor);
    assert_int_equal(fx_executor_await_termination(executor, KIT_PATIENCE), 0);
    assert_int_equal(fx_forkjoin_limit(pool, 2, watch_team, executor), 0);
    end_forkjoin(pool);
}

/* ---- Fibers */

static double metric(fx_executor *executor, const char *series) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    CHECK(fx_write_prometheus(out, &executor, 1) == 0);
    fclose(out);
    const char *line = strstr(text, series);
    CHECK(line);
    double value = strtod(line + strlen(series), NULL);
    free(text);
    return value;
}

typedef struct {
    fx_latch *answer;
    atomic_int waiting, served;
} downstream;

static int request(void *arg) {
    downstream *d = arg;
    d->waiting++;
    int error = fx_latch_wait(d->answer, FX_FOREVER);
    d->served++;
    return error;
}

static int blocked_carrier;

static int block(void *g) {
    blocked_carrier = fx_worker_index();
    return gate_task(g);
}

static double carrier_metric(fx_executor *executor, const char *name, int carrier) {
    char series[128];
    snprintf(series, sizeof series, "\nfastexec_%s{pool=\"fastexec\",worker=\"%d\"} ", name,
             carrier);
    return metric(executor, series);
}

TEST(one_blocking_call_that_makes_requests_late_shows_in_the_first_scrape) {
    int requests = (int)kit_rounds(1000);
    fx_executor *executor = make_fibers(on_carriers(2));
    downstream d = {0};
    assert_int_equal(fx_latch_create(&d.answer, 1), 0);
    for (int i = 0; i < requests; i++)
        assert_int_equal(fx_executor_execute(executor, request, &d), 0);
    EVENTUALLY(d.waiting == requests);
    gate g;
    gate_init(&g);
    fx_future *blocker = submit_run(executor, block, &g);
    gate_await(&g, 1);
    fx_latch_count_down(d.answer);
    fx_sleep(A_WHILE);

    double running = carrier_metric(executor, "worker_task_running_seconds", blocked_carrier);
    assert_true(running * 1e9 >= A_WHILE);
    EVENTUALLY(worker_of(executor, 1 - blocked_carrier).fibers == 0);
    int late = requests - d.served;
    print_message("%d of %d requests are late\n", late, requests);
    assert_true(carrier_metric(executor, "worker_fibers", blocked_carrier) == late + 1);
    assert_true(metric(executor, "\nfastexec_tasks_queued{pool=\"fastexec\"} ") == 0);
    assert_stays(executor, 1 - blocked_carrier, FX_WORKER_SLEEPING);
    assert_true(carrier_metric(executor, "worker_task_running_seconds", 1 - blocked_carrier) == 0);

    gate_open(&g, 1);
    assert_int_equal(finish(blocker), 0);
    fx_executor_destroy(executor);
    fx_latch_destroy(d.answer);
}

/* Takes many turns, each long enough to deserve a stamp, and then blocks in one. */
typedef struct {
    gate g;
    int64_t last_switch; /* began no sooner */
} taker;

static int take_turns(void *arg) {
    taker *t = arg;
    for (int i = 0; i < 20; i++) {
        burn(FX_MS(1));
        t->last_switch = fx_now();
        fx_yield();
    }
    return gate_task(&t->g);
}

TEST(a_switch_starts_the_running_time_afresh) {
    fx_executor *executor = make_fibers(on_carriers(1));
    taker t;
    gate_init(&t.g);
    fx_future *future = submit_run(executor, take_turns, &t);
    gate_await(&t.g, 1);
    fx_sleep(A_WHILE);
    int64_t running = worker_of(executor, 0).running_time;
    assert_in_range(running, A_WHILE, fx_now() - t.last_switch);
    gate_open(&t.g, 1);
    assert_int_equal(finish(future), 0);
    fx_executor_destroy(executor);
}

TEST(tasks_that_turn_slow_in_one_batch_are_not_taken_for_one_long_task) {
    enum {
        SLOW = 8
    };
    fx_executor_config config = fx_preset_single(FX_UNBOUNDED);
    config.sampling = false;
    fx_executor *executor = make(config);
    gate g;
    gate_init(&g);
    occupy(executor, &g, 1);
    for (int i = 0; i < 2000 + SLOW; i++)
        assert_int_equal(fx_executor_execute(executor, i < 2000 ? do_nothing : gate_task, &g), 0);
    for (int i = 0; i < SLOW; i++) {
        int64_t before = fx_now();
        gate_open(&g, 1);
        gate_await(&g, 1);
        worker_of(executor, 0);
        fx_sleep(FX_MS(1));
        int64_t running = worker_of(executor, 0).running_time;
        assert_in_range(running, FX_MS(1), fx_now() - before);
    }
    gate_open(&g, 1);
    fx_executor_destroy(executor);
}

TEST(the_count_is_returned_and_no_more_than_the_capacity_is_filled) {
    enum {
        WORKERS = 100
    };
    fx_executor *executor = make(fx_preset_fixed(WORKERS, 1));
    assert_int_equal(fx_executor_get_worker_stats(executor, NULL, 0), 0);
    assert_int_equal(fx_executor_prestart_all(executor), WORKERS);
    fx_worker_stats workers[WORKERS] = {[WORKERS - 1].worker = -1};
    assert_int_equal(fx_executor_get_worker_stats(executor, workers, WORKERS - 1), WORKERS);
    for (int i = 0; i < WORKERS; i++)
        assert_int_equal(workers[i].worker, i < WORKERS - 1 ? i : -1);
    assert_int_equal(fx_executor_get_worker_stats(executor, NULL, 1), -EINVAL);
    assert_string_equal(fx_error_detail(), "workers is NULL");
    assert_int_equal(fx_executor_get_worker_stats(NULL, workers, 1), -EINVAL);
    fx_executor_destroy(executor);
}

int main(void) {
    const struct CMUnitTest on_both[] = {
        cmocka_unit_test(time_is_counted_in_the_middle_of_a_task_and_of_a_sleep),
        cmocka_unit_test(totals_never_fall_and_end_at_the_life_of_the_thread),
    };
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_worker_that_spins_is_searching),
        cmocka_unit_test(a_new_thread_carries_on_without_the_time_between),
        cmocka_unit_test(a_worker_that_waits_in_a_join_is_not_busy),
        cmocka_unit_test(to_wait_in_another_pools_join_is_to_be_busy),
        cmocka_unit_test(a_worker_lent_to_an_idle_team_is_not_busy_even_after_shutdown),
        cmocka_unit_test(one_blocking_call_that_makes_requests_late_shows_in_the_first_scrape),
        cmocka_unit_test(a_switch_starts_the_running_time_afresh),
        cmocka_unit_test(tasks_that_turn_slow_in_one_batch_are_not_taken_for_one_long_task),
        cmocka_unit_test(the_count_is_returned_and_no_more_than_the_capacity_is_filled),
    };
    return RUN_ON_BOTH_KINDS(on_both) + cmocka_run_group_tests(tests, NULL, NULL);
}
