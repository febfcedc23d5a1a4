/* The semaphore, mutex and latch. */
#include "tests/model/kit.h"

static fx_mutex *mutex;
static int guarded;
static model_tally entered;

static void enter_twice(void *unused) {
    for (int i = 0; i < 2; i++) {
        if (fx_mutex_lock(mutex, model_choose(2) ? FX_FOREVER : FX_US(3)) != 0)
            continue;
        REQUIRE(++guarded == model_count(&entered));
        REQUIRE(fx_mutex_unlock(mutex) == 0);
    }
}

MODEL(sync_mutex_excludes_and_survives_timeouts, 15000) {
    choose_spinning();
    REQUIRE(fx_mutex_create(&mutex) == 0);
    int threads[] = {model_spawn(enter_twice, NULL), model_spawn(enter_twice, NULL)};
    enter_twice(NULL);
    model_join(threads[0]);
    model_join(threads[1]);
    REQUIRE(fx_mutex_lock(mutex, 0) == 0 && fx_mutex_unlock(mutex) == 0);
    fx_mutex_destroy(mutex);
}

static fx_semaphore *semaphore;
static fx_latch *latch;
static int messages[2];

static void release(void *message) {
    *(int *)message = 1;
    REQUIRE(fx_semaphore_release(semaphore) == 0);
}

MODEL(sync_semaphore_is_freed_by_its_last_taker, 15000) {
    choose_spinning();
    REQUIRE(fx_semaphore_create(&semaphore, 0) == 0);
    model_spawn(release, &messages[0]);
    model_spawn(release, &messages[1]);
    for (int taken = 0; taken < 2;)
        taken += fx_semaphore_acquire(semaphore, model_choose(2) ? FX_FOREVER : FX_US(3)) == 0;
    REQUIRE(messages[0] && messages[1] && fx_semaphore_available(semaphore) == 0);
    fx_semaphore_destroy(semaphore);
}

static void acquire_and_release(void *unused) {
    if (fx_semaphore_acquire(semaphore, model_choose(2) ? FX_FOREVER : FX_US(3)) == 0)
        REQUIRE(fx_semaphore_release(semaphore) == 0);
}

MODEL(sync_semaphore_keeps_its_permits_when_waiters_leave, 15000) {
    choose_spinning();
    REQUIRE(fx_semaphore_create(&semaphore, 0) == 0);
    int threads[] = {model_spawn(acquire_and_release, NULL), model_spawn(acquire_and_release, NULL),
                     model_spawn(release, &messages[0])};
    dawdle();
    release(&messages[1]);
    for (int i = 0; i < 3; i++)
        model_join(threads[i]);
    REQUIRE(fx_semaphore_available(semaphore) == 2);
    fx_semaphore_destroy(semaphore);
}

static void count_down(void *message) {
    *(int *)message = 1;
    REQUIRE(fx_latch_count_down(latch) == 0);
}

MODEL(sync_latch_is_freed_by_its_waiter, 10000) {
    choose_spinning();
    REQUIRE(fx_latch_create(&latch, 2) == 0);
    model_spawn(count_down, &messages[0]);
    model_spawn(count_down, &messages[1]);
    REQUIRE(fx_latch_wait(latch, FX_FOREVER) == 0 && messages[0] && messages[1]);
    fx_latch_destroy(latch);
}
