/* A future, for the code that runs its task.
 *
 * Its "body" is whatever will produce the outcome: a task, a step, or the user of a promise. A
 * "hold" is a reference to a future. Each of the user's handles is one, and the body has one until
 * it can no longer run. All of the state is in one word, so that one compare-and-swap settles each
 * race between starting, ending and cancelling. */
#ifndef FX_TASK_FUTURE_H
#define FX_TASK_FUTURE_H

#include "core/base/cpu.h"
#include "core/base/waiter.h"
#include "core/task/cache.h"
#include "core/task/context.h"
#include "core/task/listeners.h"
#include "core/task/owner.h"
#include "core/task/running.h"

/* The word. Its lowest bit is FX_INTERRUPT, which a cancel sets to interrupt a running body. */
enum {
    /* The outcome. None is set while the future is pending; then exactly one is, for good. */
    FX_SUCCEEDED_BIT = 1 << 1,
    FX_FAILED_BIT = 1 << 2,
    FX_CANCELLED_BIT = 1 << 3,
    FX_DONE = FX_SUCCEEDED_BIT | FX_FAILED_BIT | FX_CANCELLED_BIT,
    /* Set by the one thread that may run the body. That thread then has the body's hold, and must
     * call fx__future_end() even if a cancel comes first. */
    FX_CLAIMED = 1 << 4,
    /* Set while a queue points to the future. That is not a hold: a cancelled task's cleanup can
     * run at once, and only the memory must last until the queue drops its pointer. */
    FX_ENTRY = 1 << 5,
    /* Set while the task counts against its queue's capacity. Whoever claims or cancels it first
     * gives that capacity back. */
    FX_CREDITED = 1 << 6,
    /* Set while the canceller of a queued task is calling its pool. The pool must last that long,
     * so whoever clears FX_ENTRY meanwhile leaves the canceller a reference to it. */
    FX_WITHDRAWING = 1 << 7,
    /* Set before a thread sleeps on the future, or relies on its lock to keep it from ending.
     * Whoever ends it must then take that lock and wake the sleepers. Never cleared. */
    FX_WATCHED = 1 << 8,
    /* Set once someone has seen the failure, so the last hold need not report it. */
    FX_READ = 1 << 9,
    /* Set if the last hold goes before FX_ENTRY does. Whoever clears that then frees the memory. */
    FX_RETIRED = 1 << 10,
    /* Set before a listener is added. It may be set with no listeners, but never clear with any. */
    FX_LISTENED = 1 << 11,
    /* Set on a step. Its listener on the source has the body's hold, so a cancel must not drop that
     * hold as it does for other bodies that have not started. */
    FX_TIED = 1 << 12,
    /* Set when it is queued past the bound, as a timer that has fallen due is. Never cleared. */
    FX_DUE = 1 << 13,
    /* Set on a task that is part of the work of whoever hands it over: a subtask, a step or a
     * blocking call. A pool that is shut down still takes those from its own tasks. */
    FX_FOLLOWS = 1 << 14,
    /* One hold. The bits from here up count them. */
    FX_HOLD = 1 << 15,
};

/* For a future inside something larger. */
typedef struct {
    void (*free)(fx_future *);
    /* Optional. It was cancelled while unclaimed. */
    void (*cancelled)(fx_future *, bool had_entry);
    /* Optional. Replaces fx__future_end() after the body has returned `error`. */
    void (*ran)(fx_future *, int error);
    /* Optional. Replaces it when the claimer will not run the body. */
    void (*dropped)(fx_future *, uint64_t outcome, int error);
    /* For a stage that the caller has a handle to. Gives a handle to one of the futures that it is
     * waiting for, or NULL if that one has ended. False if `index` is past the last. */
    bool (*source)(fx_future *, size_t index, fx_future **handle);
    bool is_stage;
    bool is_race; /* a stage that may end before all of its sources have */
    bool repeats; /* its body runs more than once */
} fx_future_kind;

struct fx_future {
    fx_signal signal; /* the word; the queue holds getters, and the body's interruptible waits */
    union {
        void *result;
        fx_waiter *runner;         /* while its body runs; only a dump reads it */
        fx_future_owner *reporter; /* once it has failed: a reference, or NULL */
    };
    fx_task task;
    fx_future_owner *owner;           /* may be NULL; never changes */
    const fx_future_kind *kind;       /* never changes */
    _Atomic(fx_listener *) listeners; /* newest first */
    /* Its task's context: a reference, or NULL. It is kept only while the body may run or a failure
     * may be reported, since a value may itself have a handle to the future. */
    fx_values *values;
    int error;
    /* Whom to tell of a failure, or 0. A stage may have this, from its source, and no `owner`. */
    uint32_t owner_serial;
};

/* `word` has any of the flags that last, and an FX_HOLD for each handle; the body's is added. */
static inline void fx__future_init(fx_future *future, const fx_future_kind *kind,
                                   const fx_task *task, fx_future_owner *owner, uint64_t word) {
    atomic_init(&future->signal.word, word + FX_HOLD);
    atomic_init(&future->signal.queue.lock.word, FX_UNLOCKED);
    atomic_init(&future->signal.queue.owed, 0);
    atomic_init(&future->signal.queue.oldest, (fx_wait_node *)NULL);
    future->result = NULL;
    /* Field by field: a wider copy would stall on a task that has only just been written. */
    future->task.run = task->run;
    future->task.call = task->call;
    future->task.arg = task->arg;
    future->task.cleanup = task->cleanup;
    future->task.name = task->name;
    future->owner = owner;
    future->owner_serial = owner ? owner->serial : 0;
    future->kind = kind;
    atomic_init(&future->listeners, (fx_listener *)NULL);
    future->values = NULL;
    future->error = 0;
}

