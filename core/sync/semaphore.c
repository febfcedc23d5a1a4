/* A release hands its permit straight to the oldest waiter. Were it left for the waiter to take, a
 * fiber that released and acquired in a loop would always get there first. */
#include "core/base/budget.h"
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/sync/contention.h"

#include <fastexec/semaphore.h>

#include <limits.h>
#include <stdlib.h>

struct fx_semaphore {
    _Atomic(uint32_t) word; /* the free permits, or QUEUED */
    fx_wait_queue queue;    /* to be chosen by a release is to be given the permit */
};

/* No permit is free, and there may be waiters. Set and cleared under the queue's lock. */
#define QUEUED (UINT32_C(1) << 31)

/* In nanoseconds. */
enum {
    STAND_BACK = 500,      /* long enough for a carrier to switch fibers and lock again */
    MOST_STAND_BACK = 2000 /* in all, which is still less than a sleep costs */
};

static int permits_in(uint32_t word) {
    return (int)(word & ~QUEUED);
}

static int no_semaphore(void) {
    return fx__fail(-EINVAL, "the semaphore is NULL");
}

int fx_semaphore_create(fx_semaphore **semaphore, int permits) {
    if (!semaphore)
        return fx__fail(-EINVAL, "there is nowhere to put the semaphore");
    if (permits < 0)
        return fx__fail(-EINVAL, "permits (%d) is negative", permits);
    fx_semaphore *made = malloc(sizeof *made);
    if (!made)
        return -ENOMEM;
    *made = (fx_semaphore){.word = (uint32_t)permits};
    *semaphore = made;
    return 0;
}

void fx_semaphore_destroy(fx_semaphore *semaphore) {
    if (!semaphore)
        return;
    fx__lock(&semaphore->queue.lock); /* a release may not have let go yet */
    free(semaphore);
}

/* Whoever has the lock is likely to want it again, for its carrier's next fiber. Leaving it alone
 * for a while keeps those fibers together in the queue, so that fewer hand-overs change CPU. */
static void lock(fx_semaphore *semaphore) {
    for (int waited = 0; waited < MOST_STAND_BACK; waited += STAND_BACK) {
        if (fx__try_lock(&semaphore->queue.lock))
            return;
        fx__pause_for(STAND_BACK);
    }
    fx__lock(&semaphore->queue.lock);
}

static bool take(void *arg) {
    fx_semaphore *semaphore = arg;
    uint32_t word = atomic_load(&semaphore->word);
    while (permits_in(word) > 0)
        if (atomic_compare_exchange_weak(&semaphore->word, &word, word - 1))
            return true;
    return false;
}

/* Under the lock. Makes sure that the next release takes it too, unless a permit has come. */
static bool take_or_mark(fx_semaphore *semaphore) {
    for (uint32_t word = atomic_load(&semaphore->word); word != QUEUED;) {
        uint32_t next = word ? word - 1 : QUEUED;
        if (atomic_compare_exchange_weak(&semaphore->word, &word, next))
            return word != 0;
    }
    return false;
}

static int wait_in_line(fx_semaphore *semaphore, int64_t deadline) {
    fx_wait_node mine = {.parker = &fx__waiter()->parker};
    lock(semaphore);
    bool taken = take_or_mark(semaphore);
    if (!taken)
        fx__wait_queue_link(&semaphore->queue, &mine);
    fx__unlock(&semaphore->queue.lock);
    return taken ? 0
                 : fx__await_turn(&semaphore->queue, &mine, deadline, FX_FOR_SEMAPHORE, semaphore);
}

/* Not inlined, here and below, so that the usual path saves no registers. */
__attribute__((noinline)) static int await_permit(fx_semaphore *semaphore, int64_t timeout) {
    if (fx_interrupted())
        return -EINTR;
    if (timeout <= 0)
        return -ETIMEDOUT;
    int64_t deadline = fx__deadline(timeout);
    if (!fx__has_waiters(&semaphore->queue) && fx__wait_briefly(take, semaphore, deadline))
        return 0;
    return wait_in_line(semaphore, deadline);
}

int fx_semaphore_acquire(fx_semaphore *semaphore, int64_t timeout) {
    if (!semaphore)
        return no_semaphore();
    fx__spend_budget(timeout);
    return take(semaphore) ? 0 : await_permit(semaphore, timeout);
}

/* Gives a permit to the oldest waiter, or frees it if all have left. False if the mark has gone. */
static bool hand_over(fx_semaphore *semaphore) {
    lock(semaphore);
    bool marked = atomic_load(&semaphore->word) == QUEUED;
    if (marked && !fx__has_waiters(&semaphore->queue))
        atomic_exchange(&semaphore->word, 1); /* a store would not pass on earlier releases */
    fx__wake_and_unlock(&semaphore->queue, marked);
    return marked;
}

static bool give(fx_semaphore *semaphore, uint32_t word) {
    return word < INT_MAX && atomic_compare_exchange_weak(&semaphore->word, &word, word + 1);
}

__attribute__((noinline)) static int give_or_hand_over(fx_semaphore *semaphore) {
    for (;;) {
        uint32_t word = atomic_load(&semaphore->word);
        if (word == INT_MAX)
            return -EOVERFLOW;
        if (word == QUEUED ? hand_over(semaphore) : give(semaphore, word))
            return 0;
    }
}

int fx_semaphore_release(fx_semaphore *semaphore) {
    if (!semaphore)
        return no_semaphore();
    return give(semaphore, atomic_load(&semaphore->word)) ? 0 : give_or_hand_over(semaphore);
}

int fx_semaphore_available(fx_semaphore *semaphore) {
    return semaphore ? permits_in(atomic_load(&semaphore->word)) : no_semaphore();
}
