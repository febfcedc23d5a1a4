/* What the tests of locks and channels share. */
#ifndef TESTS_SYNC_KIT_H
#define TESTS_SYNC_KIT_H

#include "core/base/waiter.h"
#include "tests/support/waiting_kit.h"

enum {
    TASKS = 6
};

/* Asserts that each task returned `result`, and releases its future. */
static inline void finish_all(fx_future **futures, int count, int result) {
    for (int i = 0; i < count; i++) {
        assert_int_equal(fx_future_get(futures[i], KIT_PATIENCE, NULL), result ? FX_FAILED : 0);
        assert_int_equal(fx_future_error(futures[i]), result);
        fx_future_release(futures[i]);
    }
}

static inline void run_together(fx_run_fn fn, void *arg) {
    fx_future *futures[TASKS];
    for (int i = 0; i < TASKS; i++)
        futures[i] = submit_run(waiters, fn, arg);
    finish_all(futures, TASKS, 0);
}

typedef struct {
    fx_run_fn fn;
    void *arg;
    _Atomic(fx_parker *) parker;
} watched_task;

static inline int run_watched(void *arg) {
    watched_task *task = arg;
    fx_run_fn fn = task->fn;
    void *own_arg = task->arg;
    atomic_store(&task->parker, &fx__waiter()->parker);
    return fn(own_arg);
}

/* Submits fn(arg), and returns once it is asleep in a wait. */
static inline fx_future *start_waiting(fx_run_fn fn, void *arg) {
    watched_task task = {.fn = fn, .arg = arg};
    fx_future *future = submit_run(waiters, run_watched, &task);
    EVENTUALLY(atomic_load(&task.parker) &&
               atomic_load(&atomic_load(&task.parker)->state) == FX_PARKED);
    return future;
}

#endif
