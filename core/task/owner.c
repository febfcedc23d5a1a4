#include "core/task/owner.h"

#include "core/base/counter.h"
#include "core/base/lock.h"
#include "core/base/unwind.h"
#include "core/base/waiter.h"

#include <fastexec/reason.h>

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Serials are consecutive, so they fill the buckets evenly: five to each with 20,000 owners. */
enum {
    BUCKETS = 4096
};

/* Lets a stage, which has no reference, find the failure handler of its source's pool. */
static struct {
    fx_lock lock;
    uint32_t last_serial;
    LIST_HEAD(, fx_future_owner) buckets[BUCKETS];
} all;

_Atomic(uint32_t) fx__last_inherited_serial;
static int atfork_error;

static void lock_all(void) {
    fx__lock(&all.lock);
}

static void unlock_all(void) {
    fx__unlock(&all.lock);
}

static void inherit_all(void) {
    atomic_store(&fx__last_inherited_serial, all.last_serial);
    unlock_all();
}

__attribute__((constructor)) static void watch_forks(void) {
    atfork_error = pthread_atfork(lock_all, unlock_all, inherit_all);
}

static void enlist(fx_future_owner *owner) {
    lock_all();
    if (all.last_serial == UINT32_MAX) {
        all.last_serial = 0;
        atomic_store(&fx__last_inherited_serial, 0);
    }
    owner->serial = ++all.last_serial;
    LIST_INSERT_HEAD(&all.buckets[owner->serial % BUCKETS], owner, link);
    unlock_all();
}

static void delist(fx_future_owner *owner) {
    lock_all();
    LIST_REMOVE(owner, link);
    unlock_all();
}

fx_future_owner *fx__owner_find(uint32_t serial) {
    fx_future_owner *owner = fx__waiter()->owner;
    if (owner && owner->serial == serial) {
        fx__owner_retain(owner);
        return owner;
    }
    if (fx__owner_is_inherited(serial))
        return NULL;
    lock_all();
    owner = LIST_FIRST(&all.buckets[serial % BUCKETS]);
    while (owner && owner->serial != serial)
        owner = LIST_NEXT(owner, link);
    bool alive = owner && fx__add_unless_zero(&owner->references);
    unlock_all();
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
    return owner->name ? -atfork_error : -ENOMEM;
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
    const fx_reason *reason = fx_reason_retain(error);
    fx_failure failure = {error, task, owner ? owner->name : NULL, reason ? reason->message : NULL};
    if (owner && owner->on_failure)
        owner->on_failure(&failure, owner->context);
    else
        fx_print_failure(&failure, NULL);
    if (reason)
        fx_reason_release(error);
}
