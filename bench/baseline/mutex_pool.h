/*
 * The pool that a careful C programmer writes: one mutex, two condition variables and a bounded
 * ring. It allocates nothing for a task, and signals only threads that are waiting.
 */
#ifndef BENCH_BASELINE_MUTEX_POOL_H
#define BENCH_BASELINE_MUTEX_POOL_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct mutex_pool mutex_pool;
typedef int (*mutex_run_fn)(void *arg);
typedef int (*mutex_call_fn)(void *arg, void **result);

/* Lives wherever the caller puts it, until mutex_future_get() returns. */
typedef struct {
    mutex_call_fn call;
    void *arg;
    void *result;
    int error;
    bool done;
    pthread_mutex_t lock;
    pthread_cond_t finished;
} mutex_future;

mutex_pool *mutex_pool_create(size_t workers, size_t capacity);

/* Runs what is queued, then joins the workers. */
void mutex_pool_destroy(mutex_pool *pool);

/* These wait while the ring is full. */
void mutex_pool_execute(mutex_pool *pool, mutex_run_fn run, void *arg);
void mutex_pool_submit(mutex_pool *pool, mutex_call_fn call, void *arg, mutex_future *future);

/* Waits, and returns what the task returned. Call it once. `result` may be NULL. */
int mutex_future_get(mutex_future *future, void **result);

/*
 * Runs call(args[i], &results[i]) for every i and waits for them all, queueing as many as fit
 * under one lock. `results` may be NULL. Returns 0, or what one failed task returned.
 */
int mutex_pool_invoke_all(mutex_pool *pool, mutex_call_fn call, void *const *args, void **results,
                          size_t count);

#endif
