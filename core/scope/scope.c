/* Opening, joining and closing a scope. */
#include "core/scope/scope.h"

#include "core/base/clock.h"
#include "core/base/container.h"
#include "core/base/error.h"
#include "core/task/help.h"

#include <fastexec/timer.h>

#include <stdlib.h>

/* A timeout as good as endless, with which a wait runs no task by itself. */
#define UNTIMED (FX_FOREVER - 1)

/* Between looks at a subtask that another thread has yet to hand over. */
#define OFFER_PAUSE FX_MS(1)

void fx__scope_release(fx_scope *scope, size_t references) {
    if (atomic_fetch_sub(&scope->references, references) != references)
        return;
    for (fx_subtask_block *block = scope->block, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    free(scope);
}

static void hear_timeout(fx_listener *listener, fx_future *timeout) {
    (void)timeout;
    fx_scope *scope = FX_CONTAINER_OF(listener, fx_scope, on_timeout);
    fx__scope_decide(scope, -ETIMEDOUT, NULL);
    fx__scope_release(scope, 1);
}

static int arm_timeout(fx_scope *scope, int64_t timeout) {
    /* Its owner picks the timer thread, and is not used again. */
    scope->timeout = fx__future_new(&(fx_task){0}, &scope->executor->owner, FX_HOLD);
    if (!scope->timeout)
        return -ENOMEM;
    atomic_fetch_add(&scope->references, 1);
    scope->on_timeout.hear = hear_timeout;
    fx__future_listen(scope->timeout, &scope->on_timeout);
    return fx_future_cancel_after(scope->timeout, timeout);
}

static void hear_interrupt(fx_relay *relay) {
    fx__scope_decide(FX_CONTAINER_OF(relay, fx_scope, relay), -EINTR, NULL);
}

static void release_relay(fx_relay *relay) {
    fx__scope_release(FX_CONTAINER_OF(relay, fx_scope, relay), 1);
}

int fx_scope_open(fx_scope **scope, fx_executor *executor, fx_scope_policy policy,
                  int64_t timeout) {
    int error = fx__executor_check(executor);
    if (error)
        return error;
    if (!scope)
        return fx__fail(-EINVAL, "there is nowhere to put the scope");
    if ((unsigned)policy > FX_SCOPE_AWAIT_ALL)
        return fx__fail(-EINVAL, "policy (%d) is no fx_scope_policy", (int)policy);
    fx_scope *made = malloc(sizeof *made);
    if (!made)
        return -ENOMEM;
    *made = (fx_scope){.kind = fx__subtask_kind,
                       .executor = executor,
                       .policy = policy,
                       .generation = fx__generation,
                       .deadline = fx__deadline(timeout),
                       .references = FX_WHILE_OPEN + 1, /* and the relay's */
                       .verdict = FX_UNDECIDED};
    static const fx_relay_ops ops = {hear_interrupt, release_relay};
    fx__relay_open(&made->relay, &ops, &executor->owner);
    if (made->deadline != FX_FOREVER && (error = arm_timeout(made, timeout)))
        fx_scope_close(made);
    else
        *scope = made;
    return error;
}

void fx_scope_cancel(fx_scope *scope) {
    if (scope && !fx__scope_is_inherited(scope))
        fx__scope_decide(scope, -ECANCELED, NULL);
}

/* ---- Joining */

static bool has_ended(void *subtask) {
    return fx__future_word(&((fx_subtask *)subtask)->future) & FX_DONE;
}

/* We watch the deadline too, in case a continuation is holding up the timer thread. */
static int await(fx_scope *scope, fx_subtask *subtask) {
    if (has_ended(subtask))
        return 0;
    if (scope->deadline != FX_FOREVER) {
        int error = fx__future_await(&subtask->future, scope->deadline - fx_now());
        if (error != -ETIMEDOUT)
            return error;
        fx__scope_decide(scope, -ETIMEDOUT, NULL);
    }
    return fx__future_await(&subtask->future, UNTIMED);
}

static bool is_offered(void *subtask) {
    return atomic_load(&((fx_subtask *)subtask)->offered) ||
           fx__future_is_spent(&((fx_subtask *)subtask)->future);
}

/* Another thread is handing the subtask over, and may be waiting for room. It will wake nobody. */
static int await_offer(fx_scope *scope, fx_subtask *subtask) {
    while (!is_offered(subtask) && !fx__wait_briefly(is_offered, subtask, scope->deadline)) {
        int error = fx__future_await(&subtask->future, OFFER_PAUSE);
        if (error != -ETIMEDOUT || fx__expired(scope->deadline))
            return error;
    }
    return 0;
}

/* Sees each subtask up to `last` taken, by another worker or by the caller. */
static int help_through(fx_scope *scope, fx_subtask *last) {
    const fx_waiter *self = fx__waiter();
    if (!fx__may_help(self))
        return 0;
    bool may_leave = scope->policy == FX_SCOPE_FIRST_SUCCESS || scope->deadline != FX_FOREVER;
    for (fx_subtask *subtask = scope->joined; subtask != last;) {
        subtask = fx__subtask_after(scope, subtask);
        int error = await_offer(scope, subtask);
        if (!error)
            error = fx__future_help(&subtask->future, scope->deadline, may_leave);
        if (error)
            return error == -ETIMEDOUT ? 0 : error; /* await() deals with the deadline */
    }
    return 0;
}

static int await_through(fx_scope *scope, fx_subtask *last) {
    /* Starting at the end saves chasing the workers from one subtask to the next. */
    int error = await(scope, last);
    while (!error && scope->joined != last) {
        fx_subtask *subtask = fx__subtask_after(scope, scope->joined);
        if ((error = await(scope, subtask)))
            break;
        scope->joined = subtask;
        uint64_t outcome = fx__future_word(&subtask->future) & FX_DONE;
        scope->outcomes |= outcome;
        /* A subtask cancelled through its own handle may be running on. */
        if (outcome == FX_CANCELLED_BIT && scope->policy == FX_SCOPE_ALL_SUCCEED)
            fx__scope_decide(scope, -ECANCELED, NULL);
    }
    return error;
}

/* Under the lock, with every subtask ended. */
static int conclude(fx_scope *scope, bool last_failure, fx_subtask **chosen) {
    int verdict = atomic_load(&scope->verdict);
    *chosen = scope->decider;
    if (verdict == -EINTR) /* the opener's, and it may not be the joiner */
        return fx_interrupted() ? -EINTR : -ECANCELED;
    if (verdict != FX_UNDECIDED)
        return verdict;
    if (scope->policy != FX_SCOPE_FIRST_SUCCESS)
        return scope->refusal ? FX_FAILED : 0;
    *chosen = last_failure ? scope->last_failure : scope->first_failure;
    if (*chosen || scope->refusal)
        return FX_FAILED;
    return scope->outcomes ? -ECANCELED : fx__fail(-EINVAL, "no subtask was forked");
}

int fx__scope_join(fx_scope *scope, bool last_failure, fx_subtask **chosen) {
    /* Subtasks may fork more. */
    for (fx_subtask *last; (last = atomic_load(&scope->last)) != scope->joined;) {
        int error = help_through(scope, last);
        if (error || (error = await_through(scope, last)))
            return error;
    }
    if (fx__expired(scope->deadline))
        fx__scope_decide(scope, -ETIMEDOUT, NULL);
    fx__lock(&scope->lock);
    int result = conclude(scope, last_failure, chosen);
    fx__unlock(&scope->lock);
    return result;
}

int fx_scope_join(fx_scope *scope, void **result) {
    if (!scope)
        return fx__fail(-EINVAL, "the scope is NULL");
    if (fx__scope_is_inherited(scope))
        return -ECHILD;
    fx_subtask *chosen = NULL;
    int verdict = fx__scope_join(scope, false, &chosen);
    scope->error = 0;
    if (verdict == FX_FAILED && chosen) {
        scope->error = chosen->error;
        fx_future_error(&chosen->future); /* so that it counts as read */
    } else if (verdict == FX_FAILED) {
        scope->error = scope->refusal;
    }
    if (verdict == 0 && result)
        *result = chosen ? chosen->future.result : NULL;
    return verdict;
}

int fx_scope_error(fx_scope *scope) {
    return scope ? scope->error : fx__fail(-EINVAL, "the scope is NULL");
}

/* ---- Closing */

static void end_subtasks(fx_scope *scope) {
    fx__lock(&scope->lock);
    if (atomic_load(&scope->verdict) == FX_UNDECIDED)
        atomic_store(&scope->verdict, -ECANCELED);
    fx__unlock(&scope->lock);
    fx__scope_sweep(scope, scope->joined);
    /* That leaves the decider, and any that another thread is still handing over. */
    for (fx_subtask *subtask = scope->joined; (subtask = fx__subtask_after(scope, subtask));) {
        if (has_ended(subtask))
            continue;
        atomic_fetch_or(&subtask->future.signal.word, FX_WATCHED);
        fx__wait(&(fx_wait){.ready = has_ended,
                            .arg = subtask,
                            .queue = &subtask->future.signal.queue,
                            .deadline = FX_FOREVER,
                            .reason = FX_FOR_FUTURE,
                            .object = &subtask->future});
    }
    fx__relay_close(&scope->relay);
    fx_future_cancel(scope->timeout, false);
    fx_future_release(scope->timeout);
}

void fx__scope_hand_over(fx_scope *scope) {
    end_subtasks(scope);
    if (scope->outcomes != FX_SUCCEEDED_BIT)
        for (fx_subtask *subtask = NULL; (subtask = fx__subtask_after(scope, subtask));)
            fx__subtask_await_stop(subtask);
    fx__scope_release(scope, FX_WHILE_OPEN - scope->count);
}

void fx_scope_close(fx_scope *scope) {
    if (!scope || fx__scope_is_inherited(scope))
        return;
    end_subtasks(scope);
    for (fx_subtask *subtask = NULL; (subtask = fx__subtask_after(scope, subtask));) {
        fx__subtask_await_stop(subtask);
        fx_future_release(&subtask->future);
    }
    fx__scope_release(scope, FX_WHILE_OPEN - scope->count);
}
