/* A fiber whose waits never have to wait still shares its carrier. */
#include "tests/support/waiting_kit.h"

static fx_executor *executor, *terminated, *roomy;
static fx_semaphore *semaphore;
static fx_mutex *mutex;
static fx_rwlock *rwlock;
static fx_latch *open_latch;
static fx_channel *channel;
static fx_future *done;
static fx_completion_queue *completions;

/* ---- Calls that succeed at once */

static int acquire(int64_t timeout) {
    return fx_semaphore_acquire(semaphore, timeout) || fx_semaphore_release(semaphore);
}

static int lock(int64_t timeout) {
    return fx_mutex_lock(mutex, timeout) || fx_mutex_unlock(mutex);
}

static int lock_to_read(int64_t timeout) {
    return fx_rwlock_read_lock(rwlock, timeout) || fx_rwlock_read_unlock(rwlock);
}

static int lock_to_write(int64_t timeout) {
    return fx_rwlock_write_lock(rwlock, timeout) || fx_rwlock_write_unlock(rwlock);
}

static int pass_latch(int64_t timeout) {
    return fx_latch_wait(open_latch, timeout);
}

static int send_item(int64_t timeout) {
    return fx_channel_send(channel, NULL, timeout) || fx_channel_receive(channel, NULL, 0);
}

static int receive_item(int64_t timeout) {
    return fx_channel_send(channel, NULL, 0) || fx_channel_receive(channel, NULL, timeout);
}

static int select_future(int64_t timeout) {
    size_t chosen;
    return fx_select(&(fx_case){.kind = FX_CASE_FUTURE, .future = done}, 1, timeout, &chosen);
}

static int take_completion(int64_t timeout) {
    fx_future *taken = NULL;
    int error = fx_completion_queue_add(completions, done, NULL) ||
                fx_completion_queue_take(completions, timeout, &taken, NULL);
    fx_future_release(taken);
    return error;
}

static int get(int64_t timeout) {
    return fx_future_get(done, timeout, NULL);
}

static int sleep_for_no_time(int64_t timeout) {
    return fx_sleep(timeout > 0 ? 1 : 0);
}

static int await_termination(int64_t timeout) {
    return fx_executor_await_termination(terminated, timeout);
}

static int submit_with_room(int64_t timeout) {
    return fx_executor_submit_timed(roomy, &(fx_task){.run = do_nothing}, timeout, NULL);
}

typedef int (*ready_call)(int64_t timeout);

static ready_call calls[] = {acquire,         lock,      lock_to_read,      lock_to_write,
                             pass_latch,      send_item, receive_item,      select_future,
                             take_completion, get,       sleep_for_no_time, await_termination,
                             submit_with_room};

/* ---- A caller and its neighbour */

static bool neighbour_ran;

static int be_neighbour(void *unused) {
    neighbour_ran = true;
    return 0;
}

static void invite_neighbour(void) {
    neighbour_ran = false;
    CHECK(fx_executor_execute(executor, be_neighbour, NULL) == 0);
}

static int wait_until_neighbour_has_run(void *call) {
    invite_neighbour();
    for (int64_t end = fx_now() + FX_SEC(5); !neighbour_ran && fx_now() < end;)
        CHECK((*(ready_call *)call)(FX_FOREVER) == 0);
    return neighbour_ran ? 0 : -ETIMEDOUT;
}

static int try_for_many_turns(void *call) {
    invite_neighbour();
    for (int64_t end = fx_now() + FX_MS(5); fx_now() < end;)
        CHECK((*(ready_call *)call)(0) == 0);
    return neighbour_ran ? -EPROTO : 0;
}

static void run_with_each_call(fx_run_fn caller) {
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        if (finish(submit_run(executor, caller, &calls[i])) != 0)
            fail_msg("with call %zu", i);
        assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
    }
}

TEST(every_wait_yields_in_the_end) {
    run_with_each_call(wait_until_neighbour_has_run);
}

TEST(a_try_never_yields) {
    run_with_each_call(try_for_many_turns);
}

static int open_all(void **state) {
    executor = make_fibers(on_carriers(1));
    terminated = make(sized(1, 1, 1));
    roomy = make(sized(1, 1, FX_MAX_QUEUE_CAPACITY));
    fx_executor_shutdown(terminated);
    done = submit_run(executor, do_nothing, NULL);
    return await_termination(KIT_PATIENCE) || get(KIT_PATIENCE) ||
           fx_semaphore_create(&semaphore, 1) || fx_mutex_create(&mutex) ||
           fx_rwlock_create(&rwlock) || fx_latch_create(&open_latch, 0) ||
           fx_channel_create(&channel, 0, 1) || fx_completion_queue_create(&completions);
}

static int close_all(void **state) {
    fx_completion_queue_destroy(completions);
    fx_channel_destroy(channel);
    fx_latch_destroy(open_latch);
    fx_rwlock_destroy(rwlock);
    fx_mutex_destroy(mutex);
    fx_semaphore_destroy(semaphore);
    fx_future_release(done);
    return fx_executor_destroy(executor) || fx_executor_destroy(terminated) ||
           fx_executor_destroy(roomy);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_wait_yields_in_the_end),
        cmocka_unit_test(a_try_never_yields),
    };
    return cmocka_run_group_tests(tests, open_all, close_all);
}
