/* Looking at the threads of every kind of pool. */
#ifndef TESTS_HOST_KIT_H
#define TESTS_HOST_KIT_H

#include "tests/support/executor_kit.h"

#include <sched.h>
#include <signal.h>

typedef enum {
    THREADS,
    FIBERS,
    FORKJOIN,
    KINDS
} pool_kind;

#define FOR_EACH_KIND(kind) for (pool_kind kind = THREADS; kind < KINDS; kind++)

typedef struct {
    const char *pinning;
    size_t stack_size;
    bool block_signals;
} pool_settings;

/* One of the two is set. */
typedef struct {
    fx_executor *executor;
    fx_forkjoin *forkjoin;
} any_pool;

/* With a thread for each CPU, and at least two. */
int open_pool(any_pool *pool, pool_kind kind, pool_settings settings);
void close_pool(any_pool pool);

/* Runs `fn` on one of the pool's own threads; in fork-join, as a loop body. */
int run_in(any_pool pool, fx_run_fn fn, void *arg);

/* The same, in a pool made for the purpose. */
int run_in_new(pool_kind kind, pool_settings settings, fx_run_fn fn, void *arg);

/* Runs `fn` on the executor's timer thread, or on the shared one if `executor` is NULL. */
void run_on_timer(fx_executor *executor, fx_run_fn fn, void *arg);

/* What a thread would pass on to a child. */
typedef struct {
    cpu_set_t cpus;
    sigset_t blocked;
    int nice, policy;
} traits;

int read_traits(void *own_traits);
cpu_set_t own_cpus(void);

/* Returns the CPU, which is the last that the caller had. */
int confine_to_one_cpu(void);

/* Gives a system call a seccomp action, or makes it fail with EPERM, in every thread. */
void filter(unsigned call, unsigned action);
void refuse(unsigned call);

/* Runs `fn` in a forked child, which must pass. The caller has no other thread. */
void in_own_process(void (*fn)(void));

#endif
