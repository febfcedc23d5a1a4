/* For tests of waits, which must behave alike on threads and on fibers. */
#ifndef TESTS_SUPPORT_WAITING_KIT_H
#define TESTS_SUPPORT_WAITING_KIT_H

#include "tests/support/executor_kit.h"

fx_fiber_config on_carriers(int carriers);
fx_executor *make_fibers(fx_fiber_config config);

/* The executor of the group now running. At least eight of its tasks can wait at once. */
extern fx_executor *waiters;

/* Runs the tests once for each kind of executor, and returns how many failed. */
#define RUN_ON_EACH_KIND(tests) run_on_each_kind(tests, sizeof(tests) / sizeof *(tests))
int run_on_each_kind(const struct CMUnitTest *tests, size_t count);

/* Runs fn(arg) as a task, interrupts it once it has begun, and gives what it returned. */
int result_when_interrupted(fx_run_fn fn, void *arg);

#endif
