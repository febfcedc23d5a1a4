/* Steps that return a future. An ordinary step calls the function. A second stage, which is the one
 * that the user sees, waits for that step and then for the future that it returned.
 *
 * In a loop each such stage would wait for the next. So one that only another can see does not
 * wait: it ends at once, and hands that other the future to wait for. */
#include "core/base/container.h"
#include "core/task/stage.h"

#include <fastexec/then.h>

/* It is claimed from the start, so a cancel leaves it to end as usual, and may interrupt. */
typedef struct {
    fx_stage stage;
    fx_compose_fn then;
    fx_compose_recover_fn recover;
    fx_future *returned; /* the function's handle, until we wait for it */
    fx_future *awaited;  /* a handle, or NULL; under the stage's lock */
    fx_listener on_awaited, on_self;
    /* The step and our wait share one hold, so the count of holds tells who else can see us. */
    atomic_int users;
    atomic_bool is_private; /* the only handle is that of a composition that waits for us */
    bool handed_over;       /* the stage's keeper is what that one should wait for instead */
} composition;

_Static_assert(sizeof(composition) <= FX_HUGE_BLOCK, "a composition comes from the cache");

static void free_composition(fx_future *future) {
    fx_future_release(((fx_stage *)future)->keeper);
    fx__huge_block_free(future);
}

static fx_future *retain_awaited(composition *c) {
    fx__lock(&c->stage.cutting);
    fx_future *awaited = fx_future_retain(c->awaited);
    fx__unlock(&c->stage.cutting);
    return awaited;
}

static bool source_of(fx_future *future, size_t index, fx_future **handle) {
    if (index == 0)
        *handle = retain_awaited((composition *)future);
    return index == 0;
}

static const fx_future_kind kind = {
    .free = free_composition, .source = source_of, .is_stage = true};

static composition *as_composition(fx_future *future) {
    return future->kind == &kind ? (composition *)future : NULL;
}

static void leave(composition *c) {
    if (atomic_fetch_sub(&c->users, 1) == 1)
        fx_future_release(&c->stage.future);
}

/* Ending a future drops a hold, which must not be the shared one. Call leave() afterwards. */
static fx_stage *to_end(composition *c) {
    fx_future_retain(&c->stage.future);
    return &c->stage;
}

/* ---- Cancelling */

static bool is_cancelled(fx_future *future) {
    return fx__future_word(future) & FX_CANCELLED_BIT;
}

static void pass_cancel(composition *c, fx_future *to) {
    fx_future_cancel(to, fx__raised(&c->stage.future.signal));
}

static void hear_self(fx_listener *listener, fx_future *future) {
    composition *c = FX_CONTAINER_OF(listener, composition, on_self);
    if (!is_cancelled(future))
        return;
    fx_future *awaited = retain_awaited(c);
    pass_cancel(c, awaited);
    fx_future_release(awaited);
}

/* ---- Waiting */

static void set_awaited(composition *c, fx_future *handle) {
    fx__lock(&c->stage.cutting);
    fx_future *old = c->awaited;
    c->awaited = handle;
    fx__unlock(&c->stage.cutting);
    fx_future_release(old);
}

/* Takes over `handle`. */
static void await(composition *c, fx_future *handle, void (*hear)(fx_listener *, fx_future *)) {
    set_awaited(c, fx_future_retain(handle));
    /* Either hear_self() finds the handle, or we see the cancel. */
    if (is_cancelled(&c->stage.future))
        pass_cancel(c, handle);
    c->on_awaited.hear = hear;
    fx__future_listen(handle, &c->on_awaited);
    fx_future_release(handle);
}

/* For the holder of a handle. The holds come first: once ours is the only handle, nobody can add a
 * listener. A cleanup must wait for the outcome, so a composition that has one stays. */
static bool nobody_else_sees(composition *c) {
    fx_future *future = &c->stage.future;
    uint64_t word = fx__future_word(future);
    return !(word & FX_DONE) && word / FX_HOLD == 2 && !future->task.cleanup &&
           atomic_load(&future->listeners) == &c->on_self;
}

static void hand_over(composition *c, fx_future *inner) {
    set_awaited(c, NULL);
    c->stage.keeper = inner;
    c->handed_over = true;
    if (!fx__future_end(&to_end(c)->future, FX_SUCCEEDED_BIT, 0))
        pass_cancel(c, inner);
    leave(c);
}

static void hear_inner(fx_listener *listener, fx_future *inner);

/* Takes over `inner`. If we become private too late for this, the next hand-over to us asks again.
 */
static void follow(composition *c, fx_future *inner) {
    if (atomic_load(&c->is_private)) {
        hand_over(c, inner);
        return;
    }
    composition *next = as_composition(inner);
    if (next && nobody_else_sees(next))
        atomic_store(&next->is_private, true);
    await(c, inner, hear_inner);
}

