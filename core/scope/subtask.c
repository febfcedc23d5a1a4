/* Forking a subtask, and what its outcome does to the scope. */
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/scope/scope.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    SMALLEST_BLOCK = 7,
    GROUP = 128
};

/* ---- Cancelling */

/* After the verdict, so the decider no longer changes. */
static void cancel(fx_subtask *subtask) {
    fx_scope *scope = fx__scope_of(&subtask->future);
    fx_future *future =
        subtask == scope->decider ? NULL : fx__future_retain_if_pending(&subtask->future);
    if (!future)
        return;
    if (atomic_load(&subtask->offered)) {
        fx_future_cancel(future, true);
    } else { /* its forker will cancel it, but may be running it first */
        fx__raise(&future->signal);
        fx__relays_pass_on();
    }
    fx__future_drop_hold(future); /* withdraw() may be changing the task */
}

static void cancel_unless(fx_scope *scope, fx_subtask *subtask, uint64_t bits) {
    while ((subtask = fx__subtask_after(scope, subtask)))
        if (!(fx__future_word(&subtask->future) & bits))
            cancel(subtask);
}

void fx__scope_sweep(fx_scope *scope, fx_subtask *previous) {
    /* The waiting ones first, or each interrupted worker would go on to start one. */
    cancel_unless(scope, previous, FX_DONE | FX_CLAIMED);
    cancel_unless(scope, previous, FX_DONE);
}

void fx__scope_decide(fx_scope *scope, int verdict, fx_subtask *decider) {
    if (atomic_load(&scope->verdict) != FX_UNDECIDED)
        return;
    fx__lock(&scope->lock);
    bool first = atomic_load(&scope->verdict) == FX_UNDECIDED;
    if (first) {
        scope->decider = decider;
        atomic_store(&scope->verdict, verdict);
    }
    fx__unlock(&scope->lock);
    if (first)
        fx__scope_sweep(scope, NULL);
}

/* ---- Ending */

static void note_failure(fx_subtask *subtask) {
    fx_scope *scope = fx__scope_of(&subtask->future);
    fx__lock(&scope->lock);
    if (!scope->first_failure)
        scope->first_failure = subtask;
    scope->last_failure = subtask;
    fx__unlock(&scope->lock);
}

/* Comes before the future ends, so a joiner that finds them all ended also finds the verdict. */
static void apply_policy(fx_subtask *subtask, uint64_t outcome) {
    fx_scope *scope = fx__scope_of(&subtask->future);
    if (scope->policy == FX_SCOPE_ALL_SUCCEED && outcome != FX_SUCCEEDED_BIT)
        fx__scope_decide(scope, outcome == FX_FAILED_BIT ? FX_FAILED : -ECANCELED, subtask);
    else if (scope->policy == FX_SCOPE_FIRST_SUCCESS && outcome == FX_SUCCEEDED_BIT)
        fx__scope_decide(scope, 0, subtask);
    else if (scope->policy == FX_SCOPE_FIRST_SUCCESS && outcome == FX_FAILED_BIT)
        note_failure(subtask);
}

static void end(fx_subtask *subtask, uint64_t outcome, int error) {
    fx_future *future = &subtask->future;
    bool borrows = !future->task.cleanup;
    bool succeeded = fx__future_end(future, outcome, error) && outcome == FX_SUCCEEDED_BIT;
    if (succeeded || !borrows)
        return;
    /* A report of its failure may have used the arg until now. The close waits for this. */
    fx__lock(&future->signal.queue.lock);
    atomic_store(&subtask->stopped, true);
    fx__wake_and_unlock(&future->signal.queue, SIZE_MAX);
}

static void settle(fx_future *future, uint64_t outcome, int error) {
    fx_subtask *subtask = (fx_subtask *)future;
    subtask->error = error;
    if (error == -EINTR && fx__raised(&future->signal))
        outcome = FX_CANCELLED_BIT;
    bool cancelled = fx__future_word(future) & FX_CANCELLED_BIT;
    apply_policy(subtask, cancelled ? FX_CANCELLED_BIT : outcome);
    end(subtask, outcome, error);
}

static void ran(fx_future *future, int error) {
    settle(future, error ? FX_FAILED_BIT : FX_SUCCEEDED_BIT, error);
}

static void cancelled_unstarted(fx_future *future, bool had_entry) {
    (void)had_entry;
    apply_policy((fx_subtask *)future, FX_CANCELLED_BIT);
}

static void free_subtask(fx_future *future) {
    fx__scope_release(fx__scope_of(future), 1);
}

