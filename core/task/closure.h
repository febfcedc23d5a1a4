/* A closure as a plain function and argument. */
#ifndef FX_TASK_CLOSURE_H
#define FX_TASK_CLOSURE_H

#include "core/base/error.h"

#include <fastexec/closure.h>
#include <fastexec/task.h>

static inline int fx__check_closure(const fx_closure *closure) {
    return closure && closure->act ? 0 : fx__fail(-EINVAL, "the closure or its function is NULL");
}

/* Calls it and frees it. */
int fx__run_closure(void *closure);

/* The same as a task in full, which anyone who is shown it may run. */
fx_task fx__closure_task(fx_closure *closure);

/* For a plain call that will never run. Frees its closure, if it has one. */
void fx__drop_call(fx_run_fn fn, void *arg);

#endif
