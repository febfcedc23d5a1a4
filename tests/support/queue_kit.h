/* For tests of queues, which must behave alike on every kind of parent. */
#ifndef TESTS_SUPPORT_QUEUE_KIT_H
#define TESTS_SUPPORT_QUEUE_KIT_H

#include "tests/support/waiting_kit.h"

/* Runs the tests once for each kind of parent, and returns how many failed. */
#define RUN_ON_EACH_PARENT(tests) run_on_each_parent(tests, sizeof(tests) / sizeof *(tests))
int run_on_each_parent(const struct CMUnitTest *tests, size_t count);

/* A parent of the kind now being tested, on this many threads. There is one at a time. */
fx_executor *open_parent(int threads);
void close_parent(void);

bool parent_runs_fibers(void);

fx_queue_config queue_of(int concurrency, int64_t capacity);
fx_queue_config queue_at(fx_priority priority);
fx_executor *make_queue(fx_executor *on, fx_queue_config config);

/* Holds tasks until it is opened. Unlike a gate it hears interrupts, and holds no carrier. */
typedef struct {
    sem_t arrived;
    fx_latch *open;
} barrier;

void barrier_init(barrier *b);
int barrier_task(void *arg);

/* Puts `count` barrier tasks on the executor, and waits until they all run. */
void hold(fx_executor *executor, barrier *b, int count);
void barrier_open(barrier *b);
void barrier_destroy(barrier *b);

#endif
