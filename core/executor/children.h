/* An executor's list of its queues, and walks over all that are below it. */
#ifndef FX_EXECUTOR_CHILDREN_H
#define FX_EXECUTOR_CHILDREN_H

#include "core/executor/executor.h"

/* A visit may run the program's cleanups and hooks, and those may destroy other queues. So a walk
 * puts off the termination of no queue but the one that it is at. */
typedef struct fx_walk {
    fx_executor *head; /* the caller keeps its memory */
    void (*visit)(fx_executor *, const fx_viewer *);
    fx_viewer viewer;
    bool children_first;

    /* Filled in by the walk, which its thread or fiber points to meanwhile. */
    fx_executor *at;
    struct fx_walk *outer;
} fx_walk;

/* Visits the head and the queues below it, skipping those that have terminated. Each must be shut
 * down before the walk comes to its children, so that it gains no more. */
void fx__walk_family(fx_walk walk);

/* Whether the executor cannot terminate before the caller returns: that is inside it, or in a visit
 * to it or to a queue below it. */
bool fx__holds_up(const fx_executor *executor);

/* Under the parent's lock. Makes a new queue its child. Returns 0 or -ESHUTDOWN. */
int fx__executor_adopt(fx_executor *parent, fx_executor *child);

/* For a queue that has terminated. */
void fx__executor_leave_parent(fx_executor *child);

#endif
