/* Readers and writers take turns. A writer bars new readers and waits for those inside; when it has
 * done, all the readers that it barred go in, ahead of the next writer. */
#include "core/base/budget.h"
#include "core/base/clock.h"
#include "core/base/container.h"
#include "core/base/error.h"
#include "core/sync/contention.h"
#include "core/sync/mutex.h"

#include <fastexec/rwlock.h>

#include <stdlib.h>

/* The word. */
enum {
    BARRED = 1, /* set and cleared by the holder of `writers` */
    QUEUED = 2, /* readers may be waiting; only with BARRED, and changed under their queue's lock */
    READER = 4, /* one reader inside; the bits from here up count them */
};

struct fx_rwlock {
    /* Held by the one writer that is inside, or is next. First, so a dump gives one address. */
    fx_mutex writers;
    _Atomic(uint64_t) word;
    fx_wait_queue draining; /* that writer, while readers are still inside */
    fx_wait_queue readers;  /* to be chosen is to be counted as inside */
};

static int no_lock(void) {
    return fx__fail(-EINVAL, "the read-write lock is NULL");
}

static void unlock_held(fx_held *held) {
    fx_rwlock_write_unlock(FX_CONTAINER_OF(held, fx_rwlock, writers.held));
}

int fx_rwlock_create(fx_rwlock **lock) {
    if (!lock)
        return fx__fail(-EINVAL, "there is nowhere to put the read-write lock");
    fx_rwlock *made = calloc(1, sizeof *made);
    if (!made)
        return -ENOMEM;
    made->writers.held.unlock = unlock_held;
    *lock = made;
    return 0;
}

void fx_rwlock_destroy(fx_rwlock *lock) {
    if (!lock)
        return;
    /* An unlock that let the caller in may not have let go yet. A writer's ends with the mutex. */
    if (!(atomic_load(&lock->word) & BARRED)) {
        fx__mutex_lock_regardless(&lock->writers);
        fx_mutex_unlock(&lock->writers);
    }
    fx__mutex_retire(&lock->writers);
    fx__lock(&lock->draining.lock);
    free(lock);
}

/* ---- Readers */

static bool enter(void *arg) {
    fx_rwlock *lock = arg;
    uint64_t word = atomic_load(&lock->word);
    while (!(word & BARRED))
        if (atomic_compare_exchange_weak(&lock->word, &word, word + READER))
            return true;
    return false;
}

/* Under the readers' lock. Makes sure that the writer takes it too, unless the writer has gone. */
static bool enter_or_mark(fx_rwlock *lock) {
    uint64_t word = atomic_load(&lock->word);
    for (;;) {
        uint64_t next = (word & BARRED) ? word | QUEUED : word + READER;
        if (atomic_compare_exchange_weak(&lock->word, &word, next))
            return !(word & BARRED);
    }
}

static int await_entry(fx_rwlock *lock, int64_t timeout) {
    if (fx__mutex_is_held_here(&lock->writers))
        return -EDEADLK;
    if (fx_interrupted())
        return -EINTR;
    if (timeout <= 0)
        return -ETIMEDOUT;
    int64_t deadline = fx__deadline(timeout);
    if (fx__worth_retrying(&lock->readers) && fx__retry(enter, lock))
        return 0;
    fx_wait_node mine = {.parker = &fx__waiter()->parker};
    fx__lock(&lock->readers.lock);
    bool entered = enter_or_mark(lock);
    if (!entered)
        fx__wait_queue_link(&lock->readers, &mine);
    fx__unlock(&lock->readers.lock);
    return entered ? 0
                   : fx__await_turn(&lock->readers, &mine, deadline, FX_FOR_WRITER, &lock->writers);
}

int fx_rwlock_read_lock(fx_rwlock *lock, int64_t timeout) {
    if (!lock)
        return no_lock();
    fx__spend_budget(timeout);
    return enter(lock) ? 0 : await_entry(lock, timeout);
}

/* Under the queue's lock, so that the writer cannot free it before we have let go. */
static bool leave_and_wake(fx_rwlock *lock, uint64_t word) {
    fx__lock(&lock->draining.lock);
    bool left = atomic_compare_exchange_strong(&lock->word, &word, word - READER);
    fx__wake_and_unlock(&lock->draining, left);
    return left;
}

int fx_rwlock_read_unlock(fx_rwlock *lock) {
    if (!lock)
        return no_lock();
    for (uint64_t word; (word = atomic_load(&lock->word)) >= READER;) {
        bool awaited = (word & BARRED) && word / READER == 1;
        if (awaited ? leave_and_wake(lock, word)
                    : atomic_compare_exchange_weak(&lock->word, &word, word - READER))
            return 0;
    }
    return -EPERM;
}

/* ---- Writers */

static void admit_readers(fx_rwlock *lock) {
    uint64_t word = BARRED;
    if (atomic_compare_exchange_strong(&lock->word, &word, 0))
        return;
    fx_wait_queue *queue = &lock->readers;
    fx__lock(&queue->lock);
    uint64_t entering = 0;
    for (fx_wait_node *node = fx__oldest(queue); node; node = fx__next_oldest(queue, node))
        entering += READER;
    atomic_fetch_add(&lock->word, entering - (atomic_load(&lock->word) & (BARRED | QUEUED)));
    fx__wake_and_unlock(queue, SIZE_MAX);
}

static bool is_drained(void *arg) {
    fx_rwlock *lock = arg;
    return atomic_load(&lock->word) < READER;
}

/* With the writers' mutex. Leaves the lock as it was if it fails. */
static int exclude_readers(fx_rwlock *lock, int64_t deadline) {
    uint64_t word = 0;
    if (atomic_compare_exchange_strong(&lock->word, &word, BARRED))
        return 0;
    if (fx_interrupted())
        return -EINTR;
    if (fx__expired(deadline))
        return -ETIMEDOUT;
    atomic_fetch_or(&lock->word, BARRED);
    if (fx__wait_briefly(is_drained, lock, deadline))
        return 0;
    int error = fx__wait(&(fx_wait){.ready = is_drained,
                                    .arg = lock,
                                    .queue = &lock->draining,
                                    .deadline = deadline,
                                    .interruptible = true,
                                    .reason = FX_FOR_READERS,
                                    .object = lock});
    if (error)
        admit_readers(lock);
    return error;
}

int fx_rwlock_write_lock(fx_rwlock *lock, int64_t timeout) {
    if (!lock)
        return no_lock();
    int64_t deadline = fx__deadline(timeout);
    int error = fx_mutex_lock(&lock->writers, timeout);
    if (error)
        return error;
    error = exclude_readers(lock, deadline);
    if (error)
        fx_mutex_unlock(&lock->writers);
    return error;
}

int fx_rwlock_write_unlock(fx_rwlock *lock) {
    if (!lock)
        return no_lock();
    if (!fx__mutex_is_mine(&lock->writers))
        return -EPERM;
    admit_readers(lock);
    return fx_mutex_unlock(&lock->writers);
}