static fx_future *take(fx_future **handle) {
    fx_future *taken = *handle;
    *handle = NULL;
    return taken;
}

static void stop_waiting(composition *c) {
    set_awaited(c, NULL);
    leave(c);
}

static void hear_inner(fx_listener *listener, fx_future *inner) {
    composition *c = FX_CONTAINER_OF(listener, composition, on_awaited);
    composition *next = as_composition(inner);
    if (next && fx__succeeded(inner) && next->handed_over) {
        follow(c, take(&next->stage.keeper));
        return;
    }
    fx__stage_pass_on(to_end(c), inner);
    stop_waiting(c);
}

/* The step was skipped, or its function returned no future. Its own cleanup owns no result. */
static void succeed_as(composition *c, fx_stage *step) {
    c->stage.future.result = step->future.result;
    c->stage.keeper = fx_future_retain(step->keeper);
    fx__future_end(&to_end(c)->future, FX_SUCCEEDED_BIT, 0);
}

static void hear_step(fx_listener *listener, fx_future *step) {
    composition *c = FX_CONTAINER_OF(listener, composition, on_awaited);
    if (fx__succeeded(step) && c->returned) {
        follow(c, take(&c->returned));
        return;
    }
    if (fx__succeeded(step))
        succeed_as(c, (fx_stage *)step);
    else if (is_cancelled(step))
        fx__future_end(&to_end(c)->future, FX_CANCELLED_BIT, 0);
    else
        fx__stage_pass_on(to_end(c), step);
    stop_waiting(c);
}

/* ---- The step */

static int check_returned(composition *c) {
    if (c->returned == &c->stage.future) {
        fx_future_release(take(&c->returned));
        return -EDEADLK;
    }
    return c->returned && fx__future_is_stranded(c->returned) ? -ECHILD : 0;
}

/* The steps that an inline function sets off wait until it has returned. Otherwise a loop over
 * futures that have ended would run inside its first round, where no cancel could find it. */
static int call(composition *c, void *input, int cause) {
    fx_waiter *self = fx__waiter();
    unsigned depth = self->listening;
    self->listening = depth ? FX_MOST_LISTENING : 0;
    void *arg = c->stage.future.task.arg;
    int error = cause ? c->recover(arg, cause, &c->returned) : c->then(arg, input, &c->returned);
    self->listening = depth;
    return error ? error : check_returned(c);
}

static int call_then(void *arg, void *input, void **result) {
    (void)result;
    return call(arg, input, 0);
}

static int call_recover(void *arg, int error, void **result) {
    (void)result;
    return call(arg, NULL, error);
}

/* A handle is left here if the function failed, or was cancelled as it ran. */
static void step_is_gone(void *arg) {
    composition *c = arg;
    pass_cancel(c, c->returned);
    fx_future_release(c->returned);
    leave(c);
}

static composition *new_composition(const fx_compose_step *step) {
    composition *c = (composition *)fx__huge_block_new();
    if (!c)
        return NULL;
    fx_task task = {.arg = step->arg, .cleanup = step->cleanup, .name = step->name};
    fx__stage_init(&c->stage, &kind, &task, NULL, FX_CLAIMED | FX_LISTENED | FX_HOLD);
    fx__future_take_context(&c->stage.future); /* for the report of a failure */
    c->then = step->then;
    c->recover = step->recover;
    c->returned = c->awaited = NULL;
    c->on_self = (fx_listener){.hear = hear_self};
    atomic_init(&c->stage.future.listeners, &c->on_self);
    atomic_init(&c->users, 2);
    atomic_init(&c->is_private, false);
    c->handed_over = false;
    return c;
}

int fx_future_compose_step(fx_future *source, const fx_compose_step *step, fx_future **next) {
    if (!step)
        return fx_future_then_step(source, NULL, next);
    composition *c = new_composition(step);
    if (!c)
        return -ENOMEM;
    fx_future *future = &c->stage.future, *caller;
    fx_step calling = {.then = step->then ? call_then : NULL,
                       .recover = step->recover ? call_recover : NULL,
                       .arg = c,
                       .cleanup = step_is_gone,
                       .name = step->name,
                       .executor = step->executor};
    int error = fx_future_then_step(source, &calling, &caller);
    if (error) {
        fx__future_discard(future);
        return error;
    }
    future->owner_serial = caller->owner_serial;
    await(c, caller, hear_step);
    if (next)
        *next = future;
    else
        fx_future_release(future);
    return 0;
}

int fx_future_compose(fx_future *source, fx_compose_fn fn, void *arg, fx_future **next) {
    return fx_future_compose_step(source, &(fx_compose_step){.then = fn, .arg = arg}, next);
}
