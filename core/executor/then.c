#include "core/base/container.h"
#include "core/base/error.h"
#include "core/executor/executor.h"
#include "core/future/stage.h"

#include <fastexec/then.h>

#include <stdlib.h>

/* Its listener on the source has a hold on the stage. */
typedef struct {
    fx_stage stage;
    fx_then_fn then;
    fx_recover_fn recover;
    bool is_inline; /* else the stage's owner is the executor to run on */
    fx_link on_source;
} continuation;

/* On an executor the step is a task of its own, because nobody may cancel a future while it is
 * being submitted. The stage and that task then each pass their end on to the other. */
typedef struct {
    continuation step;
    fx_future *source, *run;
    fx_listener on_run, on_stage;
} errand;

static int apply(continuation *c, fx_future *source, void **result) {
    void *arg = c->stage.future.task.arg;
    if (!fx__succeeded(source))
        return c->recover(arg, fx__cause(source), result);
    int error = c->then(arg, source->result, result);
    if (!error && *result && *result == source->result)
        fx__stage_keep(&c->stage, source);
    return error;
}

static void run_inline(continuation *c, fx_future *source) {
    fx_future *future = &c->stage.future;
    fx_waiter *self = fx__waiter();
    fx_signal *outer = self->task;
    self->task = &future->signal;
    int error = apply(c, source, &future->result);
    self->task = outer;
    fx__future_ran(future, error);
}

/* ---- On an executor */

static int run_as_task(void *arg, void **result) {
    errand *e = arg;
    bool cancelled = fx__future_word(&e->step.stage.future) & FX_DONE;
    return cancelled ? 0 : apply(&e->step, e->source, result);
}

static void let_go(void *arg) {
    errand *e = arg;
    fx_future_release(e->source);
    fx_future_release(&e->step.stage.future);
}

static void hear_run(fx_listener *listener, fx_future *run) {
    fx_future *future = &FX_CONTAINER_OF(listener, errand, on_run)->step.stage.future;
    uint64_t outcome = fx__future_word(run) & FX_DONE;
    if (outcome == FX_SUCCEEDED_BIT)
        future->result = run->result;
    fx__future_end(future, outcome, fx_future_error(run));
}

static void hear_stage(fx_listener *listener, fx_future *future) {
    fx_future *run = FX_CONTAINER_OF(listener, errand, on_stage)->run;
    fx_future_cancel(run, fx__raised(&future->signal));
    fx_future_release(run);
}

static int submit(errand *e) {
    fx_executor *executor = (fx_executor *)e->step.stage.future.owner;
    /* Only its memory may be left, and then not even its on_reject may be called. */
    if (fx__executor_check(executor) || !fx__executor_hold(executor))
        return -ESHUTDOWN;
    fx_task task = {
        .call = run_as_task, .arg = e, .cleanup = let_go, .name = e->step.stage.future.task.name};
    int error = fx_executor_submit_task(executor, &task, &e->run);
    fx__executor_let_end(executor);
    return error;
}

static void run_on_executor(continuation *c, fx_future *source) {
    errand *e = (errand *)c;
    fx_future *future = fx_future_retain(&e->step.stage.future);
    e->source = fx_future_retain(source);
    int error = submit(e);
    if (error) {
        fx__future_end(future, FX_FAILED_BIT, error);
        let_go(e);
        return;
    }
    e->on_run.hear = hear_run;
    e->on_stage.hear = hear_stage;
    fx__future_listen(e->run, &e->on_run);
    fx__future_listen(future, &e->on_stage);
}

/* ---- Adding a step */

static void hear_source(fx_listener *listener, fx_future *source) {
    continuation *c = FX_CONTAINER_OF(listener, continuation, on_source);
    bool applies = fx__succeeded(source) ? c->then != NULL : c->recover != NULL;
    if (applies && fx__future_claim(&c->stage.future, 0))
        (c->is_inline ? run_inline : run_on_executor)(c, source);
    else if (!fx__stage_pass_on(&c->stage, source))
        fx__link_heard(&c->on_source, &c->stage);
    fx_future_release(&c->stage.future);
}

static void detach(fx_stage *stage) {
    if (fx__link_cut(&((continuation *)stage)->on_source, stage))
        fx_future_release(&stage->future);
}

int fx_future_then_step(fx_future *source, const fx_step *step, fx_future **next) {
    if (!source)
        return fx__fail(-EINVAL, "the source is NULL");
    if (!step || (!step->then && !step->recover))
        return fx__fail(-EINVAL, "the step has no function");
    int error = step->executor ? fx__executor_check(step->executor) : 0;
    if (error)
        return error;
    continuation *c = malloc(step->executor ? sizeof(errand) : sizeof *c);
    if (!c)
        return -ENOMEM;
    fx_future_owner *owner = (fx_future_owner *)step->executor;
    fx__owner_retain(owner);
    fx_task task = {.arg = step->arg, .cleanup = step->cleanup, .name = step->name};
    fx__stage_init(&c->stage, &task, owner ? owner : fx__stage_owner(source), next ? 2 : 1, detach);
    c->then = step->then;
    c->recover = step->recover;
    c->is_inline = !step->executor;
    c->on_source.listener.hear = hear_source;
    atomic_init(&c->on_source.source, source);
    fx__future_listen(source, &c->on_source.listener);
    if (next)
        *next = &c->stage.future;
    return 0;
}

int fx_future_then(fx_future *source, fx_then_fn fn, void *arg, fx_future **next) {
    return fx_future_then_step(source, &(fx_step){.then = fn, .arg = arg}, next);
}

int fx_future_then_on(fx_future *source, fx_executor *executor, fx_then_fn fn, void *arg,
                      fx_future **next) {
    fx_step step = {.then = fn, .arg = arg, .executor = executor};
    return executor ? fx_future_then_step(source, &step, next) : fx__executor_check(NULL);
}

int fx_future_recover(fx_future *source, fx_recover_fn fn, void *arg, fx_future **next) {
    return fx_future_then_step(source, &(fx_step){.recover = fn, .arg = arg}, next);
}
