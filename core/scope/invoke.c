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

typedef struct {
    fx_scope *scope;
    size_t forked;
    fx_subtask *chosen;
} batch;

/* Everything but the close. `futures` may be NULL. */
static int run_batch(batch *b, fx_executor *executor, fx_scope_policy policy, const fx_task *tasks,
                     size_t count, int64_t timeout, fx_future **futures) {
    int error = fx_scope_open(&b->scope, executor, policy, timeout);
    if (!error)
        b->scope->expected = count;
    while (!error && b->forked < count) {
        fx_future **future = futures ? &futures[b->forked] : NULL;
        if (!(error = fx_scope_fork_task(b->scope, &tasks[b->forked], future)))
            b->forked++;
    }
    if (!error)
        return fx__scope_join(b->scope, true, &b->chosen);
    fx_scope_cancel(b->scope);
    for (size_t i = b->forked; i < count; i++)
        if (tasks[i].cleanup)
            tasks[i].cleanup(tasks[i].arg);
    return error;
}

int fx_executor_invoke_all(fx_executor *executor, const fx_task *tasks, size_t count,
                           int64_t timeout, fx_future **futures) {
    int error = check_batch(executor, tasks, count, futures);
    if (error || count == 0)
        return error;
    batch b = {0};
    error = run_batch(&b, executor, FX_SCOPE_AWAIT_ALL, tasks, count, timeout, futures);
    if (error == -ETIMEDOUT && b.forked == count)
        error = 0;
    /* Before the close, so that it is the one to report their failures while the args last. */
    for (size_t i = 0; error && i < count; i++) {
        if (i < b.forked)
            fx_future_release(futures[i]);
        futures[i] = NULL;
    }
    fx_scope_close(b.scope);
    return error;
}

int fx_executor_invoke_any(fx_executor *executor, const fx_task *tasks, size_t count,
                           int64_t timeout, fx_future **winner) {
    int error = check_batch(executor, tasks, count, winner);
    if (error)
        return error;
    if (count == 0)
        return fx__fail(-EINVAL, "there are no tasks");
    batch b = {0};
    error = run_batch(&b, executor, FX_SCOPE_FIRST_SUCCESS, tasks, count, timeout, NULL);
    if (b.chosen && (error == 0 || error == FX_FAILED))
        *winner = fx_future_retain(&b.chosen->future);
    fx_scope_close(b.scope);
    return error;
}
