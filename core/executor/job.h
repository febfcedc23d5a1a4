/* An executor's jobs. A plain task is its function and argument, with nothing allocated; anything
 * richer sits behind a pointer, under a code that no function has for its address. */
#ifndef FX_EXECUTOR_JOB_H
#define FX_EXECUTOR_JOB_H

#include "core/sched/job.h"
#include "core/task/future.h"

enum {
    FX_JOB_NONE,     /* only uses up a ticket; already settled */
    FX_JOB_FUTURE,   /* an fx_future with FX_ENTRY and FX_PLACED */
    FX_JOB_UNPLACED, /* one with FX_ENTRY alone: a due timer, or a new worker's first task */
    FX_JOB_SAMPLE,   /* an fx_sample, which holds another job */
    FX_JOB_PLAIN,    /* and up: an fx_run_fn */
};

#define FX_NO_JOB ((fx_job){FX_JOB_NONE, NULL})

static inline fx_run_fn fx__job_function(fx_job job) {
    return (fx_run_fn)job.code; // NOLINT(performance-no-int-to-ptr)
}

/* The future of a job that is not a sample; NULL if it has none. */
static inline fx_future *fx__job_future(fx_job job) {
    return job.code == FX_JOB_FUTURE || job.code == FX_JOB_UNPLACED ? job.data : NULL;
}

/* The task of a plain job or a future. */
static inline fx_task fx__job_task(fx_job job) {
    fx_future *future = fx__job_future(job);
    return future ? future->task : (fx_task){.run = fx__job_function(job), .arg = job.data};
}

/* Takes on a job that is not a sample. False if it has nothing left to run, and is now gone. */
static inline bool fx__job_claim(fx_job job) {
    fx_future *future = fx__job_future(job);
    return future ? fx__future_claim(future, FX_ENTRY) != 0 : job.code != FX_JOB_NONE;
}

#endif
