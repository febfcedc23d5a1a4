#include "bench/baseline/mutex_pool.h"

#include "bench/driver/driver.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct {
    mutex_run_fn run;
    void *arg;
} task;

struct mutex_pool {
    pthread_mutex_t lock;
    size_t head;
    size_t count;
    size_t idle_workers;
    size_t blocked_producers;
    bool stopping;
    pthread_cond_t not_empty;
    pthread_cond_t not_full;
    task *ring;
    size_t capacity;
    size_t worker_count;
    pthread_t workers[];
};

typedef struct {
    mutex_call_fn call;
    void *const *args;
    void **results;
    atomic_size_t next;
    atomic_size_t unfinished;
    atomic_int error;
    mutex_future all_done;
} batch;

static bool take(mutex_pool *pool, task *next) {
    pthread_mutex_lock(&pool->lock);
    while (pool->count == 0 && !pool->stopping) {
        pool->idle_workers++;
        pthread_cond_wait(&pool->not_empty, &pool->lock);
        pool->idle_workers--;
    }
    bool found = pool->count > 0;
    if (found) {
        *next = pool->ring[pool->head];
        pool->head = pool->head + 1 == pool->capacity ? 0 : pool->head + 1;
        pool->count--;
    }
    /* A producer woken for one free slot would only block again. */
    bool wake = pool->blocked_producers > 0 && pool->count <= pool->capacity / 2;
    pthread_mutex_unlock(&pool->lock);
    if (wake)
        pthread_cond_signal(&pool->not_full);
    return found;
}

static void *work(void *pool) {
    for (task next; take(pool, &next);)
        next.run(next.arg);
    return NULL;
}

/* Queues from 1 to `copies` copies of the task, and says how many. */
static size_t put(mutex_pool *pool, task next, size_t copies) {
    pthread_mutex_lock(&pool->lock);
    while (pool->count == pool->capacity) {
        pool->blocked_producers++;
        pthread_cond_wait(&pool->not_full, &pool->lock);
        pool->blocked_producers--;
    }
    size_t queued = 0;
    for (; queued < copies && pool->count < pool->capacity; queued++) {
        size_t tail = pool->head + pool->count++;
        pool->ring[tail < pool->capacity ? tail : tail - pool->capacity] = next;
    }
    bool wake = pool->idle_workers > 0;
    pthread_mutex_unlock(&pool->lock);
    if (wake && queued > 1)
        pthread_cond_broadcast(&pool->not_empty);
    else if (wake)
        pthread_cond_signal(&pool->not_empty);
    return queued;
}

mutex_pool *mutex_pool_create(size_t workers, size_t capacity) {
    BENCH_REQUIRE(workers > 0 && capacity > 0);
    mutex_pool *pool = bench_alloc(1, sizeof *pool + workers * sizeof(pthread_t));
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->not_empty, NULL);
    pthread_cond_init(&pool->not_full, NULL);
    pool->ring = calloc(capacity, sizeof(task));
    BENCH_REQUIRE(pool->ring);
    pool->capacity = capacity;
    pool->worker_count = workers;
    for (size_t i = 0; i < workers; i++)
        BENCH_REQUIRE(pthread_create(&pool->workers[i], NULL, work, pool) == 0);
    return pool;
}

void mutex_pool_destroy(mutex_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->not_empty);
    for (size_t i = 0; i < pool->worker_count; i++)
        pthread_join(pool->workers[i], NULL);
    free(pool->ring);
    free(pool);
}

void mutex_pool_execute(mutex_pool *pool, mutex_run_fn run, void *arg) {
    put(pool, (task){run, arg}, 1);
}

static mutex_future pending_future(void) {
    return (mutex_future){.lock = PTHREAD_MUTEX_INITIALIZER, .finished = PTHREAD_COND_INITIALIZER};
}

/* Signals under the lock, because the waiter may free the future as soon as it sees `done`. */
static void complete(mutex_future *future) {
    pthread_mutex_lock(&future->lock);
    future->done = true;
    pthread_cond_signal(&future->finished);
    pthread_mutex_unlock(&future->lock);
}

static int run_future(void *arg) {
    mutex_future *future = arg;
    future->error = future->call(future->arg, &future->result);
    complete(future);
    return 0;
}

void mutex_pool_submit(mutex_pool *pool, mutex_call_fn call, void *arg, mutex_future *future) {
    *future = pending_future();
    future->call = call;
    future->arg = arg;
    mutex_pool_execute(pool, run_future, future);
}

int mutex_future_get(mutex_future *future, void **result) {
    pthread_mutex_lock(&future->lock);
    while (!future->done)
        pthread_cond_wait(&future->finished, &future->lock);
    pthread_mutex_unlock(&future->lock);
    if (result)
        *result = future->result;
    return future->error;
}

static int run_one_of_batch(void *arg) {
    batch *all = arg;
    size_t index = atomic_fetch_add(&all->next, 1);
    void *unwanted;
    int error = all->call(all->args[index], all->results ? &all->results[index] : &unwanted);
    if (error)
        atomic_store(&all->error, error);
    if (atomic_fetch_sub(&all->unfinished, 1) == 1)
        complete(&all->all_done);
    return 0;
}

int mutex_pool_invoke_all(mutex_pool *pool, mutex_call_fn call, void *const *args, void **results,
                          size_t count) {
    if (count == 0)
        return 0;
    batch all = {.call = call,
                 .args = args,
                 .results = results,
                 .unfinished = count,
                 .all_done = pending_future()};
    while (count > 0)
        count -= put(pool, (task){run_one_of_batch, &all}, count);
    mutex_future_get(&all.all_done, NULL);
    return atomic_load(&all.error);
}
