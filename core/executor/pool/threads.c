/* Starting a pool's threads, and joining them. */
#include "core/base/no_cancel.h"
#include "core/executor/pool/pool.h"
#include "core/executor/stalls.h"

/* What a new thread is told. It is not in the worker, which its predecessor may still be reading.
 */
typedef struct {
    fx_worker *worker;
    fx_job first;
    bool has_predecessor;
    pthread_t predecessor;
} orders;

void fx__pool_publish_size(fx_pool *pool) {
    fx_sched *sched = &pool->crew.sched;
    int size = atomic_load(&pool->size);
    bool is_short = fx__is_short(pool, size);
    fx__sched_allow_local(sched, !is_short && size > 1);
    if (is_short)
        atomic_fetch_or(&sched->inbox.tail, FX_INBOX_SHORT);
    else
        atomic_fetch_and(&sched->inbox.tail, ~FX_INBOX_SHORT);
}

/* Each thread that exits joins the one before it, so a shrunken pool keeps one dead stack at most.
 * A worker that has been taken over is left to its new thread, and the last threads to destroy. */
static void vacate(fx_pool *pool, fx_pool_worker *own) {
    if (atomic_load(&pool->crew.sched.finished))
        return;
    fx__lock(&pool->crew.executor.lock);
    fx_pool_worker *before = pool->last_vacated;
    pthread_t dead = pthread_self();
    if (pthread_equal(own->thread, dead)) {
        pool->last_vacated = own;
        if (before) {
            before->joinable = false;
            dead = before->thread;
        }
    }
    fx__unlock(&pool->crew.executor.lock);
    if (!pthread_equal(dead, pthread_self()))
        fx__join_thread(dead);
}

static void *worker_main(void *arg) {
    orders told = *(orders *)arg;
    free(arg);
    if (told.has_predecessor)
        fx__join_thread(told.predecessor);
    fx_pool *pool = fx__pool_of(told.worker);
    fx__member_begin(told.worker);
    pool->kind->work(told.worker, told.first);
    fx__member_end(told.worker);
    vacate(pool, (fx_pool_worker *)told.worker);
    fx__executor_let_end(&pool->crew.executor);
    if (pool->kind->outlive)
        pool->kind->outlive(told.worker);
    return NULL;
}

static fx_worker *vacant_worker(fx_pool *pool) {
    unsigned count = fx__worker_count(&pool->crew.sched), shift = pool->kind->first_number;
    unsigned index = fx__set_next(pool->vacant, 0, count);
    if (index < count)
        return fx__worker_at(&pool->crew.sched, index);
    fx_worker *worker = fx__crew_add(&pool->crew, sizeof(fx_pool_worker));
    if (!worker)
        return NULL;
    fx__set_add(pool->vacant, count);
    ((fx_member *)worker)->number = (count + shift) % worker->sched->settings.most_workers;
    return worker;
}

static int start_thread(fx_pool *pool, fx_worker *worker, fx_job first) {
    fx_pool_worker *own = (fx_pool_worker *)worker;
    orders *told = malloc(sizeof *told);
    if (!told)
        return -ENOMEM;
    *told = (orders){worker, first, own->joinable, own->thread};
    pthread_t thread;
    int error =
        fx__thread_start(pool->crew.launcher, own->member.number, &thread, worker_main, told);
    if (error) {
        free(told);
        return error;
    }
    own->thread = thread;
    own->joinable = true;
    fx__set_remove(pool->vacant, worker->index);
    if (pool->last_vacated == own)
        pool->last_vacated = NULL;
    return 0;
}

int fx__pool_start_worker(fx_pool *pool, fx_job first) {
    fx_worker *worker = vacant_worker(pool);
    if (!worker)
        return -ENOMEM;
    /* The new thread needs the lock to leave, but reads the size without it. */
    int size = atomic_fetch_add(&pool->size, 1) + 1;
    int error = start_thread(pool, worker, first);
    if (error) {
        atomic_fetch_sub(&pool->size, 1);
        return error;
    }
    atomic_fetch_add(&pool->crew.executor.users, 1);
    if (size > atomic_load(&pool->largest))
        atomic_store(&pool->largest, size);
    if (first.code == FX_JOB_NONE && fx__is_hand_off(pool))
        fx__credit_free(&pool->crew.sched);
    fx__pool_publish_size(pool);
    return 0;
}

void fx__pool_join(fx_executor *executor) {
    fx__stalls_stop(executor);
    for (unsigned i = 0, count = fx__worker_count(executor->sched); i < count; i++) {
        fx_pool_worker *worker = (fx_pool_worker *)fx__worker_at(executor->sched, i);
        if (worker->joinable)
            fx__join_thread(worker->thread);
    }
}
