/* A relay passes the running task's interrupt on to something that it has started, whatever the
 * task itself is doing at the time.
 *
 * It waits in the queue of each of the task's signals, as a parker that never wakes. Only the task
 * adds it to those queues and takes it out, so the signals are alive whenever they are touched. */
#ifndef FX_TASK_RELAY_H
#define FX_TASK_RELAY_H

#include "core/base/waiter.h"

typedef struct fx_relay fx_relay;

typedef struct {
    void (*interrupt)(fx_relay *); /* on any thread, with no lock held; perhaps twice */
    void (*release)(fx_relay *);   /* the last call: its memory may now go */
} fx_relay_ops;

/* A relay's place in one signal's queue. */
typedef struct fx_tap {
    fx_parker parker;
    fx_wait_node node;
    fx_signal *signal; /* NULL if unused */
    fx_relay *relay;
    struct fx_tap *next_due; /* once woken: in the list of the waiter that woke it */
    bool is_raised;
} fx_tap;

struct fx_relay {
    const fx_relay_ops *ops;
    fx_relay *older;
    size_t until_sweep;           /* relays that the task may add before it looks for closed ones */
    _Atomic(unsigned) references; /* the record's, and one for each tap that may yet be called */
    atomic_bool closed;
    fx_tap taps[2];
};

/* For something that runs on `pool`, which hears of that pool's shutdown-now by itself. If nothing
 * else can interrupt the task, this calls only `release`. */
void fx__relay_open(fx_relay *relay, const fx_relay_ops *ops, const struct fx_future_owner *pool);

/* From any thread. `interrupt` may still be called, until `release` has been. That is soon if the
 * caller opened the relay, and at the latest when the task that did returns. */
void fx__relay_close(fx_relay *relay);

/* The task has returned, so nothing that it left open is its business any more. */
void fx__relays_end(fx_record *record);

/* Follows the raising of a signal, once no lock is held. */
void fx__relays_pass_on(void);

#endif
