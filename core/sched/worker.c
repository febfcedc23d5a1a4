/* A worker's rounds, and what goes into its deque. */
#include "core/sched/worker.h"

#include "core/base/clock.h"

enum {
    /* Of rounds that are one tiny job, only one in so many is worth two readings of the clock. */
    TIMED_ROUND = 16,
    /* Pushes to count as unsettled at once. What is left over is settled at the next search. */
    PREPAYMENT = 1 << 20,
};

/* ---- Accounting for its time */

_Thread_local fx_worker *fx__employee;

void fx__worker_clock_in(fx_worker *worker) {
    fx__employee = worker;
    fx__spend_time(&worker->timesheet, FX_BUSY);
}

void fx__worker_clock_out(fx_worker *worker) {
    fx__spend_time(&worker->timesheet, FX_ABSENT);
    fx__employee = NULL;
}

/* ---- Rounds */

void fx__worker_start_timing(fx_worker *worker) {
    worker->begun_before = fx__counted(&worker->begun);
    worker->round_began = fx_now();
    fx__turn_stamp(&worker->turn, worker->round_began);
}

/* Every producer reads it, so it is written only when it is well out. */
static void publish_job_time(fx_sched *sched, int64_t time) {
    int64_t known = atomic_load(&sched->job_time);
    if (time > 2 * known || 2 * time < known || (time >= FX_LONG_JOB) != (known >= FX_LONG_JOB))
        atomic_store(&sched->job_time, time);
}

void fx__worker_stop_timing(fx_worker *worker) {
    int64_t began = worker->round_began;
    int64_t jobs = (int64_t)(fx__counted(&worker->begun) - worker->begun_before);
    worker->round_began = 0;
    if (!began || jobs == 0)
        return;
    int64_t elapsed = fx_now() - began, each = elapsed / jobs + 1;
    publish_job_time(worker->sched, each);
    size_t fitting = (size_t)(FX_BATCH_TIME / each);
    size_t most = MIN(2 * worker->batch_size, worker->sched->batch_limit);
    worker->batch_size = MAX(MIN(fitting, most), 1);
    if (elapsed > FX_WAKE_COST)
        worker->review_at = worker->checkpoint = 0;
}

void fx__worker_begin_round(fx_worker *worker) {
    size_t waiting = (size_t)fx__deque_size(&worker->deque);
    /* The round lasts until these have run, so no job is overtaken by a later batch. */
    worker->turns = MAX(waiting, worker->batch_size);
    if (waiting > 0 || worker->batch_size == 1 ||
        atomic_load(&worker->sched->job_time) >= FX_TINY_JOB ||
        ++worker->untimed % TIMED_ROUND == 0)
        fx__worker_start_timing(worker);
}

size_t fx__worker_stock_up(fx_worker *worker, size_t most) {
    if (!worker->stocked)
        fx__set_add(worker->sched->stocked, worker->index);
    worker->stocked = true;
    worker->checkpoint = 0; /* it may have been set by the space */
    size_t space = fx__deque_space(&worker->deque);
    return MIN(most, space + 1);
}

bool fx__worker_claim(fx_worker *worker, fx_job *job) {
    fx_sched *sched = worker->sched;
    uint64_t ticket = 0;
    if (!fx__inbox_ready(&sched->inbox, 0))
        return false;
    if (worker->batch_size == 1 || fx__jobs_are_long(sched) || !fx__inbox_ready(&sched->inbox, 1))
        return fx__inbox_claim(&sched->inbox, job, 1, &ticket);

    fx_job jobs[FX_BATCH_LIMIT];
    size_t most = fx__worker_stock_up(worker, worker->batch_size);
    fx__worker_expect_jobs(worker);
    size_t count = fx__inbox_claim(&sched->inbox, jobs, most, &ticket);
    /* Relaxed: published with the jobs, by the store of `bottom`. */
    atomic_store_explicit(&worker->ticket, ticket, memory_order_relaxed);
    fx__worker_receive_jobs(worker, jobs + 1, count ? count - 1 : 0);
    if (count > 1)
        fx__idle_notify(&sched->idle);
    if (count > 0)
        *job = jobs[0];
    return count > 0;
}

