/* What a body takes from the task beneath it, and leaves to the next: interrupts, groups, locks. */
#include "core/task/relay.h"
#include "tests/support/service_kit.h"

#include <errno.h>

typedef struct {
    fx_executor *executor;
    sem_t started;
    atomic_int ended;
    int depth;
    fx_scope *scope;
} outing;

static int submit_and_cancel(fx_executor *executor, fx_run_fn fn, outing *o, int starts) {
    sem_init(&o->started, 0, 0);
    fx_future *future = submit_run(executor, fn, o);
    while (starts-- > 0)
        sem_await(&o->started);
    CHECK(fx_future_cancel(future, true));
    return finish(future);
}

static fx_scope *open_scope(fx_executor *executor) {
    fx_scope *scope;
    CHECK(fx_scope_open(&scope, executor, FX_SCOPE_ALL_SUCCEED, FX_FOREVER) == 0);
    return scope;
}

static void spawn(fx_scope *scope, fx_run_fn fn, void *arg) {
    CHECK(fx_scope_fork_task(scope, &(fx_task){.run = fn, .arg = arg}, NULL) == 0);
}

static int sleep_until_interrupted(void *arg) {
    outing *o = arg;
    CHECK(post_then_sleep(&o->started) == -EINTR);
    o->ended++;
    return -EINTR;
}

/* ---- Interrupts go down the tree */

static int descend(void *arg) {
    outing *o = arg;
    if (o->depth-- == 0)
        return sleep_until_interrupted(o);
    fx_scope *scope = open_scope(o->executor);
    spawn(scope, descend, o);
    int error = fx_scope_join(scope, NULL);
    fx_scope_close(scope);
    return error;
}

TEST(an_interrupt_reaches_the_bottom_of_deeply_nested_scopes) {
    for (int workers = 1; workers <= 3; workers += 2) {
        outing o = {.executor = make_either(workers, NULL), .depth = (int)kit_rounds(1000)};
        assert_int_equal(submit_and_cancel(o.executor, descend, &o, 1), -ECANCELED);
        fx_executor_destroy(o.executor);
        assert_int_equal(o.ended, 1);
    }
}

static int fork_then_look_away(void *arg) {
    outing *o = arg;
    fx_scope *scope = open_scope(o->executor);
    spawn(scope, sleep_until_interrupted, o);
    EVENTUALLY(o->ended == 1);
    CHECK(fx_scope_join(scope, NULL) == -EINTR);
    fx_scope_close(scope);
    return 0;
}

TEST(subtasks_are_interrupted_while_their_parent_is_busy) {
    for (int by_shutdown = 0; by_shutdown < 2; by_shutdown++) {
        fx_executor *parents = make_either(1, NULL);
        outing o = {.executor = make_either(1, NULL)};
        if (by_shutdown) {
            sem_init(&o.started, 0, 0);
            assert_int_equal(fx_executor_execute(parents, fork_then_look_away, &o), 0);
            sem_await(&o.started);
            fx_executor_shutdown_now(parents, NULL, NULL);
        } else {
            submit_and_cancel(parents, fork_then_look_away, &o, 1);
        }
        fx_executor_destroy(parents);
        assert_int_equal(o.ended, 1);
        fx_executor_destroy(o.executor);
    }
}

TEST(a_subtask_that_its_forker_runs_is_interrupted_too) {
    fx_executor_config config = sized(1, 1, 0);
    config.rejection = FX_REJECT_CALLER_RUNS;
    outing o = {.executor = make(config), .depth = 3};
    submit_and_cancel(o.executor, descend, &o, 1);
    fx_executor_destroy(o.executor);
    assert_int_equal(o.ended, 1);
}

static int open_and_return(void *arg) {
    outing *o = arg;
    o->scope = open_scope(o->executor);
    return 0;
}

TEST(a_scope_outlives_the_task_that_opened_it_untouched) {
    fx_executor *parents = make_either(1, NULL);
    outing o = {.executor = make_either(1, NULL)};
    assert_int_equal(fx_executor_execute(parents, open_and_return, &o), 0);
    assert_int_equal(fx_executor_await_idle(parents, FX_FOREVER), 0);
    fx_executor_shutdown_now(parents, NULL, NULL);
    fx_executor_destroy(parents);
    spawn(o.scope, count_up, &o.ended);
    assert_int_equal(fx_scope_join(o.scope, NULL), 0);
    fx_scope_close(o.scope);
    assert_int_equal(o.ended, 1);
    fx_executor_destroy(o.executor);
}

static int close_scope(void *scope) {
    fx_scope_close(scope);
    return 0;
}

