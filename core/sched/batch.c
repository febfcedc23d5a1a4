/* Claiming jobs in batches, and choosing how many.
 *
 * Model: the loads here only steer the choice, and are seq_cst by default. The checker cannot show
 * that `claiming` needs its release, as a seq_cst load of the deque always sees the newest push. */
#include "core/base/clock.h"
#include "core/sched/runner.h"

#include <sys/param.h>

enum {
    BATCH_TIME = 80000, /* nanoseconds of work to claim at once */
    WAKE_TIME = 10000,  /* nanoseconds of work that are worth waking a runner for */
    MOST_PER_WAKE = 8,  /* jobs; for shorter ones, counting the backlog would cost too much */

    BRISK_JOB = 160, /* nanoseconds */

    GATHER_STEP = 400, /* nanoseconds more to let a batch gather, for each claim of a streak */
    JOBS_PER_STEP = 8, /* that must come for it to have paid */
    LONGEST_STREAK = 5,
    GATHERED = 24, /* jobs that need no more gathering */
    CLAIMS_WITHOUT_GATHERING = 8,
};

static void note_job_length(fx_runq *queue, uint64_t jobs_per_wake) {
    /* A power of two, so that the producers' copy of the line seldom changes. */
    unsigned rounded = 1;
    while (rounded <= MOST_PER_WAKE && 2 * rounded <= jobs_per_wake)
        rounded *= 2;
    if (rounded > MOST_PER_WAKE)
        rounded = 0;
    if (atomic_load(&queue->per_wake) != rounded)
        atomic_store(&queue->per_wake, rounded);
}

/* Sizes the next batch from the time that the last one took. */
static void resize_batch(fx_runq *queue, fx_runner *runner, int64_t elapsed) {
    uint64_t ran = fx__counted(&runner->settled) - runner->settled_before;
    uint64_t size = (ran ? ran : 1) * BATCH_TIME / (uint64_t)(elapsed + 1);
    note_job_length(queue, size * WAKE_TIME / BATCH_TIME);
    runner->brisk = size >= BATCH_TIME / BRISK_JOB;
    size = MIN(size, MIN(2 * runner->batch_size, queue->batch_limit));
    runner->batch_size = MAX(size, 1);
}

/* A runner that keeps up with a producer would take each cache line from it several times. Hanging
 * back makes both faster. It goes on only while the jobs keep pace with the time spent. */
static void let_batch_gather(fx_runq *queue, fx_runner *runner, int64_t now) {
    if (runner->streak > 0 && runner->claimed < (size_t)runner->streak * JOBS_PER_STEP)
        runner->streak = -CLAIMS_WITHOUT_GATHERING;
    if (runner->streak < LONGEST_STREAK)
        runner->streak++;
    if (runner->streak <= 0 || fx__inbox_ready(&queue->inbox, GATHERED))
        return;
    for (int64_t until = runner->claimed_at + runner->streak * GATHER_STEP; now < until;) {
        fx__pause();
        now = fx_now();
    }
}

void fx__batch_end(fx_runq *queue, fx_runner *runner) {
    int64_t now = fx_now();
    bool caught_up = runner->claimed < runner->batch_size;
    resize_batch(queue, runner, now - runner->claimed_at);
    if (caught_up)
        let_batch_gather(queue, runner, now);
    runner->claimed = 0;
}

static void begin_batch(fx_runq *queue, fx_runner *runner, size_t count) {
    /* One job when there was room for more says nothing that is worth reading the clock for. */
    if (count == 1 && runner->batch_size > 1 && !atomic_load(&queue->per_wake)) {
        runner->streak = runner->streak > 0 ? 0 : runner->streak;
        return;
    }
    runner->claimed = count;
    runner->settled_before = fx__counted(&runner->settled);
    runner->claimed_at = fx_now();
}

static void stock(fx_runq *queue, fx_runner *runner, const fx_job *jobs, size_t count) {
    if (!runner->stocked)
        atomic_fetch_add(&queue->stocked, 1);
    runner->stocked = true;
    /* The deque has room for a whole batch, so this cannot fail. */
    fx__deque_push(&runner->deque, jobs, count);
}

/* Before a batch goes into the runner's empty deque. A lease lasts from one batch to the next. */
static void review_lease(fx_runq *queue, fx_runner *runner) {
    if (!runner->brisk || runner->claimed_at < atomic_load(&queue->leases_from))
        fx__lease_end(&runner->deque);
    else if (fx__has_membarrier)
        fx__lease_begin(&runner->deque);
}

void fx__runq_put_back(fx_runq *queue, fx_runner *runner, fx_job job) {
    stock(queue, runner, &job, 1);
}

void fx__batch_unstock(fx_runq *queue, fx_runner *runner) {
    if (runner->stocked && fx__deque_size(&runner->deque) == 0) {
        atomic_fetch_sub(&queue->stocked, 1);
        runner->stocked = false;
    }
}

bool fx__batch_claim(fx_runq *queue, fx_runner *runner, fx_job *job) {
    if (!fx__inbox_ready(&queue->inbox, 0))
        return false;
    fx_job jobs[FX_BATCH_LIMIT];
    uint64_t ticket;
    /* Relaxed: the claim's exchange of the head publishes it to fx__runq_has_batches(). */
    atomic_store_explicit(&runner->claiming, true, memory_order_relaxed);
    size_t count = fx__inbox_claim(&queue->inbox, jobs, runner->batch_size, &ticket);
    if (count > 1) {
        /* Relaxed: published to thieves with the jobs, by the deque's store of bottom. */
        atomic_store_explicit(&runner->ticket, ticket, memory_order_relaxed);
        review_lease(queue, runner);
        stock(queue, runner, jobs + 1, count - 1);
    }
    /* Release: fx__runq_has_batches() reads this and then the deque. */
    atomic_store_explicit(&runner->claiming, false, memory_order_release);
    if (count == 0)
        return false;
    if (count > 1)
        fx__idle_notify(&queue->idle);
    begin_batch(queue, runner, count);
    *job = jobs[0];
    return true;
}

bool fx__runq_has_batches(fx_runq *queue) {
    for (unsigned i = 0, count = atomic_load(&queue->count); i < count; i++) {
        fx_runner *runner = fx__runq_runner(queue, i);
        if (atomic_load(&runner->claiming) || fx__deque_size(&runner->deque) > 0)
            return true;
    }
    return false;
}
