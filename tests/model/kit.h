/* What the models of the public calls share: tasks that keep account of their own fate. */
#ifndef FX_MODEL_KIT_H
#define FX_MODEL_KIT_H

#include "tests/model/model.h"

#include <fastexec/fastexec.h>

#include <errno.h>

typedef struct {
    int data;                /* plain, so every hand-over of the task must order memory */
    int error;               /* for the body to return */
    const model_tally *gate; /* the body waits for this, unknown to the library */
    bool accepted;
    model_tally started, ran, unstarted, cleaned, reported;
} errand;

/* The body, in both forms. The result is the errand. */
int errand_run(void *arg);
int errand_call(void *arg, void **result);

void errand_cleanup(void *arg);
void errand_unstarted(const fx_task *task, void *context);
void errand_reported(const fx_failure *failure, void *context);

/* A task with a cleanup, and a write that its body must see. */
fx_task errand_task(errand *job);

/* Both set `accepted`. */
int errand_execute(fx_executor *executor, errand *job);
int errand_submit(fx_executor *executor, errand *job, fx_future **future);

int do_nothing(void *unused);
void ignore_failure(const fx_failure *failure, void *unused);

/* Mostly turns spinning off, as it only lengthens a run. */
void choose_spinning(void);

/* A configuration for `core` to `max` threads, with errand_reported() as its handler. */
fx_executor_config pool_config(int core, int max, int64_t capacity);
fx_executor *pool_create(const fx_executor_config *config);

/* Lets other threads take a random number of steps. */
void dawdle(void);

#endif
