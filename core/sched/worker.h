/* What a worker does, on its own thread.
 *
 * It works in rounds. In each it claims a batch from the inbox, adds it to its deque, and then
 * takes the deque's jobs oldest first. What those jobs submit joins the same deque, where idle
 * workers may steal it. */
#ifndef FX_SCHED_WORKER_H
#define FX_SCHED_WORKER_H

#include "core/sched/credits.h"

/* ---- Accounting for its time (worker.c) */

/* The worker that this thread was started for, between the two calls below; else NULL. */
extern _Thread_local fx_worker *fx__employee;

void fx__worker_clock_in(fx_worker *worker);
void fx__worker_clock_out(fx_worker *worker);

/* That worker, if work for `sched` is its own pool's. To wait for another pool is to be busy. */
static inline fx_worker *fx__employee_of(const fx_sched *sched) {
    return fx__employee && fx__employee->sched == sched->settings.employer ? fx__employee : NULL;
}

/* Where this thread enters the time that it waits for work from `sched`. May be NULL. */
static inline fx_timesheet *fx__timesheet_for(const fx_sched *sched) {
    fx_worker *worker = fx__employee_of(sched);
    return worker ? &worker->timesheet : NULL;
}

/* Any thread. It stays the same for just as long as one turn, or one other activity, lasts. */
static inline uint64_t fx__worker_progress(fx_worker *worker) {
    return fx__counted(&worker->begun) + fx__counted(&worker->completed) +
           fx__counted(worker->turn.switches) + fx__counted(&worker->turn.renamings) +
           (uint64_t)atomic_load(&worker->timesheet.mark);
}

/* Any thread. The jobs that it has begun and not completed. */
static inline int64_t fx__worker_unfinished(fx_worker *worker) {
    uint64_t completed = fx__counted(&worker->completed);
    int64_t unfinished = (int64_t)(fx__counted(&worker->begun) - completed);
    return MAX(unfinished, 0);
}

/* ---- Taking jobs (worker.c) */

/* Ends a round, and starts the next if there is a job for it. */
bool fx__worker_next_round(fx_worker *worker, fx_job *job);

bool fx__worker_take_urgent(fx_worker *worker, fx_job *job);

/* Takes a job if one is at hand. */
FX_HOT bool fx__worker_take(fx_worker *worker, fx_job *job) {
    if (fx__unlikely(atomic_load(&worker->sched->urgent)) && fx__worker_take_urgent(worker, job))
        return true;
    if (fx__unlikely(!worker->turns || !fx__deque_take(&worker->deque, job)))
        return fx__worker_next_round(worker, job);
    worker->turns--;
    return true;
}

/* Time the jobs begun in between, so that the pool knows how long jobs are. */
void fx__worker_start_timing(fx_worker *worker);
void fx__worker_stop_timing(fx_worker *worker);

/* A guess at the job that the worker will take a few turns from now, good only for prefetching. */
static inline fx_job fx__worker_upcoming(fx_worker *worker) {
    enum {
        TURNS = 3 /* about a cache miss, when jobs are short enough for that to matter */
    };
    fx_deque *deque = &worker->deque;
    int64_t index = atomic_load(&deque->top) + TURNS;
    return index < fx__deque_own_bottom(deque) ? fx__deque_read(fx__deque_array(deque), index)
                                               : FX_NO_JOB;
}

/* The scheduler hears of it when the worker next runs out of jobs. */
static inline void fx__worker_settle(fx_worker *worker) {
    worker->prepaid++;
}

/* Announces a job that it will settle, and that has no ticket. */
void fx__worker_unsettle(fx_worker *worker);

/* ---- Adding jobs to its own deque (worker.c) */

/* Comes before the jobs are anywhere else, such as out of the inbox. This is the seq_cst write that
 * fx__idle_notify() asks for: whoever looks for jobs counts the flag as one. */
FX_HOT void fx__worker_expect_jobs(fx_worker *worker) {
    atomic_store(&worker->arriving, true);
}

