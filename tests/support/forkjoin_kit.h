/* Pools and tasks for testing fork-join. */
#ifndef TESTS_SUPPORT_FORKJOIN_KIT_H
#define TESTS_SUPPORT_FORKJOIN_KIT_H

#include "tests/support/executor_kit.h"

/* Repeats a statement with a new pool of each of several sizes. */
#define FOR_EACH_POOL(pool)                                                                        \
    for (fx_forkjoin *pool = next_forkjoin(NULL); pool; pool = next_forkjoin(pool))
fx_forkjoin *next_forkjoin(fx_forkjoin *previous);

fx_forkjoin *make_forkjoin(int parallelism);
void end_forkjoin(fx_forkjoin *pool);
fx_forkjoin_stats forkjoin_stats(fx_forkjoin *pool);

/* Returns once every worker of a pool without work is asleep. */
void await_sleep(fx_forkjoin *pool);

FX_DECLARE_TASK(long, fib, int, n);
long plain_fib(int n);

/* Returns only when `expected` threads are inside it at once. */
typedef struct {
    int expected;
    atomic_int arrived;
} meeting;
int meet(void *arg);
void meet_range(size_t begin, size_t end, void *arg);

/* A loop body that adds its indices to an atomic_size_t. */
void add_indices(size_t begin, size_t end, void *sum);

/* Keeps the CPU busy. */
void burn(int64_t duration);

#endif
