/* Running a job on one of a crew's workers, with its hooks, counts and samples. */
#include "core/base/everyone.h"
#include "core/base/unwind.h"
#include "core/executor/crew.h"
#include "core/executor/hooks.h"

static void call_thread_hook(fx_worker *worker, fx_thread_hook hook) {
    FX_NO_UNWIND();
    if (!hook)
        return;
    fx_beneath beneath;
    fx__record_enter(&worker->waiter, &beneath, NULL, NULL, NULL);
    worker->waiter.record.identity.pool = NULL; /* a hook is not a job */
    hook((int)((fx_member *)worker)->number, fx__crew_of(worker)->executor.settings.context);
    fx__record_leave(&worker->waiter, &beneath);
}

void fx__member_begin(fx_worker *worker) {
    fx__worker_clock_in(worker);
    fx_crew *crew = fx__crew_of(worker);
    fx__worker_enter(crew->launcher, crew->executor.owner.name, ((fx_member *)worker)->number);
    fx__current = &worker->waiter;
    fx__list_thread(&worker->waiter);
    /* The last task to be run out of turn has a quarter of the stack. */
    worker->waiter.stack_floor = (uintptr_t)__builtin_frame_address(0) - crew->stack_size / 4 * 3;
    call_thread_hook(worker, crew->on_thread_start);
}

void fx__member_end(fx_worker *worker) {
    call_thread_hook(worker, fx__crew_of(worker)->on_thread_exit);
    fx__unlist_thread();
    fx__current = NULL;
    fx__worker_clock_out(worker);
}

int fx_worker_index(void) {
    fx_member *member = fx__current ? (fx_member *)fx__current->worker : NULL;
    return member ? (int)member->number : -1;
}

void fx__run_tidy(fx_worker *worker, fx_job job, int error) {
    fx_task task = fx__job_task(job);
    error = fx__record_outcome(fx__current, error);
    if (error) {
        fx__count(&worker->failed);
        fx__report(&fx__crew_of(worker)->executor.owner, &task, error);
    }
    fx__record_clean(&fx__current->record);
}

/* Says when a job next needs hooks or timing, and returns the weight of this one's sample, or 0. */
static uint64_t review(fx_worker *worker, const fx_settings *settings) {
    fx_member *member = (fx_member *)worker;
    fx_sample_plan *plan = &member->runs;
    fx_start_rate *rate = fx__crew_of(worker)->executor.ops->runs_fibers ? &member->starts : NULL;
    uint64_t weight = settings->sampling ? fx__run_is_due(plan, worker, rate) : 0;
    bool hooked = settings->before_task || settings->after_task || worker->turn.shows_names;
    worker->review_at = hooked ? 0 : settings->sampling ? plan->next : UINT64_MAX;
    return weight;
}

static int call_hooked(fx_worker *worker, fx_job job) {
    FX_NO_UNWIND();
    fx_crew *crew = fx__crew_of(worker);
    uint64_t weight = review(worker, &crew->executor.settings);
    fx__count(&worker->begun);
    return fx__call_hooked(&crew->executor, job, &crew->sampler, weight);
}

FX_HOT int call_unhooked(fx_worker *worker, fx_waiter *self, fx_future *future) {
    fx__count(&worker->begun);
    FX_PROBE(start, worker->sched->settings.name, future->task.arg);
    int error = fx__body_call(self, future);
    FX_PROBE(finish, worker->sched->settings.name, error);
    return error;
}

static void run_plain(fx_worker *worker, fx_job job) {
    int error = call_hooked(worker, job);
    fx__count(&worker->completed);
    fx__run_tidy(worker, job, error);
}

/* Counts come before the future ends, so whoever gets its outcome finds them up to date. */
FX_HOT void run_future(fx_worker *worker, fx_future *future) {
    FX_NO_UNWIND();
    fx_waiter *self = fx__current;
    fx_beneath beneath;
    fx__body_begin(self, &beneath, future);
    int error = fx__counted(&worker->begun) < worker->review_at
                    ? call_unhooked(worker, self, future)
                    : call_hooked(worker, (fx_job){FX_JOB_FUTURE, future});
    fx__body_end(self, &beneath, future, error);
    fx__count(&worker->completed);
    bool cancelled = fx__was_cancelled(future);
    if (cancelled)
        fx__count(&worker->cancelled);
    if (fx__is_failure(error, cancelled))
        fx__count(&worker->failed);
    fx__future_ran(future, error);
}

static void run_turn(fx_worker *worker, fx_job job) {
    fx_executor *queue = job.data;
    queue->ops->take_turn(queue, job.code == FX_JOB_TURN);
    if (!atomic_load(&worker->sched->urgent))
        worker->urgent_streak = 0;
}

void fx__run_in_full(fx_worker *worker, fx_job job, fx_free_at free_at) {
    if (job.code == FX_JOB_NONE)
        return;
    fx_crew *crew = fx__crew_of(worker);
    if (job.code == FX_JOB_STAMP)
        job = fx__sample_wait(&crew->sampler, job);
    fx_future *upcoming = fx__job_future(fx__worker_upcoming(worker));
    if (upcoming)
        fx__future_prefetch(upcoming);
    bool has_credit = fx__job_has_credit(job);
    bool live = fx__executor_claim(&crew->executor, job);
    if (live && has_credit && free_at == FX_FREE_AT_START)
        fx__credit_keep(worker);
    if (live && fx__job_future(job))
        run_future(worker, job.data);
    else if (fx__job_is_turn(job))
        run_turn(worker, job);
    else if (live)
        run_plain(worker, job);
    if (fx__record_is_dirty(&fx__current->record)) /* by a cleanup */
        fx__record_clean(&fx__current->record);
    /* A cancel has already freed the credit of a dead job that had one. */
    if (free_at == FX_FREE_AT_END && (has_credit ? live : fx__job_has_spare_credit(job)))
        fx__credit_keep(worker);
    fx__worker_settle(worker);
}

/* The usual case of a task that submits a child and then waits for it. */
static bool take_if_oldest(fx_worker *worker, fx_future *future) {
    fx_job job;
    int64_t index;
    return fx__deque_peek(&worker->deque, &job, &index) && job.data == future &&
           job.code == FX_JOB_FUTURE && fx__deque_commit(&worker->deque, index);
}

void fx__run_early(fx_worker *worker, fx_future *future) {
    uint64_t word = fx__future_word(future);
    if (!(word & (FX_CREDITED | FX_DUE)))
        return;
    /* Otherwise its entry stays in the queue, dead, and is settled by whoever meets it. */
    bool has_entry = take_if_oldest(worker, future);
    if (!has_entry)
        fx__worker_unsettle(worker);
    if (fx__future_claim(future, has_entry ? FX_ENTRY : 0)) {
        /* If children are only ever run like this, nothing else would show that they are short. */
        bool timed = fx__jobs_are_long(worker->sched);
        if (timed)
            fx__worker_start_timing(worker);
        if (word & FX_CREDITED)
            fx__credit_keep(worker);
        run_future(worker, future);
        if (timed)
            fx__worker_stop_timing(worker);
    }
    fx__worker_settle(worker);
}
