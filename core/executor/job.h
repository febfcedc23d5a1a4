/* An executor's jobs. A plain task is its function and argument, with nothing allocated; anything
 * richer sits behind a pointer, under a code that no function has for its address. */
#ifndef FX_EXECUTOR_JOB_H
#define FX_EXECUTOR_JOB_H

#include "core/sched/job.h"
#include "core/task/future.h"

enum {
    FX_JOB_NONE,   /* FX_NO_JOB: at most uses up a ticket, and is already settled */
    FX_JOB_FUTURE, /* an fx_future with FX_ENTRY and FX_CREDITED */
    FX_JOB_FIRST,  /* one with FX_ENTRY alone, that a new worker starts on */
    FX_JOB_DUE,    /* the same, for a timer that has fallen due */
    FX_JOB_TURN,   /* an fx_executor: a queue, whose turn this is */
    FX_JOB_URGENT, /* the same, but an extra one that was never queued */
    FX_JOB_STAMP,  /* an fx_stamp, which holds another job */
    FX_JOB_PLAIN,  /* and up: an fx_run_fn */
};

/* Set in the code of a plain task that has a context. The rest of the code is the address of that,
 * plus the index of the function in it, and the job has a reference. Only a scheduler is given one.
 */
#define FX_JOB_BOUND ((uintptr_t)1 << 61)

/* Whether it counts against the bound until it starts or is cancelled. */
static inline bool fx__job_has_credit(fx_job job) {
    return job.code < FX_JOB_FIRST || job.code > FX_JOB_URGENT;
}

/* Whether it has none, but uses one up all the same where credits last until a job ends. */
static inline bool fx__job_has_spare_credit(fx_job job) {
    return job.code >= FX_JOB_FIRST && job.code <= FX_JOB_TURN;
}

static inline bool fx__job_is_turn(fx_job job) {
    return job.code == FX_JOB_TURN || job.code == FX_JOB_URGENT;
}

static inline fx_run_fn fx__job_function(fx_job job) {
    return (fx_run_fn)job.code; // NOLINT(performance-no-int-to-ptr)
}

/* NULL unless the job is bound. */
static inline fx_values *fx__job_values(fx_job job) {
    uintptr_t address = job.code & (FX_JOB_BOUND - FX_BOUND_FUNCTIONS);
    return (job.code & FX_JOB_BOUND) ? (fx_values *)address
                                     : NULL; // NOLINT(performance-no-int-to-ptr)
}

/* The same job without its context. */
static inline fx_job fx__job_unbound(fx_job job) {
    fx_values *values = fx__job_values(job);
    if (values)
        job.code = (uintptr_t)atomic_load(&values->functions[job.code % FX_BOUND_FUNCTIONS]);
    return job;
}

/* The future of a job that is not a stamp; NULL if it has none. */
static inline fx_future *fx__job_future(fx_job job) {
    return job.code >= FX_JOB_FUTURE && job.code <= FX_JOB_DUE ? job.data : NULL;
}

/* The task of a plain job or a future. */
static inline fx_task fx__job_task(fx_job job) {
    fx_future *future = fx__job_future(job);
    return future ? future->task : (fx_task){.run = fx__job_function(job), .arg = job.data};
}

/* Takes on a job that is not a stamp. False if it has nothing left to run, and is now gone. */
static inline bool fx__job_claim(fx_job job) {
    fx_future *future = fx__job_future(job);
    return future ? fx__future_claim(future, FX_ENTRY) != 0 : job.code != FX_JOB_NONE;
}

#endif
