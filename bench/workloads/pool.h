/*
 * The executor workloads, written once for every pool that C or C++ can call. The Rust, Go and
 * Java drivers repeat them. Tasks are numbered from 1, and a result is the sum of those numbers.
 */
#ifndef BENCH_WORKLOADS_POOL_H
#define BENCH_WORKLOADS_POOL_H

#include "bench/driver/driver.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    BENCH_MAX_FUTURES = 1024
};

typedef int (*bench_task_fn)(void *arg);

/* A process has one pool at a time, so each of these keeps it in a static variable. */
typedef struct {
    /* A pool that cannot bound its queue ignores the capacity. */
    void (*create)(size_t workers, size_t capacity, bench_task_fn task);
    /* Has a worker run task(arg). Waits while the queue is full. `arg` is never NULL. */
    void (*execute)(void *arg);
    /* Runs what is queued and joins the workers. NULL if they last as long as the process. */
    void (*destroy)(void);
    /* A future for bench_echo(arg), kept in a numbered slot. If NULL, a semaphore stands in. */
    void (*submit)(size_t slot, void *arg);
    void *(*get)(size_t slot);
    /* For a pool that belongs to an event loop: only its thread submits, and then calls this. */
    void (*run_loop)(void);
} bench_pool;

/* The task behind every future: its result is its argument. */
int bench_echo(void *arg, void **result);

void bench_add_pool(const char *name, void (*run)(void));
void bench_run_pool(const bench_pool *pool);

/* Enters the bench_pool variable `pool`, under this name, for every executor workload. */
#define BENCH_POOL(name, pool)                                                                     \
    static void run_##pool(void) {                                                                 \
        bench_run_pool(&(pool));                                                                   \
    }                                                                                              \
    BENCH_AT_START {                                                                               \
        bench_add_pool(name, run_##pool);                                                          \
    }

#ifdef __cplusplus
}
#endif

#endif
