/* A pool's workers as an executor. */
#include "core/executor/executor.h"
#include "forkjoin/place.h"

fx_executor *fx_forkjoin_executor(fx_forkjoin *pool) {
    return fx__thread_owner(fx__forkjoin_for(pool))->executor;
}

static void call_body(fx_frame *cursor, void *future) {
    (void)cursor;
    fx_waiter *self = fx__current;
    void *home = self->home;
    self->home = self->forkjoin; /* as on one of the pool's workers */
    int error = fx__future_call(future);
    self->home = home;
    fx__future_ran(future, error);
}

/* Outside any group that the caller is in. */
static int run_on_caller(fx_forkjoin *pool, const fx_task *task, fx_future **future) {
    fx_executor *executor = fx__thread_owner(pool)->executor;
    fx_future *made = fx__future_new(task, executor ? &executor->owner : NULL,
                                     FX_CLAIMED | (future ? FX_HOLD : 0));
    if (!made)
        return -ENOMEM;
    fx__future_take_context(made);
    fx_place place;
    fx__place_enter(&place, pool);
    place.group = NULL;
    fx__place_run(&place, call_body, made);
    fx__place_leave(&place);
    if (future)
        *future = made;
    return 0;
}

int fx_forkjoin_submit_task(fx_forkjoin *pool, const fx_task *task, fx_future **future) {
    int error = fx__check_task(task);
    if (error)
        return error;
    pool = fx__forkjoin_for(pool);
    bool has_workers = !pool->lender && pool->parallelism > 1 && !fx__forkjoin_is_serial(pool);
    return has_workers ? fx_executor_submit_task(pool->executor, task, future)
                       : run_on_caller(pool, task, future);
}

int fx_forkjoin_submit(fx_forkjoin *pool, fx_call_fn fn, void *arg, fx_future **future) {
    return fx_forkjoin_submit_task(pool, &(fx_task){.call = fn, .arg = arg}, future);
}
