/* What a crew does for the scheduler below it and the executor's interface above it. */
#include "core/executor/crew.h"

#include "core/base/error.h"
#include "core/base/thread_stack.h"
#include "core/executor/stalls.h"

#include <inttypes.h>

int fx__crew_init(fx_crew *crew, const fx_thread_settings *threads, fx_sched_settings sched) {
    fx_executor *executor = &crew->executor;
    if (sched.spin < 0 && sched.spin != FX_AUTO)
        return fx__fail(-EINVAL, "spin (%" PRId64 ") is negative, and not FX_AUTO", sched.spin);
    int error = fx__launcher_create(&crew->launcher, threads);
    if (error)
        return error;
    crew->stack_size = threads->stack_size ? threads->stack_size : fx__default_stack_size();
    executor->sched = &crew->sched;
    sched.name = executor->owner.name;
    sched.placement = fx__launcher_placement(crew->launcher);
    return fx__sched_init(&crew->sched, &sched);
}

void fx__crew_free(fx_executor *executor) {
    fx__stalls_free(executor);
    fx__sched_destroy(&((fx_crew *)executor)->sched);
    fx__launcher_destroy(((fx_crew *)executor)->launcher);
}

fx_worker *fx__crew_add(fx_crew *crew, size_t size) {
    fx_worker *worker = fx__sched_add(&crew->sched, size);
    if (!worker)
        return NULL;
    ((fx_member *)worker)->number = worker->index;
    worker->waiter.owner = &crew->executor.owner;
    worker->waiter.record = fx__base_record(worker);
    if (atomic_load(&crew->executor.state) >= FX_EXECUTOR_STOPPING)
        fx__raise(&worker->stop);
    return worker;
}

/* ---- Queueing jobs */

static bool push_locally(fx_crew *crew, fx_job job) {
    fx_worker *worker = fx__own_worker(&crew->sched);
    if (!worker || !fx__worker_prepare_push(worker, 1))
        return false;
    if (crew->executor.settings.sampling)
        job = fx__stamp_local(&crew->sampler, worker, &((fx_member *)worker)->pushes, job);
    if (fx__worker_try_push(worker, &job, 1))
        return true;
    fx__unstamp(job);
    return false;
}

int fx__crew_push(fx_crew *crew, fx_job job, uint64_t ignore) {
    if (!ignore && push_locally(crew, job))
        return 0;
    if (fx__executor_lets_follow(&crew->executor, job))
        ignore |= FX_INBOX_CLOSED;
    if (crew->executor.settings.sampling)
        job = fx__stamp_next(&crew->sampler, &crew->sched, job);
    int result = fx__sched_push(&crew->sched, job, ignore);
    if (result != 0)
        fx__stamp_refused(&crew->sampler, job);
    return result;
}

int fx__crew_push_due(fx_crew *crew, fx_job job, uint64_t ignore) {
    fx__executor_note_due(&crew->executor, job);
    int result = fx__crew_push(crew, job, ignore | FX_INBOX_CLOSED | FX_INBOX_FULL);
    if (result != 0)
        fx__executor_unnote_due(&crew->executor, job);
    /* It is counted apart. Where credits last, it does use up a worker or a fiber. */
    else if (!crew->credits_last)
        fx__credit_free(&crew->sched);
    return result;
}

/* ---- Jobs that do not run */

void fx__crew_cancelled(fx_executor *executor, bool had_credit) {
    if (had_credit)
        fx__credit_free(executor->sched);
}

bool fx__crew_is_dead(fx_job job) {
    fx_future *future =
        fx__job_future(job.code == FX_JOB_STAMP ? ((fx_stamp *)job.data)->job : job);
    return future && fx__future_is_spent(future);
}

/* Claims a job that will not run, and frees its credit unless a cancel has. */
static bool withdraw(fx_crew *crew, fx_job job) {
    bool live = fx__executor_claim(&crew->executor, job);
    if (fx__job_has_credit(job) ? live : crew->credits_last && fx__job_has_spare_credit(job))
        fx__credit_free(&crew->sched);
    return live;
}

void fx__crew_bury(fx_sched *sched, fx_job job) {
    withdraw(FX_CONTAINER_OF(sched, fx_crew, sched), fx__unstamp(job));
}

bool fx__crew_drop(fx_crew *crew, fx_job job, int error, fx_unstarted_fn each, void *context) {
    job = fx__unstamp(job);
    if (job.code == FX_JOB_NONE)
        return false;
    bool live = withdraw(crew, job);
    if (live)
        fx__executor_drop(&crew->executor, job, error, each, context);
    fx__sched_settle(&crew->sched, 1);
    return live && !fx__job_is_turn(job);
}

/* ---- The lifecycle */

void fx__crew_close(fx_executor *executor) {
    fx__sched_close(executor->sched);
}

void fx__crew_interrupt(fx_executor *executor) {
    unsigned count = fx__worker_count(executor->sched);
    /* All are alerted first, so that no interrupted task is followed by one from the queue. */
    for (unsigned i = 0; i < count; i++)
        atomic_store(&fx__worker_at(executor->sched, i)->alerted, true);
    for (unsigned i = 0; i < count; i++)
        fx__raise(&fx__worker_at(executor->sched, i)->stop);
}

void fx__crew_wind_down(fx_executor *executor) {
    fx__sched_wind_down(executor->sched);
}

int fx__crew_await_idle(fx_executor *executor, int64_t deadline, bool interruptible) {
    fx_sched *sched = executor->sched;
    if (deadline > 0 && fx__wait_briefly(fx__sched_is_quiet, sched, deadline))
        return 0;
    return fx__wait(&(fx_wait){.ready = fx__sched_is_quiet,
                               .arg = sched,
                               .queue = &sched->quiet,
                               .deadline = deadline,
                               .interruptible = interruptible,
                               .reason = FX_FOR_IDLENESS,
                               .object = executor});
}

/* ---- Statistics */

static void add_worker(fx_worker *worker, bool runs_fibers, fx_executor_stats *stats) {
    int64_t running = fx__worker_unfinished(worker);
    stats->active += runs_fibers ? running : running > 0;
    stats->completed += fx__counted(&worker->completed);
    stats->failed += fx__counted(&worker->failed);
    stats->cancelled += fx__counted(&worker->cancelled);
    stats->steals += fx__counted(&worker->steals);
    stats->steal_attempts += fx__counted(&worker->steal_attempts);
    stats->parks += fx__counted(&worker->parks);
}

void fx__crew_stats(fx_executor *executor, fx_executor_stats *stats) {
    fx_sched *sched = executor->sched;
    int64_t used = fx__credits_used(sched);
    stats->queued = MAX(used, 0);
    stats->stalls = fx__stalls_reported(executor);
    stats->wakes = atomic_load(&sched->idle.wakes);
    for (unsigned i = 0, count = fx__worker_count(sched); i < count; i++)
        add_worker(fx__worker_at(sched, i), executor->ops->runs_fibers, stats);
    fx__sampler_read(&((fx_crew *)executor)->sampler, stats);
}
