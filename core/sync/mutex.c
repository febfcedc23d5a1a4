/* Whoever is running may take a free mutex. An unlock only rouses the oldest waiter to try, until
 * that one is overdue, and then hands it over. docs/internals/sync.md has the argument. */
#include "core/sync/mutex.h"

#include "core/base/budget.h"
#include "core/base/clock.h"
#include "core/base/container.h"
#include "core/base/error.h"
#include "core/sync/contention.h"

#include <stdlib.h>
#include <sys/param.h>

/* The word. All but LOCKED change only under the queue's lock. */
enum {
    LOCKED = 1,
    QUEUED = 2, /* the queue is not empty */
    ROUSED = 4, /* its oldest has been woken and has yet to try, so an unlock need wake nobody */
};

enum {
    OVERDUE = 1000000, /* nanoseconds of waiting that earn a hand-over */
    /* The mutex lies idle during a hand-over. The next is put off for this many times as long, or a
     * long queue, in which everyone is overdue, would form a convoy. */
    CALM_FACTOR = 16,
    MOST_PASSES = 256, /* between looks at the clock, which cost as much as several unlocks */
};

typedef struct {
    fx_wait_node node;
    fx_mutex *mutex;
    int64_t overdue_at;
    int64_t handed_at; /* written by the unlock that chooses the node */
} claimant;

/* ---- The holder */

bool fx__mutex_is_held_here(fx_mutex *mutex) {
    /* Relaxed: pairs with set_holder(), and only our own store can make this true. */
    return fx__current && atomic_load_explicit(&mutex->holder, memory_order_relaxed) == fx__current;
}

/* The link to it among the running task's locks, or NULL. It is nearly always the first. */
FX_HOT fx_held **link_to(fx_mutex *mutex) {
    if (!fx__mutex_is_held_here(mutex))
        return NULL;
    fx_held **link = &fx__current->record.held;
    while (*link && *link != &mutex->held)
        link = &(*link)->older;
    return *link ? link : NULL;
}

bool fx__mutex_is_mine(fx_mutex *mutex) {
    return link_to(mutex) != NULL;
}

static void set_holder(fx_mutex *mutex, const void *holder) {
    /* Relaxed: the word orders one holder's stores before the next's. */
    atomic_store_explicit(&mutex->holder, holder, memory_order_relaxed);
}

static void hold(fx_mutex *mutex, fx_waiter *self) {
    set_holder(mutex, self);
    mutex->held.older = self->record.held;
    self->record.held = &mutex->held;
}

static void unlock_held(fx_held *held) {
    fx_mutex_unlock(FX_CONTAINER_OF(held, fx_mutex, held));
}

/* ---- Life */

static int no_mutex(void) {
    return fx__fail(-EINVAL, "the mutex is NULL");
}

int fx_mutex_create(fx_mutex **mutex) {
    if (!mutex)
        return fx__fail(-EINVAL, "there is nowhere to put the mutex");
    fx_mutex *made = calloc(1, sizeof *made);
    if (!made)
        return -ENOMEM;
    made->held.unlock = unlock_held;
    *mutex = made;
    return 0;
}

void fx__mutex_retire(fx_mutex *mutex) {
    fx_held **link = link_to(mutex);
    if (link)
        *link = mutex->held.older;
    fx__lock(&mutex->queue.lock);
}

void fx_mutex_destroy(fx_mutex *mutex) {
    if (mutex)
        fx__mutex_retire(mutex);
    free(mutex);
}

/* ---- Locking */

static bool take(fx_mutex *mutex) {
    return !(atomic_fetch_or(&mutex->word, LOCKED) & LOCKED);
}

static bool take_if_free(void *arg) {
    fx_mutex *mutex = arg;
    return !(atomic_load(&mutex->word) & LOCKED) && take(mutex);
}

/* Under the queue's lock. Takes the mutex, or else changes the flags while it is still held, so
 * that its holder's unlock sees them. */
static bool take_or_mark(fx_mutex *mutex, uint32_t set, uint32_t clear) {
    uint32_t word = atomic_load(&mutex->word);
    for (;;) {
        uint32_t next = (word & LOCKED) ? word | set : word | LOCKED;
        if (atomic_compare_exchange_weak(&mutex->word, &word, next & ~clear))
            return !(word & LOCKED);
    }
}

static bool is_roused(claimant *self) {
    return (atomic_load(&self->mutex->word) & ROUSED) &&
           atomic_load(&self->mutex->queue.oldest) == &self->node;
}

/* A waiter's try, when it is roused or `leaving`. Returns whether the mutex is now ours. The node
 * stays in the queue only if it is not, and we are not leaving. */
static bool settle(claimant *self, bool leaving) {
    fx_mutex *mutex = self->mutex;
    fx__lock(&mutex->queue.lock);
    bool handed = fx__is_chosen(&self->node);
    bool taken = !handed && take_or_mark(mutex, 0, is_roused(self) ? ROUSED : 0);
    if (taken || (leaving && !handed)) {
        fx__wait_queue_unlink(&mutex->queue, &self->node);
        if (!fx__oldest(&mutex->queue))
            atomic_fetch_and(&mutex->word, ~(uint32_t)QUEUED);
    }
    fx__unlock(&mutex->queue.lock);
    return handed || taken;
}