static int hand_scopes_away(void *executor) {
    for (int i = 0; i < 1000; i++)
        CHECK(finish(submit_run(executor, close_scope, open_scope(executor))) == 0);
    int kept = 0;
    for (const fx_relay *relay = fx__current->record.relays; relay; relay = relay->older)
        kept++;
    CHECK(kept < 20);
    return 0;
}

TEST(scopes_that_others_close_do_not_pile_up_on_their_opener) {
    fx_executor *executor = make_either(2, NULL);
    assert_int_equal(finish(submit_run(executor, hand_scopes_away, executor)), 0);
    fx_executor_destroy(executor);
}

static int wait_on_both_sides(void *arg) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = 2;
    fx_forkjoin *pool;
    CHECK(fx_forkjoin_create(&pool, &config) == 0);
    int error = fx_parallel_join(pool, sleep_until_interrupted, arg, sleep_until_interrupted, arg);
    CHECK(error == -EINTR);
    fx_forkjoin_destroy(pool);
    return error;
}

TEST(forked_work_on_another_thread_sees_the_interrupt) {
    outing o = {.executor = make_either(1, NULL)};
    submit_and_cancel(o.executor, wait_on_both_sides, &o, 2);
    fx_executor_destroy(o.executor);
    assert_int_equal(o.ended, 2);
}

/* ---- Shields */

static int nap(void *counter) {
    CHECK(!fx_interrupted() && fx_sleep(FX_US(200)) == 0);
    return count_up(counter);
}

static int nap_in_call(void *counter, void **result) {
    return nap(counter);
}

static int roll_back(void *arg) {
    outing *o = arg;
    pledge p = make_pledge();
    CHECK(fx_future_get(p.future, FX_US(100), NULL) == -ETIMEDOUT);
    CHECK(fx_promise_complete(p.promise, NULL));
    drop_pledge(p);
    CHECK(fx_call_blocking(o->executor, nap_in_call, &o->ended, NULL) == 0);
    CHECK(fx_parallel_join(NULL, nap, &o->ended, nap, &o->ended) == 0);
    fx_scope *scope = open_scope(o->executor);
    spawn(scope, nap, &o->ended);
    CHECK(fx_scope_join(scope, NULL) == 0);
    fx_scope_close(scope);
    return 7;
}

static int roll_back_when_interrupted(void *o) {
    CHECK(post_then_sleep(&((outing *)o)->started) == -EINTR);
    CHECK(fx_shield(roll_back, o) == 7 && fx_interrupted());
    return 0;
}

static int roll_back_in_a_join(void *o) {
    return fx_parallel_join(NULL, roll_back_when_interrupted, o, do_nothing, NULL);
}

TEST(an_interrupted_task_can_wait_under_a_shield) {
    assert_int_equal(fx_shield(NULL, NULL), -EINVAL);
    for (int forked = 0; forked < 2; forked++) {
        fx_executor *requests = make_either(1, NULL);
        outing o = {.executor = make(sized(1, 1, 10))};
        submit_and_cancel(requests, forked ? roll_back_in_a_join : roll_back_when_interrupted, &o,
                          1);
        fx_executor_shutdown_now(requests, NULL, NULL);
        fx_executor_destroy(requests);
        assert_int_equal(o.ended, 4);
        fx_executor_destroy(o.executor);
    }
}

/* ---- Nothing is inherited */

static void cover(size_t begin, size_t end, void *covered) {
    *(atomic_int *)covered += (int)(end - begin);
}

static int cover_all(void *covered) {
    return fx_parallel_for(NULL, 0, 100000, 100, cover, covered);
}

static int cover_after(void *covered, void *input, void **result) {
    return cover_all(covered);
}

typedef struct {
    fx_group group;
    fx_executor *executor;
    atomic_int covered;
} stopper;

static int stop_then_run_others(void *arg) {
    stopper *s = arg;
    fx_group_cancel(&s->group);
    fx_future *task = submit_run(s->executor, cover_all, &s->covered), *step;
    CHECK(fx_future_get(task, FX_FOREVER, NULL) == 0);
    CHECK(fx_future_then(task, cover_after, &s->covered, &step) == 0);
    CHECK(finish(step) == 0 && finish(task) == 0 && fx_group_stopped());
    return 0;
}

static int run_stopped_group(void *arg) {
    stopper *s = arg;
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = 1;
    fx_forkjoin *pool;
    CHECK(fx_forkjoin_create(&pool, &config) == 0 && fx_group_init(&s->group, pool) == 0);
    CHECK(fx_group_fork(&s->group, stop_then_run_others, s) == 0);
    CHECK(fx_group_join(&s->group) == -ECANCELED);
    return fx_forkjoin_destroy(pool);
}

