#include "bench/baseline/mutex_forkjoin.h"

#include "bench/driver/driver.h"

#include <pthread.h>
#include <stdlib.h>

struct mutex_forkjoin {
    pthread_mutex_t lock;
    mutex_job queue; /* head of a circular list; queue.newer is the oldest job */
    size_t sleepers;
    pthread_cond_t changed;
    mutex_job lifetime; /* done when the pool stops */
    size_t worker_count;
    pthread_t workers[];
};

static void claim(mutex_job *job) {
    job->older->newer = job->newer;
    job->newer->older = job->older;
    job->state = MUTEX_JOB_RUNNING;
}

static void finish(mutex_forkjoin *pool, mutex_job *job) {
    job->state = MUTEX_JOB_DONE;
    if (pool->sleepers > 0)
        pthread_cond_broadcast(&pool->changed);
}

/* Called with the lock held. Takes the oldest jobs, which are the largest. */
static void help_until_done(mutex_forkjoin *pool, const mutex_job *awaited) {
    while (awaited->state != MUTEX_JOB_DONE) {
        mutex_job *job = pool->queue.newer;
        if (job == &pool->queue) {
            pool->sleepers++;
            pthread_cond_wait(&pool->changed, &pool->lock);
            pool->sleepers--;
            continue;
        }
        claim(job);
        pthread_mutex_unlock(&pool->lock);
        job->run(job->arg);
        pthread_mutex_lock(&pool->lock);
        finish(pool, job);
    }
}

static void *work(void *arg) {
    mutex_forkjoin *pool = arg;
    mutex_join(pool, &pool->lifetime);
    return NULL;
}

mutex_forkjoin *mutex_forkjoin_create(size_t parallelism) {
    BENCH_REQUIRE(parallelism > 0);
    mutex_forkjoin *pool = bench_alloc(1, sizeof *pool + parallelism * sizeof(pthread_t));
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    pool->queue.older = pool->queue.newer = &pool->queue;
    pool->lifetime.state = MUTEX_JOB_RUNNING;
    pool->worker_count = parallelism - 1;
    for (size_t i = 0; i < pool->worker_count; i++)
        BENCH_REQUIRE(pthread_create(&pool->workers[i], NULL, work, pool) == 0);
    return pool;
}

void mutex_forkjoin_destroy(mutex_forkjoin *pool) {
    pthread_mutex_lock(&pool->lock);
    finish(pool, &pool->lifetime);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->worker_count; i++)
        pthread_join(pool->workers[i], NULL);
    free(pool);
}

void mutex_fork(mutex_forkjoin *pool, mutex_job *job, void (*run)(void *arg), void *arg) {
    *job = (mutex_job){.run = run, .arg = arg, .newer = &pool->queue, .state = MUTEX_JOB_QUEUED};
    pthread_mutex_lock(&pool->lock);
    job->older = pool->queue.older;
    job->older->newer = job;
    pool->queue.older = job;
    bool wake = pool->sleepers > 0;
    pthread_mutex_unlock(&pool->lock);
    if (wake)
        pthread_cond_signal(&pool->changed);
}

void mutex_join(mutex_forkjoin *pool, mutex_job *job) {
    pthread_mutex_lock(&pool->lock);
    bool unstarted = job->state == MUTEX_JOB_QUEUED;
    if (unstarted)
        claim(job);
    else
        help_until_done(pool, job);
    pthread_mutex_unlock(&pool->lock);
    if (unstarted)
        job->run(job->arg);
}