static bool has_turn(void *arg) {
    claimant *self = arg;
    return (fx__is_chosen(&self->node) || is_roused(self)) && settle(self, false);
}

static int wait_in_line(fx_mutex *mutex, int64_t deadline, bool interruptible) {
    claimant self = {
        .node.parker = &fx__waiter()->parker, .mutex = mutex, .overdue_at = fx_now() + OVERDUE};
    fx__lock(&mutex->queue.lock);
    bool taken = take_or_mark(mutex, QUEUED, 0);
    if (!taken)
        fx__wait_queue_link(&mutex->queue, &self.node);
    fx__unlock(&mutex->queue.lock);
    if (taken)
        return 0;
    int error = fx__wait(&(fx_wait){.ready = has_turn,
                                    .arg = &self,
                                    .deadline = deadline,
                                    .interruptible = interruptible,
                                    .reason = FX_FOR_MUTEX,
                                    .object = mutex});
    if (error && !settle(&self, true))
        return error;
    if (fx__is_chosen(&self.node)) {
        int64_t now = fx_now();
        mutex->calm_until = now + MIN((now - self.handed_at) * CALM_FACTOR, OVERDUE);
    }
    return 0;
}

static int await_mutex(fx_mutex *mutex, int64_t timeout, bool interruptible) {
    if (fx__mutex_is_held_here(mutex))
        return -EDEADLK;
    if (interruptible && fx_interrupted())
        return -EINTR;
    if (timeout <= 0)
        return -ETIMEDOUT;
    int64_t deadline = fx__deadline(timeout);
    if (fx__worth_retrying(&mutex->queue) && fx__retry(take_if_free, mutex))
        return 0;
    return wait_in_line(mutex, deadline, interruptible);
}

/* Not inlined, here and below, so that the usual path saves no registers. */
__attribute__((noinline)) static int lock(fx_mutex *mutex, int64_t timeout, bool interruptible) {
    int error = take_if_free(mutex) ? 0 : await_mutex(mutex, timeout, interruptible);
    if (!error)
        hold(mutex, fx__waiter());
    return error;
}

int fx_mutex_lock(fx_mutex *mutex, int64_t timeout) {
    if (!mutex)
        return no_mutex();
    fx__spend_budget(timeout);
    fx_waiter *self = fx__current;
    if (!self || !take(mutex))
        return lock(mutex, timeout, true);
    hold(mutex, self);
    return 0;
}

void fx__mutex_lock_regardless(fx_mutex *mutex) {
    lock(mutex, FX_FOREVER, false);
}

/* ---- Unlocking. With both the mutex and the queue's lock, nobody else can change the word. */

static void hand_over(fx_mutex *mutex, claimant *oldest, int64_t now) {
    oldest->handed_at = now;
    bool others = fx__next_oldest(&mutex->queue, &oldest->node);
    atomic_store(&mutex->word, others ? LOCKED | QUEUED : LOCKED);
    fx__wake_and_unlock(&mutex->queue, 1);
}

static void free_and_rouse(fx_mutex *mutex, fx_wait_node *oldest) {
    fx_resume owed = {NULL, NULL};
    bool asleep = oldest && !(atomic_load(&mutex->word) & ROUSED);
    if (asleep)
        mutex->passes = 0;
    atomic_store(&mutex->word, oldest ? QUEUED | ROUSED : 0);
    if (asleep)
        owed = fx__notify(oldest->parker);
    fx__unlock(&mutex->queue.lock);
    fx__resume(owed);
}

static void serve_oldest(fx_mutex *mutex) {
    int64_t now = fx_now();
    fx__lock(&mutex->queue.lock);
    fx_wait_node *node = fx__oldest(&mutex->queue);
    claimant *oldest = node ? FX_CONTAINER_OF(node, claimant, node) : NULL;
    if (oldest && now >= MAX(oldest->overdue_at, mutex->calm_until))
        hand_over(mutex, oldest, now);
    else
        free_and_rouse(mutex, node);
}

/* A roused waiter may get no CPU, or its carrier may be ours, so it can fall due without trying.
 * Looking after 1, 2, 4... passes finds that in time, whether they are long or short. */
static bool may_pass(fx_mutex *mutex) {
    uint32_t passes = ++mutex->passes;
    return (passes & (passes - 1)) && passes % MOST_PASSES;
}

static bool change(fx_mutex *mutex, uint32_t from, uint32_t to) {
    return atomic_compare_exchange_strong(&mutex->word, &from, to);
}

__attribute__((noinline)) static int unlock_before_waiters(fx_mutex *mutex) {
    bool passing = (atomic_load(&mutex->word) & ROUSED) && may_pass(mutex);
    if (!passing || !change(mutex, LOCKED | QUEUED | ROUSED, QUEUED | ROUSED))
        serve_oldest(mutex);
    return 0;
}

int fx_mutex_unlock(fx_mutex *mutex) {
    if (!mutex)
        return no_mutex();
    fx_held **link = link_to(mutex);
    if (!link)
        return -EPERM;
    *link = mutex->held.older;
    set_holder(mutex, NULL);
    if (!fx__has_waiters(&mutex->queue) && change(mutex, LOCKED, 0))
        return 0;
    return unlock_before_waiters(mutex);
}
