/* For features that must behave alike on a thread pool and on a fiber executor. */
#ifndef TESTS_SUPPORT_SERVICE_KIT_H
#define TESTS_SUPPORT_SERVICE_KIT_H

#include "tests/support/executor_kit.h"

#define AN_HOUR FX_SEC(3600)

/* Runs the tests once for each kind of executor. */
#define RUN_ON_BOTH_KINDS(tests) run_on_both_kinds(tests, sizeof(tests) / sizeof *(tests))
int run_on_both_kinds(const struct CMUnitTest *tests, size_t count);

/* An executor of the kind under test, with `threads` workers. It logs its failures. */
fx_executor *make_either(int threads, failure_log *log);
fx_executor *make_either_from(fx_executor_config config);

fx_future *schedule_run(fx_executor *executor, fx_run_fn fn, void *arg, int64_t delay);

/* A `cleanup` that counts its calls. */
void count_cleanup(void *atomic_int_counter);

/* A task that ends only when it is interrupted. */
int sleep_for_ever(void *unused);

/* The threads in this process. */
int thread_count(void);

typedef struct {
    fx_promise *promise;
    fx_future *future;
} pledge;

pledge make_pledge(void);
void drop_pledge(pledge p);

/* These wait for a future that is to fail, or to succeed, and release it. */
int error_of(fx_future *future);
void *result_of(fx_future *future);

#endif
