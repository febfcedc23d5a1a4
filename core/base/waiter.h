/* The one way to wait. Every thread and every fiber has a waiter; futures, sleep, semaphores and
 * the rest are written on fx__wait(), and so work on both. */
#ifndef FX_BASE_WAITER_H
#define FX_BASE_WAITER_H

#include "core/base/call_site.h"
#include "core/base/record.h"
#include "core/base/spin.h"
#include "core/base/wait_reason.h"

#include <fastexec/interrupt.h>

/* Only `parker` is written by other threads. The slots let higher layers keep what would be
 * thread-local if fibers did not share threads. */
typedef struct {
    fx_parker parker;
    _Atomic(struct fx_parked *) parked; /* while it sleeps in fx__wait() */
    fx_spin spin;
    fx_record record;
    void *forkjoin; /* the running task's place in a fork-join call */

    /* Where each task that runs here starts from. */
    void *home;      /* that place */
    fx_signal *stop; /* raised by shutdown-now; NULL outside an executor */

    struct fx_future_owner *owner; /* the executor that this thread or fiber works for */
    struct fx_worker *worker;      /* its worker or carrier there */
    struct fx_shift *shift;        /* if it is working for another executor than that one's */
    struct fx_walk *walk;          /* if it is passing a shutdown down to queues */
    struct fx_handover *handover;  /* if it is keeping queues from ending, to hand them jobs */
    struct fx_listener *deferred;  /* listeners put off to bound the stack */
    struct fx_tap *due_taps;       /* interrupts that it has yet to pass on */
    unsigned relaying;             /* passes over those, nested on this stack */
    unsigned listening;            /* listeners nested on this stack */
    unsigned waits_in_a_row;       /* for futures, since it last submitted a task */
    bool keeps_time;               /* it is a timer thread, and must never wait for room */
    uintptr_t stack_floor;         /* a worker runs no task out of turn below this address */
} fx_waiter;

/* A worker's or the running fiber's waiter; NULL on other threads until they need one. */
extern _Thread_local fx_waiter *fx__current;

fx_waiter *fx__adopt_thread(void);

static inline fx_waiter *fx__waiter(void) {
    return fx__current ? fx__current : fx__adopt_thread();
}

static inline bool fx__raised(fx_signal *signal) {
    return signal && (atomic_load(&signal->word) & FX_INTERRUPT);
}

void fx__raise(fx_signal *signal);

typedef struct {
    /* Tested with seq_cst reads. It may take what it waits for: once true it is not called again.
     * NULL is never true. */
    bool (*ready)(void *arg);
    void *arg;
    fx_wait_queue *queue; /* woken when ready may have changed; NULL if the parker is woken */
    int64_t deadline;
    bool interruptible;
    fx_wait_reason reason;
    union {
        void *object;
        int fd;
    };
    fx_parker *parker; /* NULL for the caller's own */
} fx_wait;

/* What a sleeping waiter shows to a dump. docs/internals/dump.md has the protocol. */
typedef struct fx_parked {
    const fx_wait *wait;
    fx_call_site site;
    bool was_seen; /* by a dump, during this very sleep */
} fx_parked;

/* The waiter that a dump is reading. If it wakes, it goes no further until this changes. */
extern _Atomic(fx_waiter *) fx__detained;

/* Returns 0 once ready, else -EINTR, else -ETIMEDOUT. A fx__wake_one() that reaches a waiter as it
 * leaves is passed on to the next. */
int fx__wait(const fx_wait *wait);

/* Spins for a condition that is worth trying before fx__wait(). A fiber never spins. */
bool fx__wait_briefly(bool (*ready)(void *), void *arg, int64_t deadline);

/* The same, yielding the CPU: for a thread that is ahead of those it waits for. A fiber yields
 * once, and only if tasks are queued, since it may be waiting for one of them. */
bool fx__give_way(bool (*ready)(void *), void *arg, int64_t deadline);

#endif
