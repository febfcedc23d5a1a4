#include "core/base/container.h"
#include "core/base/error.h"
#include "core/executor/executor.h"
#include "core/executor/handover.h"
#include "core/task/stage.h"

#include <fastexec/then.h>

/* Its listener on the source has the body's hold. Its owner, a reference, is the executor to run
 * on, or NULL for an inline step. */
typedef struct {
    fx_stage stage;
    fx_then_fn then;
    fx_recover_fn recover;
    fx_link on_source;
} continuation;

_Static_assert(sizeof(continuation) <= FX_LARGE_BLOCK, "an inline step comes from the cache");

/* On an executor the step is a task of its own, because nobody may cancel a future while it is
 * being submitted. The stage and that task then each pass their end on to the other. */
typedef struct {
    continuation step;
    fx_future *source;
    fx_future *run; /* a handle, or NULL; written under the stage's lock */
    fx_listener on_run, on_stage;
} errand;

_Static_assert(sizeof(errand) <= FX_HUGE_BLOCK, "so does a step on an executor");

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
    fx_beneath beneath;
    fx__body_begin(self, &beneath, future);
    int error = fx__record_outcome(self, apply(c, source, &future->result));
    fx__body_end(self, &beneath, future, error);
    fx__future_end(future, error ? FX_FAILED_BIT : FX_SUCCEEDED_BIT, error);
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

static void set_run(errand *e, fx_future *run) {
    fx__lock(&e->step.stage.cutting);
    e->run = run;
    fx__unlock(&e->step.stage.cutting);
}

static void hear_stage(fx_listener *listener, fx_future *future) {
    errand *e = FX_CONTAINER_OF(listener, errand, on_stage);
    fx_future *run = e->run;
    set_run(e, NULL);
    fx_future_cancel(run, fx__raised(&future->signal));
    fx_future_release(run);
}

static int submit(errand *e, fx_future **run) {
    fx_executor *executor = (fx_executor *)e->step.stage.future.owner;
    /* Only its memory may be left, and then not even its on_reject may be called. */
    if (fx__executor_check(executor) || !fx__executor_keep_alive(executor))
        return -ESHUTDOWN;
    fx_task task = {
        .call = run_as_task, .arg = e, .cleanup = let_go, .name = e->step.stage.future.task.name};
    fx_waiter *self = fx__waiter();
    fx_beneath beneath;
    fx_handover handover;
    fx__handover_begin(self, &handover, executor);
    fx__body_begin(self, &beneath, &e->step.stage.future);
    int error = fx__executor_follow(executor, &task, FX_BY_POLICY, run);
    fx__record_leave(self, &beneath);
    fx__executor_let_end(executor);
    fx__handover_end(self, &handover);
    return error;
}

static void run_on_executor(continuation *c, fx_future *source) {
    errand *e = (errand *)c;
    fx_future *future = fx_future_retain(&e->step.stage.future);
    e->source = fx_future_retain(source);
    fx__link_heard(&c->on_source, &c->stage);
    fx_future *run;
    int error = submit(e, &run);
    if (error) {
        fx__future_end(future, FX_FAILED_BIT, error);
        let_go(e);
        return;
    }
    set_run(e, run);
    e->on_run.hear = hear_run;
    e->on_stage.hear = hear_stage;
    fx__future_listen(run, &e->on_run);
    fx__future_listen(future, &e->on_stage);
}

/* ---- Adding a step */

static bool claim(fx_future *future) {
    /* With no handle left, as in the middle of a chain, nobody can cancel it any more. */
    uint64_t word = fx__future_word(future);
    return (word / FX_HOLD == 1 && !(word & FX_DONE)) || fx__future_claim(future, 0);
}

static void hear_source(fx_listener *listener, fx_future *source) {
    continuation *c = FX_CONTAINER_OF(listener, continuation, on_source);
    if (!claim(&c->stage.future)) {
        fx__link_heard(&c->on_source, &c->stage);
        fx_future_release(&c->stage.future);
    } else if (fx__succeeded(source) ? !c->then : !c->recover) {
        fx__stage_pass_on(&c->stage, source);
    } else if (c->stage.future.owner) {
        run_on_executor(c, source);
    } else {
        run_inline(c, source);
    }
}

static void cancelled(fx_future *future, bool had_entry) {
    (void)had_entry;
    continuation *c = (continuation *)future;
    if (fx__link_cut(&c->on_source, &c->stage))
        fx_future_release(future);
}

static bool source_of(fx_future *future, size_t index, fx_future **handle) {
    continuation *c = (continuation *)future;
    if (index > 0)
        return false;
    *handle = fx__link_source(&c->on_source, &c->stage);
    if (!*handle && future->owner) {
        fx__lock(&c->stage.cutting);
        *handle = fx_future_retain(((errand *)c)->run);
        fx__unlock(&c->stage.cutting);
    }
    return true;
}

static void free_step(fx_future *future) {
    fx_future *keeper = ((fx_stage *)future)->keeper;
    if (keeper)
        fx_future_release(keeper);
    if (future->owner) {
        fx__owner_release(future->owner);
        fx__huge_block_free(future);
    } else {
        fx__large_block_free(future);
    }
}

FX_HOT int add_step(fx_future *source, const fx_step *step, fx_future **next) {
    static const fx_future_kind kind = {
        .free = free_step, .cancelled = cancelled, .source = source_of, .is_stage = true};
    if (!source)
        return fx__fail(-EINVAL, "the source is NULL");
    if (!step || (!step->then && !step->recover))
        return fx__fail(-EINVAL, "the step has no function");
    if (fx__future_is_stranded(source))
        return -ECHILD;
    int error = step->executor ? fx__executor_check(step->executor) : 0;
    if (error)
        return error;
    continuation *c = (void *)(step->executor ? fx__huge_block_new() : fx__large_block_new());
    if (!c)
        return -ENOMEM;
    fx_future_owner *owner = (fx_future_owner *)step->executor;
    fx_task task = {.arg = step->arg, .cleanup = step->cleanup, .name = step->name};
    /* A step that has a handle is usually followed by another. */
    fx__stage_init(&c->stage, &kind, &task, owner, FX_TIED | (next ? FX_LISTENED | FX_HOLD : 0));
    fx__future_take_context(&c->stage.future);
    if (owner) {
        fx__owner_retain(owner);
        ((errand *)c)->run = NULL;
    } else {
        c->stage.future.owner_serial = source->owner_serial;
    }
    c->then = step->then;
    c->recover = step->recover;
    c->on_source.listener.hear = hear_source;
    atomic_init(&c->on_source.source, source);
    fx__future_listen(source, &c->on_source.listener);
    if (next)
        *next = &c->stage.future;
    return 0;
}

int fx_future_then_step(fx_future *source, const fx_step *step, fx_future **next) {
    return add_step(source, step, next);
}

int fx_future_then(fx_future *source, fx_then_fn fn, void *arg, fx_future **next) {
    return add_step(source, &(fx_step){.then = fn, .arg = arg}, next);
}

int fx_future_then_on(fx_future *source, fx_executor *executor, fx_then_fn fn, void *arg,
                      fx_future **next) {
    fx_step step = {.then = fn, .arg = arg, .executor = executor};
    return executor ? fx_future_then_step(source, &step, next) : fx__executor_check(NULL);
}

int fx_future_recover(fx_future *source, fx_recover_fn fn, void *arg, fx_future **next) {
    return fx_future_then_step(source, &(fx_step){.recover = fn, .arg = arg}, next);
}
