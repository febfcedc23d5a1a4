/* Model: a count of references needs only acquire and release, when it falls. */
#include "core/task/owner.h"

#include "core/base/counter.h"
#include "core/base/lock.h"
#include "core/base/unwind.h"
#include "core/base/waiter.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Lets a stage, which has no reference, find the failure handler of its source's pool. */
static struct {
    fx_lock lock;
    fx_future_owner *newest;
    uint32_t last_serial;
} all;

/* Another thread may have had the lock at the fork(). */
static void forget_all(void) {
    atomic_init(&all.lock.word, FX_UNLOCKED);
    all.newest = NULL;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_all);
}

static void enlist(fx_future_owner *owner) {
    fx__lock(&all.lock);
    owner->serial = all.last_serial = all.last_serial % UINT32_MAX + 1;
    owner->older = all.newest;
    all.newest = owner;
    fx__unlock(&all.lock);
}

static void delist(fx_future_owner *owner) {
    fx__lock(&all.lock);
    fx_future_owner **link = &all.newest;
    while (*link && *link != owner)
        link = &(*link)->older;
    if (*link)
        *link = owner->older;
    fx__unlock(&all.lock);
}

fx_future_owner *fx__owner_find(uint32_t serial) {
    fx_future_owner *owner = fx__waiter()->owner;
    if (owner && owner->serial == serial) {
        fx__owner_retain(owner);
        return owner;
    }
    fx__lock(&all.lock);
    owner = all.newest;
    while (owner && owner->serial != serial)
        owner = owner->older;
    bool alive = owner && fx__add_unless_zero(&owner->references);
    fx__unlock(&all.lock);
    return alive ? owner : NULL;
}

int fx__owner_init(fx_future_owner *owner, const fx_owner_ops *ops, const char *name,
                   fx_failure_fn on_failure, void *context) {
    owner->ops = ops;
    owner->on_failure = on_failure;
    owner->context = context;
    atomic_init(&owner->references, 1);
    owner->name = strdup(name);
    enlist(owner);
    return owner->name ? 0 : -ENOMEM;
}

void fx__owner_retain(fx_future_owner *owner) {
    if (owner)
        atomic_fetch_add(&owner->references, 1);
}

void fx__owner_release(fx_future_owner *owner) {
    if (owner && atomic_fetch_sub(&owner->references, 1) == 1) {
        delist(owner);
        free(owner->name);
        owner->ops->free(owner);
    }
}

void fx__report(fx_future_owner *owner, const fx_task *task, int error) {
    FX_NO_UNWIND();
    fx_failure failure = {error, task, owner ? owner->name : NULL};
    if (owner && owner->on_failure)
        owner->on_failure(&failure, owner->context);
    else
        fx_print_failure(&failure, NULL);
}
