#include "tests/support/service_kit.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    RUNS = 6
};

#define PERIOD FX_MS(2)

/* Plain data, so that the sanitizer would see runs that overlap or miss each other's writes. */
typedef struct {
    fx_future *future;
    sem_t has_future;
    int runs;
    int64_t due[RUNS], started[RUNS], ended[RUNS];
} diary;

/* The first run overruns by many periods, as if the process had been stopped. */
static int keep_diary(void *arg) {
    diary *d = arg;
    int run = d->runs++;
    if (run == 0)
        sem_await(&d->has_future);
    d->started[run] = fx_now();
    d->due[run] = d->started[run] + fx_future_remaining_delay(d->future); /* at most that */
    if (run == 0)
        fx_sleep(2 * RUNS * PERIOD);
    d->ended[run] = fx_now();
    if (run == RUNS - 1)
        CHECK(fx_future_cancel(d->future, false));
    return 0;
}

/* Returns a time no later than the first run was due. */
static int64_t run_series(diary *d, fx_repeat repeat) {
    fx_executor *executor = make_either(4, NULL);
    sem_init(&d->has_future, 0, 0);
    int64_t start = fx_now();
    assert_int_equal(
        fx_executor_schedule_periodic(executor, &(fx_task){.run = keep_diary, .arg = d},
                                      &(fx_periodic){PERIOD, PERIOD, repeat, false}, &d->future),
        0);
    sem_post(&d->has_future);
    assert_int_equal(fx_future_get(d->future, KIT_PATIENCE, NULL), -ECANCELED);
    fx_executor_destroy(executor);
    fx_future_release(d->future);
    assert_int_equal(d->runs, RUNS);
    for (int i = 1; i < RUNS; i++)
        assert_true(d->started[i] >= d->ended[i - 1]);
    return start + PERIOD;
}

TEST(a_fixed_rate_catches_up) {
    diary d = {0};
    int64_t first = run_series(&d, FX_FIXED_RATE);
    for (int i = 0; i < RUNS; i++) {
        assert_true(d.started[i] >= first + i * PERIOD);
        assert_true(d.due[i] <= d.started[0] + i * PERIOD);
    }
}

TEST(a_fixed_rate_can_skip_missed_runs) {
    diary d = {0};
    int64_t first = run_series(&d, FX_FIXED_RATE_SKIP);
    for (int i = 1; i < RUNS; i++)
        assert_true(d.started[i] >= first + (2 * RUNS + i) * PERIOD);
}

TEST(a_fixed_delay_counts_from_the_end_of_a_run) {
    diary d = {0};
    run_series(&d, FX_FIXED_DELAY);
    for (int i = 1; i < RUNS; i++)
        assert_true(d.started[i] >= d.ended[i - 1] + PERIOD);
}

enum {
    PERIODS_STOPPED = 50
};

_Noreturn static void count_runs_across_a_stop(fx_repeat repeat) {
    fx_executor *executor = make_either(2, NULL);
    atomic_int runs = 0;
    fx_task task = {.run = count_up, .arg = &runs};
    int64_t start = fx_now();
    CHECK(fx_executor_schedule_periodic(executor, &task, &(fx_periodic){0, PERIOD, repeat, false},
                                        NULL) == 0);
    raise(SIGSTOP);
    if (repeat == FX_FIXED_RATE)
        EVENTUALLY(atomic_load(&runs) > (fx_now() - start) / PERIOD - PERIODS_STOPPED / 2);
    fx_sleep(5 * PERIOD);
    fx_executor_destroy(executor);
    int64_t most = (fx_now() - start) / PERIOD + 1;
    _exit(runs > (repeat == FX_FIXED_RATE ? most : most - PERIODS_STOPPED + 3));
}

