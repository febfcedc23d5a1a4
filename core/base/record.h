/* The record of the running task. Each thread and fiber has one, in its waiter. A body that runs
 * inside another's wait sets the old record aside and starts afresh (core/task/running.h). */
#ifndef FX_BASE_RECORD_H
#define FX_BASE_RECORD_H

#include "core/base/wait_queue.h"

/* Something that can interrupt a task. Only FX_INTERRUPT means anything here; the other bits of
 * the word are its owner's. Whoever sets the bit then wakes all of the queue. */
typedef struct {
    _Atomic(uint64_t) word;
    fx_wait_queue queue;
} fx_signal;

enum {
    FX_INTERRUPT = 1
};

/* A context: the values of all its keys (core/task/context.h). */
typedef struct fx_values fx_values;

/* Who the task is. Its forked work runs under a copy, on whichever thread. Any field may be NULL,
 * and a shield is the absence of both signals. */
typedef struct {
    fx_signal *cancel;            /* raised by a cancel of its future */
    fx_signal *stop;              /* raised by shutdown-now */
    struct fx_future_owner *pool; /* whose job this is, or is inside: it cannot finish before us */
    fx_values *values;
    const char *name;
} fx_identity;

/* Part of a lock that has a holder. */
typedef struct fx_held {
    struct fx_held *older;
    void (*unlock)(struct fx_held *); /* for a task that has returned without doing so */
} fx_held;

/* Only its own thread or fiber touches it. Zero is the record of a thread outside any task. */
typedef struct {
    fx_identity identity;
    /* What the task has to give up when it returns. */
    fx_values *own_values;   /* NULL, or a reference to identity.values */
    fx_held *held;           /* newest first */
    struct fx_relay *relays; /* newest first */
    uint32_t groups;         /* in which it has forks outstanding */
    uint32_t spare; /* further references to own_values, for tasks that it has yet to hand over */
} fx_record;

#endif