/* Then no job waits, and a worker that did something else would strand the job meant for it. */
static bool each_job_has_a_worker(fx_sched *sched) {
    return (atomic_load(&sched->inbox.tail) & FX_INBOX_SHORT) ||
           (sched->settings.capacity == 0 && fx__credits_used(sched) <= 0);
}

bool fx__worker_take_urgent(fx_worker *worker, fx_job *job) {
    if (++worker->urgent_streak > FX_URGENT_STREAK ||
        !atomic_exchange(&worker->sched->urgent, false) || each_job_has_a_worker(worker->sched)) {
        worker->urgent_streak = 0;
        return false;
    }
    fx__worker_unsettle(worker);
    *job = worker->sched->urgent_job;
    return true;
}

bool fx__worker_next_round(fx_worker *worker, fx_job *job) {
    fx__worker_stop_timing(worker);
    fx__sched_invite_producer(worker->sched);
    bool found = fx__worker_steal(worker, false, job) || fx__worker_claim(worker, job) ||
                 fx__deque_take(&worker->deque, job);
    if (found)
        fx__worker_begin_round(worker);
    return found;
}

/* ---- Submitting to its own deque */

/* Takes each job out and puts the live ones back, so that a task which submits and cancels for ever
 * keeps memory flat. Only a job that we have taken is safe to look at. */
static void drop_dead_jobs(fx_worker *worker) {
    fx_sched *sched = worker->sched;
    fx_job jobs[FX_INBOX_STRIDE];
    for (size_t left = (size_t)fx__deque_size(&worker->deque), count = 1; left && count;
         left -= count) {
        size_t live = 0;
        fx__worker_expect_jobs(worker);
        atomic_fetch_add(&sched->moves, 1);
        count = fx__deque_take_many(&worker->deque, jobs, MIN(left, FX_INBOX_STRIDE));
        for (size_t i = 0; i < count; i++) {
            if (!sched->settings.ops->is_dead(jobs[i])) {
                jobs[live++] = jobs[i];
                continue;
            }
            sched->settings.ops->bury(sched, jobs[i]);
            fx__worker_settle(worker);
        }
        fx__worker_receive_jobs(worker, jobs, live);
    }
}

static bool make_space(fx_worker *worker, size_t count) {
    fx_deque *deque = &worker->deque;
    if (fx__deque_space(deque) >= count)
        return true;
    drop_dead_jobs(worker);
    /* With half of it free, the next sweep is paid for by the pushes before it. */
    bool is_crowded = fx__deque_space(deque) < MAX(count, (size_t)fx__deque_size(deque));
    return (is_crowded && fx__deque_grow(deque)) || fx__deque_space(deque) >= count;
}

/* Makes sure of enough for the pushes up to any checkpoint, and one more. */
static void prepay(fx_worker *worker) {
    if (worker->prepaid - worker->pushes > FX_INBOX_STRIDE)
        return;
    fx__sched_settle(worker->sched, -PREPAYMENT);
    worker->prepaid += PREPAYMENT;
}

void fx__worker_unsettle(fx_worker *worker) {
    prepay(worker);
    worker->prepaid--;
}

bool fx__worker_prepare_push(fx_worker *worker, size_t count) {
    fx_sched *sched = worker->sched;
    if (!worker->working || !atomic_load(&sched->local) || fx__jobs_are_long(sched) ||
        fx__counted(&worker->begun) < worker->shares_until)
        return false;
    fx__worker_stock_up(worker, 0);
    if (!make_space(worker, count) || !fx__credits_borrow(worker, count))
        return false;
    prepay(worker);
    size_t space = fx__deque_space(&worker->deque);
    worker->checkpoint = worker->pushes + MIN(space, FX_INBOX_STRIDE);
    /* As for the inbox: the searcher that pushes rely on may be frozen. */
    if (fx__deque_size(&worker->deque) >= FX_BATCH_LIMIT - FX_INBOX_STRIDE &&
        fx__idle_has_sleepers(&sched->idle))
        fx__idle_insist(&sched->idle);
    return true;
}

bool fx__worker_put_back(fx_worker *worker, fx_job job) {
    if (fx__worker_stock_up(worker, 2) < 2)
        return false;
    fx__worker_expect_jobs(worker);
    fx__worker_receive_jobs(worker, &job, 1);
    return true;
}
