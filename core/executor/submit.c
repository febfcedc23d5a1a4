/* The ways of handing a task to any executor. */
#include "core/base/budget.h"
#include "core/base/error.h"
#include "core/base/probe.h"
#include "core/base/process.h"
#include "core/base/unwind.h"
#include "core/executor/crew.h"
#include "core/executor/shift.h"
#include "core/task/closure.h"

__attribute__((noinline)) static int admit(fx_executor *executor, fx_job job, int64_t timeout) {
    FX_NO_UNWIND();
    int error = executor->ops->admit(executor, job, timeout);
    if (error) {
        atomic_fetch_add(&executor->rejected, 1);
        FX_PROBE(reject, executor->owner.name, error);
        fx__executor_review_queues(executor); /* the attempt may have made it look busy */
    }
    return error;
}

/* Queues the first few jobs if that needs nothing special, and returns how many. */
FX_HOT size_t try_push(fx_executor *executor, const fx_job *jobs, size_t count) {
    fx_sched *sched = executor->sched;
    if (fx__unlikely(!sched))
        return 0;
    if (count > 1)
        count = MIN(count, fx__push_limit(sched));
    fx_worker *worker = fx__own_worker(sched);
    if (!worker || !atomic_load(&sched->local))
        return fx__sched_try_push(sched, jobs, count);
    if (count > 1 && !fx__worker_prepare_push(worker, count))
        return fx__sched_try_push(sched, jobs, count);
    return fx__worker_try_push(worker, jobs, count) ? count : 0;
}

FX_HOT int offer(fx_executor *executor, fx_job job, void *arg, int64_t timeout) {
    FX_PROBE(submit, executor->owner.name, arg);
    return fx__likely(try_push(executor, &job, 1)) ? 0 : admit(executor, job, timeout);
}

int fx__executor_offer_many(fx_executor *executor, const fx_job *jobs, size_t count,
                            int64_t timeout, size_t *accepted) {
    for (size_t i = 0; i < count; i++)
        FX_PROBE(submit, executor->owner.name, fx__job_task(jobs[i]).arg);
    for (*accepted = 0; *accepted < count;) {
        size_t pushed = try_push(executor, jobs + *accepted, count - *accepted);
        int error = pushed ? 0 : admit(executor, jobs[*accepted], timeout);
        if (error)
            return error;
        *accepted += MAX(pushed, 1);
    }
    return 0;
}

int fx__executor_admit_turn(fx_executor *executor, fx_job turn) {
    fx_crew *crew = (fx_crew *)executor;
    if (!try_push(executor, &turn, 1))
        return executor->ops->admit_due(executor, turn);
    if (crew->credits_last)
        return 0;
    /* The turn took a credit, but must not use up the bound. */
    fx_worker *worker = fx__own_worker(&crew->sched);
    if (worker)
        fx__credit_keep(worker);
    else
        fx__credit_free(&crew->sched);
    return 0;
}

static bool is_usable(const fx_executor *executor) {
    return fx__likely(executor && executor->generation == fx__generation);
}

int fx__executor_offer(fx_executor *executor, fx_future *future, int64_t timeout) {
    return offer(executor, (fx_job){FX_JOB_FUTURE, future}, future->task.arg, timeout);
}

/* It has a future only if it cannot be queued at once as a bound job. */
__attribute__((noinline)) static int execute_with_context(fx_executor *executor, fx_run_fn fn,
                                                          void *arg) {
    fx_record *record = &fx__current->record;
    int index = fx__values_bind(record->identity.values, fn);
    if (index >= 0) {
        fx_job job = {FX_JOB_BOUND + (uintptr_t)record->identity.values + (uintptr_t)index, arg};
        fx__record_stock_up(record);
        if (try_push(executor, &job, 1)) {
            FX_PROBE(submit, executor->owner.name, arg);
            record->spare--;
            return 0;
        }
    }
    return fx_executor_execute_task(executor, &(fx_task){.run = fn, .arg = arg});
}

int fx_executor_execute(fx_executor *executor, fx_run_fn fn, void *arg) {
    if (!is_usable(executor))
        return fx__executor_check(executor);
    if (fx__unlikely(!fn))
        return fx__check_task(NULL);
    if (fx__unlikely(fx__current_values()))
        return execute_with_context(executor, fn, arg);
    return offer(executor, (fx_job){(uintptr_t)fn, arg}, arg, FX_BY_POLICY);
}

int fx_executor_execute_closure(fx_executor *executor, fx_closure *closure) {
    int error = is_usable(executor) ? fx__check_closure(closure) : fx__executor_check(executor);
    if (fx__unlikely(error))
        return error;
    /* on_reject may run what it is shown, and a plain job would then be freed twice. */
    if (fx__likely(!executor->on_reject && !fx__current_values()))
        return offer(executor, (fx_job){(uintptr_t)fx__run_closure, closure}, closure,
                     FX_BY_POLICY);
    fx_task task = fx__closure_task(closure);
    return fx_executor_execute_task(executor, &task);
}

