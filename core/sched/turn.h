/* What other threads can learn of a turn: the time for which one task, fiber or stolen fork has a
 * worker's thread. Reading the clock for each would cost more than a short one. So turns are
 * counted, and the worker leaves a stamp of the time now and then. */
#ifndef FX_SCHED_TURN_H
#define FX_SCHED_TURN_H

#include "core/base/counter.h"
#include "core/base/lock.h"

enum {
    FX_NAME_SIZE = 256
};

/* A copy of a task's name, on the stack that runs the task. */
typedef struct {
    char text[FX_NAME_SIZE];
} fx_name;

/* Written by the worker's thread alone. */
typedef struct {
    /* Counts the switches other than the start and end of a job. A carrier points this at a word
     * beside its ready fibers, since writing one more cache line makes a switch a tenth slower. */
    fx_counter *switches;
    fx_counter own_switches;
    uint64_t stamp_at;      /* the value of `switches` that calls for a stamp */
    int64_t stride;         /* switches from one stamp to the next */
    _Atomic(int64_t) stamp; /* the current turn began no sooner */

    bool shows_names;              /* never changes */
    _Atomic(const fx_name *) name; /* of the current turn, or NULL */
    fx_counter renamings;
    fx_lock copying; /* while a reader has this, no name goes out of scope */
} fx_turn;

static inline void fx__turn_stamp(fx_turn *turn, int64_t now) {
    /* Relaxed: pairs with readers' loads, and nothing else is read on the strength of it. */
    atomic_store_explicit(&turn->stamp, now, memory_order_relaxed);
}

/* Stamps the time, and sets `stamp_at` by the pace of the switches since the last. */
void fx__turn_renew_stamp(fx_turn *turn);

/* Comes before counting a switch. It is enough to call it once `stamp_at` is reached. */
static inline void fx__turn_stamp_if_due(fx_turn *turn) {
    if (fx__unlikely(fx__counted(turn->switches) >= turn->stamp_at))
        fx__turn_renew_stamp(turn);
}

/* Shows a name that is still in scope, or NULL. Returns the one that it replaces. */
const fx_name *fx__turn_show(fx_turn *turn, const fx_name *name);

/* Returns fn(arg), and meanwhile shows a copy of `name`, which may be NULL. */
int fx__turn_call_named(fx_turn *turn, const char *name, int (*fn)(void *), void *arg);

/* Any thread. Copies the name on show, if there is one. */
bool fx__turn_copy_name(fx_turn *turn, fx_name *copy);

#endif