const fx_future_kind fx__subtask_kind = {
    .free = free_subtask, .cancelled = cancelled_unstarted, .ran = ran, .dropped = settle};

static bool has_stopped(void *subtask) {
    return atomic_load(&((fx_subtask *)subtask)->stopped);
}

void fx__subtask_await_stop(fx_subtask *subtask) {
    fx_future *future = &subtask->future;
    uint64_t word = fx__future_word(future);
    if ((word & FX_SUCCEEDED_BIT) || !(word & FX_CLAIMED) || future->task.cleanup)
        return;
    fx__wait(&(fx_wait){.ready = has_stopped,
                        .arg = subtask,
                        .queue = &future->signal.queue,
                        .deadline = FX_FOREVER,
                        .reason = FX_FOR_FUTURE,
                        .object = future});
    fx__lock(&future->signal.queue.lock); /* the waker is out of it after this */
    fx__unlock(&future->signal.queue.lock);
}

/* ---- Forking */

/* Aligned by hand: glibc's aligned_alloc() does not reuse the large block that it last gave. */
static bool grow(fx_scope *scope, size_t room) {
    if (room >= SIZE_MAX / sizeof(fx_subtask) - 1)
        return false;
    fx_subtask_block *block = malloc(FX_CACHE_LINE + room * sizeof(fx_subtask));
    if (!block)
        return false;
    block->older = scope->block;
    scope->block = block;
    scope->unused =
        (fx_subtask *)((char *)block + FX_CACHE_LINE - (uintptr_t)block % FX_CACHE_LINE);
    scope->room = room;
    return true;
}

static void init_subtask(fx_subtask *subtask, fx_scope *scope, const fx_task *task,
                         uint64_t handles) {
    fx__future_init(&subtask->future, &scope->kind, task, &scope->executor->owner,
                    FX_ENTRY | FX_CREDITED | FX_FOLLOWS | handles * FX_HOLD);
    fx__future_take_context(&subtask->future);
    atomic_init(&subtask->next, (fx_subtask *)NULL);
    atomic_init(&subtask->offered, false);
    atomic_init(&subtask->stopped, false);
}

/* Under the lock. */
static fx_subtask *append(fx_scope *scope, const fx_task *task, uint64_t handles) {
    if (scope->room == 0 && !grow(scope, scope->count + SMALLEST_BLOCK))
        return NULL;
    fx_subtask *subtask = scope->unused++;
    scope->room--;
    scope->count++;
    init_subtask(subtask, scope, task, handles);
    fx_subtask *last = atomic_load(&scope->last);
    /* Release, twice: hands the subtask to the loads in fx__subtask_after() and in the join. */
    atomic_store_explicit(last ? &last->next : &scope->first, subtask, memory_order_release);
    atomic_store_explicit(&scope->last, subtask, memory_order_release);
    return subtask;
}

static int offer(fx_scope *scope, fx_subtask *subtask) {
    fx_executor *executor = scope->executor;
    int64_t timeout = FX_BY_POLICY;
    if (scope->deadline != FX_FOREVER && atomic_load(&executor->rejection) == FX_REJECT_BLOCK) {
        timeout = scope->deadline - fx_now();
        timeout = timeout > 0 ? timeout : 0;
    }
    return fx__executor_offer(executor, &subtask->future, timeout);
}

/* It is in the list already, where a joiner may be waiting for it. */
static void withdraw(fx_subtask *subtask, bool has_handle) {
    fx_future *future = &subtask->future;
    future->task.cleanup = NULL;
    fx__future_claim(future, FX_ENTRY);
    if (has_handle)
        fx_future_release(future);
    end(subtask, FX_CANCELLED_BIT, 0);
}

int fx__fork_cancelled(const fx_task *task, fx_future **handle) {
    fx_future *future = fx__future_new(task, NULL, handle ? FX_HOLD : 0);
    if (!future)
        return -ENOMEM;
    fx_future_cancel(future, false);
    if (handle)
        *handle = future;
    return 0;
}

static bool is_decided(fx_scope *scope) {
    return atomic_load(&scope->verdict) != FX_UNDECIDED;
}

static bool is_out_of_time(fx_scope *scope) {
    if (!fx__expired(scope->deadline))
        return false;
    fx__scope_decide(scope, -ETIMEDOUT, NULL);
    return true;
}

/* A sweep follows the verdict, so either it finds the subtask offered or we find the verdict. */
static void expose(fx_scope *scope, fx_subtask *subtask) {
    atomic_store(&subtask->offered, true);
    if (is_decided(scope))
        cancel(subtask);
}

/* Sets a group up before any of it is offered, so that we rarely write to a line that a worker is
 * using, and they find the lines still in cache. */
