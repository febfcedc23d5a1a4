#include "core/task/help.h"

#include "core/base/clock.h"
#include "core/sched/worker.h"

#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

/* Nothing announces that the last free worker has taken something else, or that a stage has a new
 * task. So a waiter looks again after a quarter of the time that it has waited, within these. */
#define LEAST_PAUSE FX_US(200)
#define MOST_PAUSE FX_SEC(1)

static bool is_done(fx_future *future) {
    return fx__future_word(future) & FX_DONE;
}

static bool another_is_free(void) {
    fx_sched *sched = fx__current->worker->sched;
    if (fx__idle_has_sleepers(&sched->idle) || fx__idle_searchers(&sched->idle) > 0)
        return true;
    /* With no queue, each task has been promised a worker, unless timers have taken some. */
    return sched->settings.capacity == 0 && fx__credits_used(sched) <= 0;
}

/* A worker stops counting as free just before it claims the job that it has found. */
static bool is_in_other_hands(void) {
    fx_worker *worker = fx__current->worker;
    return fx__deque_size(&worker->deque) <= 0 && fx__inbox_depth(&worker->sched->inbox) == 0 &&
           !fx__sched_has_stock(worker->sched);
}

bool fx__another_can_take(void) {
    return another_is_free() || is_in_other_hands();
}

bool fx__has_stack_to_help(void) {
    return (uintptr_t)__builtin_frame_address(0) > fx__current->stack_floor;
}

int64_t fx__help_pause(int64_t *began) {
    int64_t now = fx_now();
    *began = *began ? *began : now;
    return MIN(MAX((now - *began) / 4, LEAST_PAUSE), MOST_PAUSE);
}

/* ---- One task */

/* Whether anyone could cancel the caller, or has set something off to cancel the task. Shutdown-now
 * needs no thought, since it interrupts both. */
static bool could_be_cut_short(fx_future *task) {
    fx_signal *cancel = fx__current->record.identity.cancel;
    if (cancel && atomic_load(&cancel->word) / FX_HOLD > 1)
        return true;
    return fx__future_word(task) & FX_LISTENED;
}

static bool is_taken(void *task) {
    return fx__future_is_spent(task);
}

static bool is_decided(void *task) {
    return is_taken(task) || !fx__another_can_take();
}

/* Gives the other workers their chance. Returns whether the task is left to the caller. */
static bool nobody_else_can(fx_future *task) {
    return (is_decided(task) || fx__wait_briefly(is_decided, task, FX_FOREVER) ||
            fx__give_way(is_decided, task, FX_FOREVER)) &&
           !is_taken(task);
}

static int help_in_family(fx_future *task) {
    int result = FX_HELPED;
    while (result == FX_HELPED && !is_taken(task) && !fx_interrupted())
        result = fx__current->owner->ops->help_in_family(task);
    return is_taken(task) ? 0 : MIN(result, FX_LOOK_AGAIN);
}

/* Returns 0 if the task has been taken or never will need us, FX_LOOK_AGAIN, or -EDEADLK. */
static int help_task(fx_future *task, bool may_leave) {
    fx_waiter *self = fx__current;
    uint64_t word = fx__future_word(task);
    if ((word & (FX_DONE | FX_CLAIMED)) || task->kind->repeats)
        return 0;
    if (fx__may_hold_up_queue(self))
        return task->owner ? help_in_family(task) : 0;
    if (task->owner != self->owner)
        return task->owner && atomic_load(&self->owner->in_family) ? help_in_family(task) : 0;
    if (!(word & (FX_CREDITED | FX_DUE)))
        return (word & FX_ENTRY) ? 0 : FX_LOOK_AGAIN; /* a new thread's first, or a timer */
    bool has_stack = fx__has_stack_to_help();
    if ((!has_stack || may_leave || could_be_cut_short(task)) && !nobody_else_can(task)) {
        fx__worker_share(self->worker);
        return is_taken(task) ? 0 : FX_LOOK_AGAIN;
    }
    if (!has_stack)
        return -EDEADLK;
    self->owner->ops->try_run(self->owner, task);
    return is_taken(task) ? 0 : FX_LOOK_AGAIN;
}

/* ---- The tasks behind a stage. Chains are long and may share sources, so the walk keeps its own
 * stack, and the set of pending futures that it has met. */

typedef struct visit {
    fx_future *future; /* a handle */
    size_t next_source;
    struct visit *from;
    bool is_optional; /* something on the way here can end without it */
} visit;

static int compare_visits(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)((const visit *)left)->future;
    uintptr_t b = (uintptr_t)((const visit *)right)->future;
    return (a > b) - (a < b);
}

static void end_visit(void *arg) {
    fx_future_release(((visit *)arg)->future);
    free(arg);
}

/* Takes over the handle. NULL if the future has ended or has been met, or if there is no memory. */
static visit *begin_visit(void **met, fx_future *future, visit *from) {
    visit *made = is_done(future) ? NULL : malloc(sizeof *made);
    if (made)
        *made =
            (visit){future, 0, from, from && (from->is_optional || from->future->kind->is_race)};
    visit **found = made ? tsearch(made, met, compare_visits) : NULL;
    if (found && *found == made)
        return made;
    fx_future_release(future);
    free(made);
    return NULL;
}

static visit *go_back(void **met, visit *at) {
    visit *from = at->from;
    if (is_done(at->future)) {
        tdelete(at, met, compare_visits);
        end_visit(at);
    }
    return from;
}

/* A source is asked for until it is no longer new, since its end may bring another in its place. */
static visit *go_on(void **met, visit *at) {
    const fx_future_kind *kind = at->future->kind;
    fx_future *source;
    while (kind->source && !is_done(at->future) &&
           kind->source(at->future, at->next_source, &source)) {
        visit *next = source ? begin_visit(met, source, at) : NULL;
        if (next)
            return next;
        at->next_source++;
    }
    return go_back(met, at);
}

/* Returns FX_LOOK_AGAIN or -EDEADLK. While another worker is free, that one runs what is queued,
 * unless the caller holds up a queue. */
static int help_stage(fx_future *stage) {
    bool holds_up_queue = fx__may_hold_up_queue(fx__current);
    if (!holds_up_queue && another_is_free())
        return FX_LOOK_AGAIN;
    void *met = NULL;
    int result = 0;
    visit *at = begin_visit(&met, fx_future_retain(stage), NULL);
    for (; at && result >= 0 && !is_done(stage) && !fx_interrupted(); at = go_on(&met, at))
        if (!at->future->kind->is_stage && help_task(at->future, true) < 0 &&
            !(at->is_optional && holds_up_queue))
            result = -EDEADLK;
    tdestroy(met, end_visit);
    return result < 0 ? result : FX_LOOK_AGAIN;
}

/* ---- Waiting in between */

int fx__future_help_once(fx_future *future, bool may_leave) {
    return future->kind->is_stage ? help_stage(future) : help_task(future, may_leave);
}

int fx__future_help(fx_future *future, int64_t deadline, bool may_leave) {
    if (!fx__may_help(fx__waiter()))
        return 0;
    for (int64_t began = 0; !is_done(future);) {
        if (fx_interrupted())
            return -EINTR;
        int result = fx__future_help_once(future, may_leave);
        if (result != FX_LOOK_AGAIN)
            return result;
        int64_t now = fx_now();
        if (now >= deadline)
            return -ETIMEDOUT;
        int64_t pause = fx__help_pause(&began);
        fx__future_await(future, MIN(pause, deadline - now));
    }
    return 0;
}