/* For one that has a body, which is to see the caller's context. */
FX_HOT void fx__future_take_context(fx_future *future) {
    future->values = fx__values_retain(fx__current_values());
}

FX_HOT void fx__future_drop_context(fx_future *future) {
    fx_values *values = future->values;
    if (fx__unlikely(values)) {
        future->values = NULL;
        fx__values_release(values);
    }
}

/* Gives back one that was never handed over, and runs no cleanup. */
static inline void fx__future_discard(fx_future *future) {
    fx__future_drop_context(future);
    future->kind->free(future);
}

/* The same, in memory of its own; NULL if there is none. */
FX_HOT fx_future *fx__future_new(const fx_task *task, fx_future_owner *owner, uint64_t word) {
    static const fx_future_kind plain = {.free = fx__plain_block_free};
    fx_future *future = fx__plain_block_new();
    if (future)
        fx__future_init(future, &plain, task, owner, word);
    return future;
}

/* A future was usually last written by another CPU. It need not be alive. */
static inline void fx__future_prefetch(const fx_future *future) {
    fx__prefetch_write(future);
    fx__prefetch_write(&future->kind);
}

static inline uint64_t fx__future_word(fx_future *future) {
    return atomic_load(&future->signal.word);
}

/* Whether it is pending on a pool that was inherited through fork(), and so never will end. */
static inline bool fx__future_is_stranded(fx_future *future) {
    return fx__unlikely(fx__owner_is_inherited(future->owner_serial)) &&
           !(fx__future_word(future) & FX_DONE);
}

/* A handle, for a caller that has none but knows that the memory lasts. Only a holder may add a
 * hold to a future that has ended, so this is then NULL. */
static inline fx_future *fx__future_retain_if_pending(fx_future *future) {
    uint64_t word = fx__future_word(future);
    while (!(word & FX_DONE))
        if (atomic_compare_exchange_weak(&future->signal.word, &word, word + FX_HOLD))
            return future;
    return NULL;
}

/* fx_future_release(), but it reads the task only if this is the last hold. */
void fx__future_drop_hold(fx_future *future);

/* Sets FX_ENTRY, and `flags`, on a future that has no entry. False if it is cancelled. */
bool fx__future_enter(fx_future *future, uint64_t flags);

/* Takes on the body, and its hold, unless it is cancelled or claimed. `flags` is FX_ENTRY for the
 * caller that took the entry from its queue, which is gone afterwards in either case; else 0.
 * Returns 0, or a word with FX_CLAIMED in which FX_CREDITED says that a credit is to be freed. */
uint64_t fx__future_claim(fx_future *future, uint64_t flags);

/* Whether an entry is only waiting to be dropped. */
static inline bool fx__future_is_spent(fx_future *future) {
    return fx__future_word(future) & (FX_DONE | FX_CLAIMED);
}

/* The claimer brackets the body with these, to give it its record. */
FX_HOT void fx__body_begin(fx_waiter *self, fx_beneath *beneath, fx_future *future) {
    fx__record_enter(self, beneath, &future->signal, future->values, future->task.name);
}

void fx__future_keep_context(fx_future *future, const fx_record *record);

/* `error` is from fx__record_outcome(). */
FX_HOT void fx__body_end(fx_waiter *self, const fx_beneath *beneath, fx_future *future, int error) {
    if (fx__unlikely(error))
        fx__future_keep_context(future, &self->record);
    fx__record_leave(self, beneath);
}

/* Between those. */
FX_HOT int fx__body_call(fx_waiter *self, fx_future *future) {
    future->runner = self;
    /* On the stack, so that the body does not pull the line from under a spinning getter. */
    void *result = NULL;
    int error = fx__call(&future->task, &result);
    future->result = result;
    return fx__record_outcome(self, error);
}

/* fx__report(), under the task's context. */
void fx__future_report(fx_future *future, fx_future_owner *owner, int error);

/* The claimer runs the body as the current task, and then ends the future or lets its kind decide.
 * The two steps are apart so that the outcome can be counted before anyone sees it. */
int fx__future_call(fx_future *future);
void fx__future_ran(fx_future *future, int error);

/* The claimer ends the future with one of the FX_DONE bits, and drops the body's hold. Returns
 * false if a cancel came first; a failure other than -EINTR is then reported. */
bool fx__future_end(fx_future *future, uint64_t outcome, int error);

/* The claimer ends the future without running the body: failed with `error`, or cancelled if that
 * is 0. */
void fx__future_drop(fx_future *future, int error);

/* The wait of fx_future_get(), which marks nothing as read. Returns 0, -EINTR, -ETIMEDOUT,
 * -EDEADLK or -ECHILD. */
int fx__future_await(fx_future *future, int64_t timeout);

/* The claimer gives the body back, to be claimed again. If it is cancelled this returns false, and
 * the caller must still end it. */
bool fx__future_unclaim(fx_future *future);

/* A reference to the owner of a pending future; else NULL. */
fx_future_owner *fx__future_live_owner(fx_future *future);

/* Takes the queue's lock, and makes sure that whoever ends the future will take it too. Returns the
 * word: if that is pending, the future's owner and its listeners last until the unlock. */
uint64_t fx__future_watch(fx_future *future);

#endif