/* Adds the jobs, if any. The worker is stocked, and its deque has the space. */
FX_HOT void fx__worker_receive_jobs(fx_worker *worker, const fx_job *jobs, size_t count) {
    int64_t bottom = fx__deque_fill(&worker->deque, jobs, count);
    /* Release, twice: hands the jobs to fx__deque_peek(), and `bottom` to fx__sched_has_stock(). */
    atomic_store_explicit(&worker->deque.bottom, bottom, memory_order_release);
    atomic_store_explicit(&worker->arriving, false, memory_order_release);
}

/* The common case of submitting, which writes no line that another thread writes. If it adds
 * nothing, the caller falls back on fx__worker_prepare_push() or on the inbox. */
FX_HOT bool fx__worker_try_push(fx_worker *worker, const fx_job *jobs, size_t count) {
    fx_sched *sched = worker->sched;
    if (fx__unlikely(worker->pushes + count > worker->checkpoint ||
                     !fx__keeps_credits(worker, count)))
        return false;
    fx__add_to_balance(worker, -(int64_t)count);
    /* A recount or a change of `local` comes after this and sees us, or we see it. */
    fx__worker_expect_jobs(worker);
    if (fx__unlikely(!fx__epoch_holds(worker) || !atomic_load(&sched->local))) {
        fx__add_to_balance(worker, (int64_t)count);
        fx__worker_receive_jobs(worker, NULL, 0);
        fx__light_fence(); /* as in fx__credit_keep() */
        fx__credits_spoil(sched);
        return false;
    }
    fx__worker_receive_jobs(worker, jobs, count);
    worker->pushes += count;
    fx__idle_notify(&sched->idle);
    return true;
}

/* Gets the space and the credits for fx__worker_try_push(). False if the inbox is to be used. */
bool fx__worker_prepare_push(fx_worker *worker, size_t count);

/* The running job has waited for another worker to take what it submitted, and may do so again. A
 * searcher finds a job in the inbox sooner than it would steal it. */
static inline void fx__worker_share(fx_worker *worker) {
    worker->shares_until = fx__counted(&worker->begun) + 1;
    worker->checkpoint = 0;
}

/* Tells thieves to look at the deque, and returns how many jobs a claim or a steal may bring. */
size_t fx__worker_stock_up(fx_worker *worker, size_t most);

/* Returns a job just taken to the deque, where a peer may steal it. Wakes nobody. False if there
 * is no space. */
bool fx__worker_put_back(fx_worker *worker, fx_job job);

/* ---- Finding jobs. Each of these gives one, and may add more to the deque. */

/* From the inbox (worker.c). */
bool fx__worker_claim(fx_worker *worker, fx_job *job);

/* From a peer that is not getting through its deque, or has enough to share with an idle worker
 * (steal.c). Between looks this returns at once. */
bool fx__worker_steal(fx_worker *worker, bool idle, fx_job *job);

/* Follows the find of the first job, and so starts a round (worker.c). */
void fx__worker_begin_round(fx_worker *worker);

/* Looks, spins and sleeps, until it has work or its deadline has passed (search.c). */
bool fx__worker_search(fx_worker *worker, fx_job *job);

/* The worker takes no more jobs. Any in its deque are left to the others (search.c). */
void fx__worker_leave(fx_worker *worker);

/* ---- The loop */

typedef enum {
    FX_NEXT_TAKE,
    FX_NEXT_SEARCH,
    FX_NEXT_LEAVE
} fx_next;

/* How one kind of worker differs on the path of a job. It is a constant, so the calls are direct.
 */
typedef struct {
    /* fx__worker_take(), unless the worker has something more pressing to do. */
    bool (*take)(fx_worker *, fx_job *);
    /* After that has failed: does that other thing, if there is one, and says how to go on. */
    fx_next (*attend)(fx_worker *);
    void (*run)(fx_worker *, fx_job);
} fx_loop_ops;

FX_HOT void fx__worker_loop(fx_worker *worker, const fx_loop_ops ops) {
    worker->working = true;
    for (;;) {
        fx_job job;
        if (fx__unlikely(!ops.take(worker, &job))) {
            fx_next next = ops.attend(worker);
            if (next == FX_NEXT_LEAVE)
                break;
            if (next == FX_NEXT_TAKE || !fx__worker_search(worker, &job))
                continue;
        }
        ops.run(worker, job);
    }
    fx__worker_leave(worker);
}

#endif