TEST(a_stopped_process_catches_up_or_skips_as_chosen) {
    for (int repeat = FX_FIXED_RATE; repeat <= FX_FIXED_RATE_SKIP; repeat++) {
        pid_t child = fork();
        assert_true(child >= 0);
        if (child == 0)
            count_runs_across_a_stop((fx_repeat)repeat);
        int status = -1;
        assert_int_equal(waitpid(child, &status, WUNTRACED), child);
        fx_sleep(PERIODS_STOPPED * PERIOD);
        kill(child, SIGCONT);
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
}

TEST(a_failed_run_is_reported_and_the_series_goes_on) {
    failure_log log = {0};
    fx_executor *executor = make_either(1, &log);
    fx_future *future;
    assert_int_equal(
        fx_executor_schedule_with_fixed_delay(executor, fail_with, &(int){5}, 0, 1000, &future), 0);
    EVENTUALLY(atomic_load(&log.count) >= 3);
    assert_int_equal(fx_future_state(future), FX_FUTURE_PENDING);
    assert_int_equal(log.last_error, 5);
    fx_executor_shutdown(executor);
    assert_int_equal(fx_executor_await_termination(executor, KIT_PATIENCE), 0);
    assert_int_equal(log.count, stats_of(executor).completed);
    assert_int_equal(stats_of(executor).cancelled, 1);
    fx_executor_destroy(executor);
    assert_int_equal(finish(future), -ECANCELED);
}

TEST(a_series_can_stop_at_its_first_failure) {
    failure_log log = {0};
    fx_executor *executor = make_either(1, &log);
    fx_future *future;
    fx_periodic periodic = {.period = 1000, .stop_on_failure = true};
    fx_task task = {.run = fail_with, .arg = &(int){5}};
    assert_int_equal(fx_executor_schedule_periodic(executor, &task, &periodic, &future), 0);
    assert_int_equal(fx_future_get(future, KIT_PATIENCE, NULL), FX_FAILED);
    assert_int_equal(fx_future_error(future), 5);
    assert_int_equal(stats_of(executor).completed, 1);
    fx_executor_destroy(executor);
    fx_future_release(future);
    assert_int_equal(log.count, 0);
}

TEST(an_interrupted_run_is_no_failure) {
    for (int by_shutdown = 0; by_shutdown < 2; by_shutdown++) {
        failure_log log = {0};
        fx_executor *executor = make_either(1, &log);
        sem_t started;
        sem_init(&started, 0, 0);
        fx_future *future;
        assert_int_equal(
            fx_executor_schedule_at_fixed_rate(executor, post_then_sleep, &started, 0, 1, &future),
            0);
        sem_await(&started);
        if (by_shutdown)
            fx_executor_shutdown_now(executor, NULL, NULL);
        else
            fx_future_cancel(future, true);
        assert_int_equal(finish(future), -ECANCELED);
        fx_executor_destroy(executor);
        assert_int_equal(log.count, 0);
    }
}

TEST(cleanup_runs_once_whenever_the_cancel_comes) {
    fx_executor *executor = make_either(2, NULL);
    atomic_int cleanups = 0;
    fx_task task = {.run = do_nothing, .arg = &cleanups, .cleanup = count_cleanup};
    long rounds = kit_rounds(4000);
    for (long i = 0; i < rounds; i++) {
        fx_future *future;
        assert_int_equal(
            fx_executor_schedule_periodic(executor, &task, &(fx_periodic){.period = 1}, &future),
            0);
        fx_sleep(i % 16 * FX_US(3));
        assert_true(fx_future_cancel(future, false));
        fx_future_release(future);
    }
    fx_executor_destroy(executor);
    assert_int_equal(cleanups, rounds);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fixed_rate_catches_up),
        cmocka_unit_test(a_fixed_rate_can_skip_missed_runs),
        cmocka_unit_test(a_fixed_delay_counts_from_the_end_of_a_run),
        cmocka_unit_test(a_stopped_process_catches_up_or_skips_as_chosen),
        cmocka_unit_test(a_failed_run_is_reported_and_the_series_goes_on),
        cmocka_unit_test(a_series_can_stop_at_its_first_failure),
        cmocka_unit_test(an_interrupted_run_is_no_failure),
        cmocka_unit_test(cleanup_runs_once_whenever_the_cancel_comes),
    };
    return RUN_ON_BOTH_KINDS(tests);
}
