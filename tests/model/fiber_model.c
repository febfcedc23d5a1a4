/* The fiber executor, on its real stacks: a fiber's wake against its timeout and its switch. */
#include "tests/model/kit.h"

static fx_executor *fibers;
static fx_semaphore *semaphore;
static model_tally acquired, finished;
static int message;

static void create_fibers(int64_t max_fibers) {
    fx_fiber_config config = FX_FIBER_CONFIG_INIT;
    config.carriers = 1 + (int)model_choose(2);
    config.max_fibers = max_fibers;
    config.stack_size = 64 << 10;
    config.sampling = false;
    config.on_failure = errand_reported;
    choose_spinning();
    REQUIRE(fx_executor_create_fibers(&fibers, &config) == 0);
}

static int acquire_against_timeout(void *unused) {
    int error = fx_semaphore_acquire(semaphore, FX_US(10));
    /* A second resume, or the old timeout, would end this wait or the sleep too soon. */
    if (error == -ETIMEDOUT)
        error = fx_semaphore_acquire(semaphore, MODEL_NEVER);
    REQUIRE(error == 0 && message == 1);
    model_count(&acquired);
    int64_t before = fx_now();
    REQUIRE(fx_sleep(FX_US(50)) == 0 && fx_now() - before >= FX_US(50));
    model_count(&finished);
    return 0;
}

static int release(void *unused) {
    dawdle();
    return fx_semaphore_release(semaphore);
}

static void release_from_thread(void *unused) {
    REQUIRE(release(NULL) == 0);
}

MODEL(fiber_resumes_once_when_woken_as_it_times_out, 8000) {
    create_fibers(4);
    REQUIRE(fx_semaphore_create(&semaphore, 0) == 0);
    for (int i = 0; i < 2; i++)
        REQUIRE(fx_executor_execute(fibers, acquire_against_timeout, NULL) == 0);
    dawdle();
    message = 1;
    int other = model_spawn(release_from_thread, NULL);
    REQUIRE((model_choose(2) ? release(NULL) : fx_executor_execute(fibers, release, NULL)) == 0);
    /* The other thread may still be waking a carrier. */
    REQUIRE(fx_executor_destroy(fibers) == 0);
    REQUIRE(model_tallied(&acquired) == 2 && model_tallied(&finished) == 2);
    model_join(other);
    fx_semaphore_destroy(semaphore);
}

static int sleep_for_ever(void *unused) {
    fx_yield();
    REQUIRE(fx_sleep(FX_FOREVER) == -EINTR);
    return 0;
}

MODEL(fiber_hears_cancel_and_shutdown_now, 5000) {
    create_fibers(2);
    fx_future *future;
    REQUIRE(fx_executor_submit_task(fibers, &(fx_task){.run = sleep_for_ever}, &future) == 0);
    REQUIRE(fx_executor_execute(fibers, sleep_for_ever, NULL) == 0);
    dawdle();
    REQUIRE(fx_future_cancel(future, true));
    fx_future_release(future);
    static errand last;
    fx_task task = errand_task(&last);
    REQUIRE(fx_executor_submit_timed(fibers, &task, FX_FOREVER, NULL) == 0);
    model_await(&last.cleaned, 1);
    REQUIRE(fx_executor_shutdown_now(fibers, NULL, NULL) == 0);
    REQUIRE(fx_executor_destroy(fibers) == 0);
}