TEST(a_task_or_step_run_inside_a_stopped_group_is_no_part_of_it) {
    stopper s = {.executor = make_either(1, NULL)};
    assert_int_equal(finish(submit_run(s.executor, run_stopped_group, &s)), 0);
    assert_int_equal(s.covered, 200000);
    fx_executor_destroy(s.executor);
}

typedef struct {
    fx_mutex *mutex;
    fx_rwlock *rwlock;
} locks;

static int keep_locks(void *arg) {
    locks *l = arg;
    CHECK(fx_mutex_unlock(l->mutex) == -EPERM && fx_rwlock_write_unlock(l->rwlock) == -EPERM);
    CHECK(fx_mutex_lock(l->mutex, 0) == 0 && fx_rwlock_write_lock(l->rwlock, 0) == 0);
    return 0;
}

static int keep_locks_after(void *l, void *input, void **result) {
    return keep_locks(l);
}

static void keep_locks_when_done(fx_future *future, void *l) {
    keep_locks(l);
}

TEST(a_body_that_returns_with_a_lock_fails_and_lets_go) {
    failure_log log = {0};
    fx_executor *executor = make_either(1, &log);
    locks l;
    assert_int_equal(fx_mutex_create(&l.mutex) | fx_rwlock_create(&l.rwlock), 0);
    assert_int_equal(fx_executor_execute(executor, keep_locks, &l), 0);
    assert_int_equal(fx_executor_execute(executor, keep_locks, &l), 0);
    assert_int_equal(error_of(submit_run(executor, keep_locks, &l)), -EOWNERDEAD);
    assert_true(log.count == 2 && log.last_error == -EOWNERDEAD);

    fx_future *timer = schedule_run(executor, do_nothing, NULL, AN_HOUR), *step;
    pledge p = make_pledge();
    assert_int_equal(fx_future_then(p.future, keep_locks_after, &l, &step), 0);
    assert_true(fx_promise_complete(p.promise, NULL));
    assert_int_equal(error_of(step), -EOWNERDEAD);
    drop_pledge(p);
    assert_int_equal(fx_future_on_done(timer, keep_locks_when_done, &l), 0);
    assert_int_equal(fx_future_cancel_after(timer, 1), 0);
    fx_future_release(timer);
    EVENTUALLY(log.count == 3);

    assert_int_equal(fx_rwlock_read_lock(l.rwlock, 0) | fx_rwlock_read_unlock(l.rwlock), 0);
    fx_executor_destroy(executor);
    fx_mutex_destroy(l.mutex);
    fx_rwlock_destroy(l.rwlock);
}

static int try_the_mutex(void *mutex, void *input, void **result) {
    CHECK(fx_mutex_unlock(mutex) == -EPERM);
    CHECK(fx_mutex_lock(mutex, FX_FOREVER) == -EDEADLK);
    return 0;
}

static int unlock(void *mutex) {
    return fx_mutex_unlock(mutex);
}

static int hold_and_run_a_step(void *unused) {
    fx_mutex *older, *newer;
    CHECK(fx_mutex_create(&older) == 0 && fx_mutex_create(&newer) == 0);
    CHECK(fx_mutex_lock(older, 0) == 0 && fx_mutex_lock(newer, 0) == 0);
    pledge p = make_pledge();
    CHECK(fx_future_then(p.future, try_the_mutex, older, NULL) == 0);
    CHECK(fx_promise_complete(p.promise, NULL));
    drop_pledge(p);
    CHECK(fx_shield(unlock, older) == 0);
    fx_mutex_destroy(older);
    fx_mutex_destroy(newer);
    return 0;
}

TEST(a_lock_belongs_to_its_task_alone) {
    fx_executor *executor = make_either(1, NULL);
    assert_int_equal(finish(submit_run(executor, hold_and_run_a_step, NULL)), 0);
    fx_executor_destroy(executor);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_interrupt_reaches_the_bottom_of_deeply_nested_scopes),
        cmocka_unit_test(subtasks_are_interrupted_while_their_parent_is_busy),
        cmocka_unit_test(a_subtask_that_its_forker_runs_is_interrupted_too),
        cmocka_unit_test(a_scope_outlives_the_task_that_opened_it_untouched),
        cmocka_unit_test(scopes_that_others_close_do_not_pile_up_on_their_opener),
        cmocka_unit_test(forked_work_on_another_thread_sees_the_interrupt),
        cmocka_unit_test(an_interrupted_task_can_wait_under_a_shield),
        cmocka_unit_test(a_task_or_step_run_inside_a_stopped_group_is_no_part_of_it),
        cmocka_unit_test(a_body_that_returns_with_a_lock_fails_and_lets_go),
        cmocka_unit_test(a_lock_belongs_to_its_task_alone),
    };
    return RUN_ON_BOTH_KINDS(tests);
}
