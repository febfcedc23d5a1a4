#include "core/base/error.h"
#include "core/scope/scope.h"

#include <fastexec/invoke.h>

static int check_batch(fx_executor *executor, const fx_task *tasks, size_t count,
                       fx_future **futures) {
    int error = fx__executor_check(executor);
    if (!error && count && (!tasks || !futures))
        return fx__fail(-EINVAL, tasks ? "there is nowhere to put a future" : "tasks is NULL");
    for (size_t i = 0; !error && i < count; i++)
        error = fx__check_task(&tasks[i]);
    return error;
}

/* Closes the scope, which may be NULL, and cleans up the tasks that it never took. */
static void close_batch(fx_scope *scope, const fx_task *tasks, size_t taken, size_t count) {
    fx_scope_close(scope);
    for (size_t i = taken; i < count; i++)
        if (tasks[i].cleanup)
            tasks[i].cleanup(tasks[i].arg);
}

static int start_batch(fx_scope **scope, fx_executor *executor, fx_scope_policy policy,
                       const fx_task *tasks, size_t count, int64_t timeout) {
    int error = fx_scope_open(scope, executor, policy, timeout);
    return error ? error : fx__scope_fork_all(*scope, tasks, count);
}

int fx_executor_invoke_all(fx_executor *executor, const fx_task *tasks, size_t count,
                           int64_t timeout, fx_future **futures) {
    int error = check_batch(executor, tasks, count, futures);
    if (error || count == 0)
        return error;
    fx_scope *scope = NULL;
    fx_subtask *unused;
    error = start_batch(&scope, executor, FX_SCOPE_AWAIT_ALL, tasks, count, timeout);
    int verdict = error ? 0 : fx__scope_join(scope, true, &unused);
    if (verdict && verdict != -ETIMEDOUT)
        error = verdict;
    size_t forked = scope ? scope->count : 0;
    size_t taken = forked;
    while (!error && taken < count && !(error = fx__fork_cancelled(&tasks[taken], &futures[taken])))
        taken++;
    if (error) {
        for (size_t i = 0; i < count; i++) {
            fx_future_release(i >= forked && i < taken ? futures[i] : NULL);
            futures[i] = NULL;
        }
        close_batch(scope, tasks, taken, count);
        return error;
    }
    fx_subtask *subtasks = fx__subtask_after(scope, NULL);
    for (size_t i = 0; i < forked; i++)
        futures[i] = &subtasks[i].future;
    fx__scope_hand_over(scope);
    return 0;
}

int fx_executor_invoke_any(fx_executor *executor, const fx_task *tasks, size_t count,
                           int64_t timeout, fx_future **winner) {
    int error = check_batch(executor, tasks, count, winner);
    if (error)
        return error;
    if (count == 0)
        return fx__fail(-EINVAL, "there are no tasks");
    fx_scope *scope = NULL;
    fx_subtask *chosen = NULL;
    error = start_batch(&scope, executor, FX_SCOPE_FIRST_SUCCESS, tasks, count, timeout);
    if (!error)
        error = fx__scope_join(scope, true, &chosen);
    if (chosen && (error == 0 || error == FX_FAILED))
        *winner = fx_future_retain(&chosen->future);
    close_batch(scope, tasks, scope ? scope->count : 0, count);
    return error;
}