static void lay_out(fx_scope *scope, size_t begin, size_t end, const fx_task *tasks, bool offered) {
    fx_subtask *subtasks = scope->unused;
    for (size_t i = begin; i < end; i++) {
        init_subtask(&subtasks[i], scope, &tasks[i], 1);
        atomic_init(&subtasks[i].next, i + 1 < end ? &subtasks[i + 1] : NULL);
        atomic_init(&subtasks[i].offered, offered);
    }
    atomic_store(begin ? &subtasks[begin - 1].next : &scope->first, &subtasks[begin]);
}

static int offer_group(fx_scope *scope, fx_subtask *subtasks, size_t count, size_t *forked) {
    fx_job jobs[GROUP];
    for (size_t i = 0; i < count; i++)
        jobs[i] = (fx_job){FX_JOB_FUTURE, &subtasks[i].future};
    return fx__executor_offer_many(scope->executor, jobs, count, FX_BY_POLICY, forked);
}

/* Any of them may cancel the scope, and then the rest must not start. */
static int offer_in_turn(fx_scope *scope, fx_subtask *subtasks, size_t count, size_t *forked) {
    for (*forked = 0; *forked < count && !is_decided(scope) && !is_out_of_time(scope); ++*forked) {
        int error = offer(scope, &subtasks[*forked]);
        if (error)
            return error;
        expose(scope, &subtasks[*forked]);
    }
    return 0;
}

int fx__scope_fork_all(fx_scope *scope, const fx_task *tasks, size_t count) {
    if (!grow(scope, count))
        return -ENOMEM;
    /* With no timeout or relay either, only the caller can cancel the scope, and it is here. */
    bool undisturbed = scope->policy == FX_SCOPE_AWAIT_ALL &&
                       atomic_load(&scope->references) == FX_WHILE_OPEN && !is_decided(scope);
    fx_subtask *subtasks = scope->unused;
    int error = 0;
    size_t forked = 0;
    for (size_t added = GROUP; forked < count && added == GROUP; forked += added) {
        size_t size = MIN(count - forked, GROUP);
        lay_out(scope, forked, forked + size, tasks, undisturbed);
        error = (undisturbed ? offer_group : offer_in_turn)(scope, subtasks + forked, size, &added);
        for (size_t i = added; i < size; i++)
            fx__future_drop_context(&subtasks[forked + i].future);
    }
    fx_subtask *last = forked ? &subtasks[forked - 1] : NULL;
    if (forked < count)
        atomic_store(last ? &last->next : &scope->first, NULL);
    atomic_store(&scope->last, last);
    scope->count = forked;
    return error == -ETIMEDOUT && is_out_of_time(scope) ? 0 : error;
}

/* A refused fork is a failed subtask, whose failure has been read. Returns `error`. */
static int refuse(fx_scope *scope, int error) {
    fx__lock(&scope->lock);
    if (!scope->refusal)
        scope->refusal = error;
    fx__unlock(&scope->lock);
    if (scope->policy == FX_SCOPE_ALL_SUCCEED)
        fx__scope_decide(scope, FX_FAILED, NULL);
    return error;
}

int fx_scope_fork_task(fx_scope *scope, const fx_task *task, fx_future **future) {
    if (!scope)
        return fx__fail(-EINVAL, "the scope is NULL");
    if (fx__scope_is_inherited(scope))
        return -ECHILD;
    int error = fx__check_task(task);
    if (error)
        return refuse(scope, error);
    if (is_decided(scope) || is_out_of_time(scope))
        return fx__fork_cancelled(task, future);

    fx__lock(&scope->lock);
    bool open = !is_decided(scope);
    fx_subtask *subtask = open ? append(scope, task, future ? 2 : 1) : NULL;
    fx__unlock(&scope->lock);
    if (!subtask)
        return open ? refuse(scope, -ENOMEM) : fx__fork_cancelled(task, future);

    if ((error = offer(scope, subtask))) {
        bool is_too_late = error == -ETIMEDOUT && is_out_of_time(scope);
        if (!is_too_late) /* first, so that a joiner who finds it ended also finds why */
            refuse(scope, error);
        withdraw(subtask, future != NULL);
        return is_too_late ? fx__fork_cancelled(task, future) : error;
    }
    expose(scope, subtask);
    if (future)
        *future = &subtask->future;
    return 0;
}

int fx_scope_fork(fx_scope *scope, fx_call_fn fn, void *arg, fx_future **future) {
    return fx_scope_fork_task(scope, &(fx_task){.call = fn, .arg = arg}, future);
}
