/* The locks, the condition variable, the semaphore and the latch. */
#include "tests/model/kit.h"

static fx_mutex *mutex;
static int guarded;
static model_tally entered;

static int64_t patience(void) {
    return model_choose(2) ? FX_FOREVER : FX_US(3) << model_choose(10);
}

/* Sometimes long enough for a waiter to sleep, and sometimes for it to be overdue. */
static void linger(void) {
    if (model_choose(4))
        fx_sleep(FX_US(3) << model_choose(10));
}

static void enter_twice(void *unused) {
    for (int i = 0; i < 2; i++) {
        if (fx_mutex_lock(mutex, patience()) != 0)
            continue;
        linger();
        REQUIRE(++guarded == model_count(&entered));
        REQUIRE(fx_mutex_unlock(mutex) == 0);
    }
}

MODEL(sync_mutex_excludes_and_survives_timeouts, 6000) {
    choose_spinning();
    REQUIRE(fx_mutex_create(&mutex) == 0);
    int threads[] = {model_spawn(enter_twice, NULL), model_spawn(enter_twice, NULL)};
    enter_twice(NULL);
    model_join(threads[0]);
    model_join(threads[1]);
    REQUIRE(fx_mutex_lock(mutex, 0) == 0 && fx_mutex_unlock(mutex) == 0);
    fx_mutex_destroy(mutex);
}

static void enter_and_free_if_last(void *unused) {
    REQUIRE(fx_mutex_lock(mutex, FX_FOREVER) == 0);
    linger();
    bool last = ++guarded == 3;
    REQUIRE(fx_mutex_unlock(mutex) == 0);
    if (last)
        fx_mutex_destroy(mutex);
}

MODEL(sync_mutex_is_freed_by_its_last_holder, 5000) {
    choose_spinning();
    REQUIRE(fx_mutex_create(&mutex) == 0);
    model_spawn(enter_and_free_if_last, NULL);
    model_spawn(enter_and_free_if_last, NULL);
    enter_and_free_if_last(NULL);
}

static fx_condition *condition;

/* One that times out leaves without looking, so a signal spent on it would strand the other. */
static void consume(void *impatient) {
    REQUIRE(fx_mutex_lock(mutex, FX_FOREVER) == 0);
    int error = 0;
    while (!guarded && !error)
        error = fx_condition_wait(condition, mutex, impatient ? patience() : FX_FOREVER);
    if (!error)
        fx_condition_signal(condition);
    REQUIRE(fx_mutex_unlock(mutex) == 0);
}

MODEL(sync_condition_loses_no_signal_to_a_timeout, 5000) {
    choose_spinning();
    REQUIRE(fx_mutex_create(&mutex) == 0 && fx_condition_create(&condition) == 0);
    int threads[] = {model_spawn(consume, &guarded), model_spawn(consume, NULL)};
    linger();
    REQUIRE(fx_mutex_lock(mutex, FX_FOREVER) == 0);
    guarded = 1;
    REQUIRE(fx_mutex_unlock(mutex) == 0 && fx_condition_signal(condition) == 0);
    model_join(threads[0]);
    model_join(threads[1]);
    fx_condition_destroy(condition);
    fx_mutex_destroy(mutex);
}

static fx_rwlock *rwlock;

static void read_or_write_twice(void *unused) {
    for (int i = 0; i < 2; i++) {
        bool writes = model_choose(2);
        if ((writes ? fx_rwlock_write_lock : fx_rwlock_read_lock)(rwlock, patience()) != 0)
            continue;
        linger();
        REQUIRE(writes ? ++guarded == model_count(&entered) : guarded == model_tallied(&entered));
        REQUIRE((writes ? fx_rwlock_write_unlock : fx_rwlock_read_unlock)(rwlock) == 0);
    }
}

MODEL(sync_rwlock_excludes_and_survives_timeouts, 5000) {
    choose_spinning();
    REQUIRE(fx_rwlock_create(&rwlock) == 0);
    int threads[] = {model_spawn(read_or_write_twice, NULL),
                     model_spawn(read_or_write_twice, NULL)};
    read_or_write_twice(NULL);
    model_join(threads[0]);
    model_join(threads[1]);
    REQUIRE(fx_rwlock_write_lock(rwlock, 0) == 0 && fx_rwlock_write_unlock(rwlock) == 0);
    fx_rwlock_destroy(rwlock);
}

static void follow_and_free(void *after_writer) {
    bool writes = !after_writer || model_choose(2);
    REQUIRE((writes ? fx_rwlock_write_lock : fx_rwlock_read_lock)(rwlock, FX_FOREVER) == 0);
    REQUIRE((writes ? fx_rwlock_write_unlock : fx_rwlock_read_unlock)(rwlock) == 0);
    fx_rwlock_destroy(rwlock);
}

MODEL(sync_rwlock_is_freed_by_its_last_holder, 5000) {
    choose_spinning();
    REQUIRE(fx_rwlock_create(&rwlock) == 0);
    bool writes = model_choose(2);
    REQUIRE((writes ? fx_rwlock_write_lock : fx_rwlock_read_lock)(rwlock, 0) == 0);
    model_spawn(follow_and_free, writes ? &guarded : NULL);
    linger();
    REQUIRE((writes ? fx_rwlock_write_unlock : fx_rwlock_read_unlock)(rwlock) == 0);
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