int fx_executor_execute_batch(fx_executor *executor, fx_run_fn fn, void *const *args, size_t count,
                              size_t *accepted) {
    int error = fx__executor_check(executor);
    if (!error && !fn)
        error = fx__check_task(NULL);
    if (!error && count && !args)
        error = fx__fail(-EINVAL, "args is NULL");
    size_t done = 0;
    while (!error && done < count && fx__current_values())
        done += !(error = fx_executor_execute(executor, fn, args[done]));
    for (size_t taken; !error && done < count; done += taken) {
        fx_job jobs[FX_INBOX_STRIDE];
        size_t now = MIN(count - done, FX_INBOX_STRIDE);
        for (size_t i = 0; i < now; i++)
            jobs[i] = (fx_job){(uintptr_t)fn, args[done + i]};
        error = fx__executor_offer_many(executor, jobs, now, FX_BY_POLICY, &taken);
    }
    if (accepted)
        *accepted = done;
    return error;
}

FX_HOT int submit(fx_executor *executor, const fx_task *task, int64_t timeout, fx_future **handle) {
    if (!is_usable(executor))
        return fx__executor_check(executor);
    int error = fx__check_task(task);
    if (error)
        return error;
    if (!handle && task->run && !task->cleanup && !task->name && !fx__current_values())
        return offer(executor, (fx_job){(uintptr_t)task->run, task->arg}, task->arg, timeout);

    uint64_t word = FX_ENTRY | FX_CREDITED | (handle ? FX_HOLD : 0);
    fx_future *future = fx__future_new(task, &executor->owner, word);
    if (!future)
        return -ENOMEM;
    fx__future_take_context(future);
    if (fx__current)
        fx__current->waits_in_a_row = 0;
    error = fx__executor_offer(executor, future, timeout);
    if (error)
        fx__future_discard(future);
    else if (handle)
        *handle = future;
    return error;
}

/* The highest executor whose shutdown has covered this one; or this one. */
static fx_executor *top_of_shutdown(fx_executor *executor) {
    while (executor->parent && atomic_load(&executor->parent->state) != FX_EXECUTOR_RUNNING)
        executor = executor->parent;
    return executor;
}

bool fx__executor_lets_follow(fx_executor *executor, fx_job job) {
    fx_future *future = fx__job_future(job);
    return future && (fx__future_word(future) & FX_FOLLOWS) &&
           fx__is_within(fx__waiter()->record.identity.pool, top_of_shutdown(executor)) &&
           atomic_load(&executor->state) < FX_EXECUTOR_STOPPING;
}

static int offer_as_due(fx_executor *executor, fx_future *future) {
    FX_PROBE(submit, executor->owner.name, future->task.arg);
    int error = -ESHUTDOWN;
    if (fx__executor_keep_open(executor)) {
        error = executor->ops->admit_due(executor, (fx_job){FX_JOB_DUE, future});
        fx__executor_let_close(executor);
    }
    if (error)
        atomic_fetch_add(&executor->rejected, 1);
    return error;
}

int fx__executor_follow(fx_executor *executor, const fx_task *task, int64_t timeout,
                        fx_future **handle) {
    bool is_due = fx__waiter()->keeps_time;
    uint64_t word = FX_ENTRY | FX_FOLLOWS | FX_HOLD | (is_due ? 0 : FX_CREDITED);
    fx_future *future = fx__future_new(task, &executor->owner, word);
    if (!future)
        return -ENOMEM;
    fx__future_take_context(future);
    int error =
        is_due ? offer_as_due(executor, future) : fx__executor_offer(executor, future, timeout);
    if (error)
        fx__future_discard(future);
    else
        *handle = future;
    return error;
}

int fx_executor_submit(fx_executor *executor, fx_call_fn fn, void *arg, fx_future **future) {
    return submit(executor, &(fx_task){.call = fn, .arg = arg}, FX_BY_POLICY, future);
}

int fx_executor_execute_task(fx_executor *executor, const fx_task *task) {
    return submit(executor, task, FX_BY_POLICY, NULL);
}

int fx_executor_submit_task(fx_executor *executor, const fx_task *task, fx_future **future) {
    return submit(executor, task, FX_BY_POLICY, future);
}

int fx_executor_submit_timed(fx_executor *executor, const fx_task *task, int64_t timeout,
                             fx_future **future) {
    fx__spend_budget(timeout);
    return submit(executor, task, timeout > 0 ? timeout : 0, future);
}
