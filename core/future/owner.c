/* Model: a count of references needs only acquire and release, when it falls. */
#include "core/future/owner.h"

#include "core/base/error.h"

#include <stdlib.h>
#include <string.h>

int fx__owner_init(fx_future_owner *owner, const fx_owner_ops *ops, const char *name,
                   fx_failure_fn on_failure, void *context) {
    owner->ops = ops;
    owner->on_failure = on_failure;
    owner->context = context;
    atomic_init(&owner->references, 1);
    owner->name = strdup(name);
    return owner->name ? 0 : -ENOMEM;
}

void fx__owner_retain(fx_future_owner *owner) {
    if (owner)
        atomic_fetch_add(&owner->references, 1);
}

void fx__owner_release(fx_future_owner *owner) {
    if (owner && atomic_fetch_sub(&owner->references, 1) == 1) {
        free(owner->name);
        owner->ops->free(owner);
    }
}

void fx__report(fx_future_owner *owner, const fx_task *task, int error) {
    fx_failure failure = {error, task, owner ? owner->name : NULL};
    if (owner && owner->on_failure)
        owner->on_failure(&failure, owner->context);
    else
        fx_print_failure(&failure, NULL);
}

int fx__check_task(const fx_task *task) {
    if (!task || (!task->run && !task->call))
        return fx__fail(-EINVAL, "the task has no function");
    if (task->run && task->call)
        return fx__fail(-EINVAL, "the task has both run and call");
    return 0;
}
