/* A scope and its subtasks. A subtask that succeeds writes to nothing but its own future, and the
 * joiner waits on the futures themselves, so the workers share no counter. */
#ifndef FX_SCOPE_SCOPE_H
#define FX_SCOPE_SCOPE_H

#include "core/base/container.h"
#include "core/base/process.h"
#include "core/executor/executor.h"
#include "core/task/relay.h"

#include <fastexec/scope.h>

/* The scope has a handle to the future until it closes. */
typedef struct fx_subtask {
    alignas(FX_CACHE_LINE) fx_future future;
    _Atomic(struct fx_subtask *) next; /* forked after it */
    int error;                         /* what it returned, even if a cancel then came first */
    atomic_bool offered;               /* the executor has it, so it may be cancelled or borrowed */
    atomic_bool stopped; /* it was claimed and did not succeed, and no longer uses its arg */
} fx_subtask;

_Static_assert(sizeof(fx_subtask) == FX_CACHE_LINE, "a subtask has no room for more");

/* Subtasks follow it, from the next cache line. */
typedef struct fx_subtask_block {
    struct fx_subtask_block *older;
} fx_subtask_block;

/* A verdict is what join returns once the scope is cancelled. */
enum {
    FX_UNDECIDED = 1
};

/* The references of an open scope. The close turns it into one for each subtask. */
#define FX_WHILE_OPEN (SIZE_MAX / 2)

struct fx_scope {
    /* Workers read these, so the fields that a fork writes are a line away. */
    fx_future_kind kind; /* of its subtasks, and so their way back to it */
    fx_scope_policy policy;
    unsigned generation; /* of the process that opened it */
    fx_executor *executor;
    int64_t deadline;
    fx_future *timeout; /* cancelled at the deadline; NULL without one */
    fx_listener on_timeout;
    fx_relay relay;             /* from the task that opened it */
    _Atomic(size_t) references; /* the memory of all subtasks goes with the last */

    fx_lock lock; /* for writing these */
    _Atomic(int) verdict;
    fx_subtask *decider; /* whose outcome gave the verdict; may be NULL */
    fx_subtask *first_failure, *last_failure;
    int refusal; /* the error of the first fork that failed, or 0 */
    _Atomic(fx_subtask *) first, last;
    size_t count;
    fx_subtask_block *block;
    fx_subtask *unused;
    size_t room; /* at `unused` */

    /* The joiner's own. */
    fx_subtask *joined; /* it and all before it have ended */
    uint64_t outcomes;  /* the FX_DONE bits of those */
    int error;
};

extern const fx_future_kind fx__subtask_kind;

static inline fx_scope *fx__scope_of(const fx_future *subtask) {
    return FX_CONTAINER_OF(subtask->kind, fx_scope, kind);
}

/* In the child of a fork(), its subtasks will never end and its lock may be held for good. */
static inline bool fx__scope_is_inherited(const fx_scope *scope) {
    return scope->generation != fx__generation;
}

/* The subtask after `previous`, or the first for NULL. */
static inline fx_subtask *fx__subtask_after(fx_scope *scope, fx_subtask *previous) {
    return atomic_load(previous ? &previous->next : &scope->first);
}

/* Cancels the scope, unless it has a verdict already. */
void fx__scope_decide(fx_scope *scope, int verdict, fx_subtask *decider);

/* Cancels, with an interrupt, the subtasks after `previous`. */
void fx__scope_sweep(fx_scope *scope, fx_subtask *previous);

void fx__scope_release(fx_scope *scope, size_t references);

/* Forks a batch into a new scope that nobody else knows, until one is refused or the scope is
 * cancelled. The scope's `count` subtasks are then an array. Returns 0 or the refusal. */
int fx__scope_fork_all(fx_scope *scope, const fx_task *tasks, size_t count);

/* What forking gives once the scope is cancelled. Returns 0 or -ENOMEM. */
int fx__fork_cancelled(const fx_task *task, fx_future **handle);

/* fx_scope_close() after a join, leaving the scope's handles to the caller. */
void fx__scope_hand_over(fx_scope *scope);

/* Waits until a subtask that has ended no longer uses a borrowed arg. */
void fx__subtask_await_stop(fx_subtask *subtask);

/* fx_scope_join(), reading no failure. `*chosen` is the winner after 0 under first-success, and
 * after FX_FAILED the first failure, or the last if that is asked for. */
int fx__scope_join(fx_scope *scope, bool last_failure, fx_subtask **chosen);

#endif
