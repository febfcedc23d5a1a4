/* A look at every thread and fiber of the process, while they go on working.
 * docs/internals/dump.md has the design. */
#ifndef FX_OBSERVE_SURVEY_H
#define FX_OBSERVE_SURVEY_H

#include "core/observe/backtrace.h"
#include "core/observe/family.h"

typedef enum {
    FX_SEEN_RUNNING,
    FX_SEEN_WAITING,
    FX_SEEN_READY, /* a fiber that waits only for its carrier */
    FX_SEEN_IDLE,  /* a worker with no task */
} fx_seen_state;

/* One thread or fiber. Addresses are only names here: what they point to may be gone. */
typedef struct fx_sighting {
    const void *waiter;
    const void *fiber;  /* NULL for a thread */
    bool is_wanted;     /* it works for the executor in question, or a queue on that */
    fx_relative *queue; /* that queue, or NULL */
    int worker;         /* fx_worker_index() */
    fx_seen_state state;
    char *task;          /* quoted; NULL if it has no name */
    const char *pool;    /* quoted; NULL if it works for none */
    char *thread;        /* quoted; NULL for a fiber */
    const void *carried; /* the waiter of the fiber that a carrier is running */

    /* While it waits. */
    fx_wait_reason reason;
    uintptr_t object; /* an address or a descriptor */
    int64_t deadline;
    const fx_backtrace *trace; /* if it is wanted. Equal ones are shared */
    char *awaited_task;        /* quoted: the name of a future's task */
    bool is_unstarted;         /* the future's task has yet to start */
    /* The waiter that holds the mutex, or runs the future's task; or the executor that has yet to.
     */
    const void *holder;

    /* For the search for cycles. */
    struct fx_sighting *reached_from;
    bool has_stayed;   /* a second look found it still in that very wait, with that holder */
    bool begins_cycle; /* following holders leads back here. One member of each cycle has this */
} fx_sighting;

/* Zero is empty. */
typedef struct {
    fx_family family;
    fx_sighting *sightings; /* by `waiter` */
    size_t count, capacity;
    void *traces, *pools; /* tsearch() trees */
} fx_survey;

/* Returns 0 or -ENOMEM. Destroy it in either case. */
int fx__survey_take(fx_survey *survey, fx_executor *executor);
void fx__survey_destroy(fx_survey *survey);

/* NULL if it was not seen. */
fx_sighting *fx__survey_find(const fx_survey *survey, const void *waiter);

/* The one that must go on before `seen` can, or NULL. */
fx_sighting *fx__survey_holder(const fx_survey *survey, const fx_sighting *seen);

#endif
