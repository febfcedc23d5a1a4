/* The pool that a future belongs to, seen from below. */
#ifndef FX_TASK_OWNER_H
#define FX_TASK_OWNER_H

#include "core/base/error.h"

#include <fastexec/future.h>
#include <fastexec/task.h>

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

typedef struct fx_future_owner fx_future_owner;

typedef struct {
    /* A future with an entry in the owner's queue was cancelled before it started. */
    void (*cancelled)(fx_future_owner *, bool had_credit);
    /* Optional. One of the owner's own workers offers to run the future, which has a credit. */
    void (*try_run)(fx_future_owner *, fx_future *);
    /* One of the owner's own workers waits for a task of this or another owner, and queues may lie
     * between. Returns 0 if it never will be needed, FX_HELPED, FX_LOOK_AGAIN or -EDEADLK. */
    int (*help_in_family)(fx_future *);
    /* The last reference has gone. */
    void (*free)(fx_future_owner *);
} fx_owner_ops;

/* A task's future takes a reference only when it fails, or while it is being cancelled. Otherwise
 * the pool cannot end before the future does, and a submit need not write to a shared line. */
struct fx_future_owner {
    const fx_owner_ops *ops;
    char *name;
    fx_failure_fn on_failure;
    void *context;
    _Atomic(size_t) references;
    atomic_bool in_family;            /* it is a queue, or has had one */
    uint32_t serial;                  /* never 0 */
    LIST_ENTRY(fx_future_owner) link; /* in its bucket of the table of all owners */
};

/* Copies the name and makes the first reference. Returns 0 or -ENOMEM; either way, the owner is
 * freed by fx__owner_release(). */
int fx__owner_init(fx_future_owner *owner, const fx_owner_ops *ops, const char *name,
                   fx_failure_fn on_failure, void *context);

/* A reference to the owner with that serial; NULL if it has been freed. Anyone but its own
 * workers takes a lock. */
fx_future_owner *fx__owner_find(uint32_t serial);

/* The newest owner that this process inherited through fork(), or 0. */
extern _Atomic(uint32_t) fx__last_inherited_serial;

/* Whether that owner's threads stayed behind in a parent process. False for 0. */
static inline bool fx__owner_is_inherited(uint32_t serial) {
    return serial <= atomic_load(&fx__last_inherited_serial) && serial != 0;
}

/* These three accept a NULL owner. */
void fx__owner_retain(fx_future_owner *owner);
void fx__owner_release(fx_future_owner *owner);
void fx__report(fx_future_owner *owner, const fx_task *task, int error);

/* Refuses a task that has no body, or two. */
static inline int fx__check_task(const fx_task *task) {
    if (!task || (!task->run && !task->call))
        return fx__fail(-EINVAL, "the task has no function");
    if (task->run && task->call)
        return fx__fail(-EINVAL, "the task has both run and call");
    return 0;
}

/* Runs a task's body. */
static inline int fx__call(const fx_task *task, void **result) {
    return task->call ? task->call(task->arg, result) : task->run(task->arg);
}

#endif
