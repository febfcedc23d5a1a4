/* A semaphore of one permit that knows who has it. */
#include "core/base/error.h"
#include "core/base/waiter.h"
#include "core/sync/semaphore.h"

#include <fastexec/mutex.h>

#include <stdlib.h>

struct fx_mutex {
    fx_semaphore permit; /* first, so that destroying it frees the mutex */
    _Atomic(fx_waiter *) holder;
};

static int no_mutex(void) {
    return fx__fail(-EINVAL, "the mutex is NULL");
}

static bool is_mine(fx_mutex *mutex) {
    fx_waiter *self = fx__current; /* a thread without one has locked nothing */
    /* Relaxed: pairs with set_holder(), and only our own store can make this true. */
    return self && atomic_load_explicit(&mutex->holder, memory_order_relaxed) == self;
}

static void set_holder(fx_mutex *mutex, fx_waiter *holder) {
    /* Relaxed: the permit orders one holder's stores before the next's. */
    atomic_store_explicit(&mutex->holder, holder, memory_order_relaxed);
}

/* What the semaphore would do if nobody else wanted it. Knowing the word saves loading it. */
static bool change_permits(fx_mutex *mutex, uint32_t from, uint32_t to) {
    return atomic_compare_exchange_strong(&mutex->permit.word, &from, to);
}

int fx_mutex_create(fx_mutex **mutex) {
    if (!mutex)
        return fx__fail(-EINVAL, "there is nowhere to put the mutex");
    fx_mutex *made = malloc(sizeof *made);
    if (!made)
        return -ENOMEM;
    *made = (fx_mutex){.permit.word = 1};
    *mutex = made;
    return 0;
}

void fx_mutex_destroy(fx_mutex *mutex) {
    fx_semaphore_destroy((fx_semaphore *)mutex);
}

/* Not inlined, so that the usual path saves no registers. */
__attribute__((noinline)) static int await_lock(fx_mutex *mutex, int64_t timeout) {
    int error = is_mine(mutex) ? -EDEADLK : fx_semaphore_acquire(&mutex->permit, timeout);
    if (!error)
        set_holder(mutex, fx__waiter());
    return error;
}

int fx_mutex_lock(fx_mutex *mutex, int64_t timeout) {
    if (!mutex)
        return no_mutex();
    fx_waiter *self = fx__current;
    if (!self || !change_permits(mutex, 1, 0))
        return await_lock(mutex, timeout);
    set_holder(mutex, self);
    return 0;
}

int fx_mutex_unlock(fx_mutex *mutex) {
    if (!mutex)
        return no_mutex();
    if (!is_mine(mutex))
        return -EPERM;
    set_holder(mutex, NULL);
    return change_permits(mutex, 0, 1) ? 0 : fx_semaphore_release(&mutex->permit);
}
