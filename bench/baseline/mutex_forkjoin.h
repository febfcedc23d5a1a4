/*
 * Fork-join on one mutex and one condition variable. Jobs live on the forker's stack, a join takes
 * its own job back if nobody has started it, and a thread that must wait runs other jobs.
 */
#ifndef BENCH_BASELINE_MUTEX_FORKJOIN_H
#define BENCH_BASELINE_MUTEX_FORKJOIN_H

#include <stddef.h>

typedef struct mutex_forkjoin mutex_forkjoin;

typedef struct mutex_job {
    void (*run)(void *arg);
    void *arg;
    struct mutex_job *older;
    struct mutex_job *newer;
    enum {
        MUTEX_JOB_QUEUED,
        MUTEX_JOB_RUNNING,
        MUTEX_JOB_DONE
    } state;
} mutex_job;

/* Starts parallelism - 1 workers; the caller takes part. */
mutex_forkjoin *mutex_forkjoin_create(size_t parallelism);
void mutex_forkjoin_destroy(mutex_forkjoin *pool);

void mutex_fork(mutex_forkjoin *pool, mutex_job *job, void (*run)(void *arg), void *arg);
void mutex_join(mutex_forkjoin *pool, mutex_job *job);

#endif
