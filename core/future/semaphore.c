/* A release hands its permit straight to the oldest waiter. Were it left for the waiter to take, a
 * fiber that released and acquired in a loop would always get there first.
 *
 * Model: passes with acquire and release, since one word and the queue's lock decide everything. */
#include "core/future/semaphore.h"

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/waiter.h"

#include <limits.h>
#include <stdlib.h>

#define WAITER (UINT64_C(1) << 32)

static int permits_in(uint64_t word) {
    return (int)(word % WAITER);
}

static int no_semaphore(void) {
    return fx__fail(-EINVAL, "the semaphore is NULL");
}

int fx_semaphore_create(fx_semaphore **semaphore, int permits) {
    if (!semaphore)
        return fx__fail(-EINVAL, "there is nowhere to put the semaphore");
    if (permits < 0)
        return fx__fail(-EINVAL, "permits (%d) is negative", permits);
    fx_semaphore *made = calloc(1, sizeof *made);
    if (!made)
        return -ENOMEM;
    atomic_init(&made->word, (uint64_t)permits);
    *semaphore = made;
    return 0;
}

void fx_semaphore_destroy(fx_semaphore *semaphore) {
    if (!semaphore)
        return;
    fx__lock(&semaphore->queue.lock); /* a release may not have let go yet */
    free(semaphore);
}

static bool take(void *arg) {
    fx_semaphore *semaphore = arg;
    uint64_t word = atomic_load(&semaphore->word);
    while (permits_in(word) > 0)
        if (atomic_compare_exchange_weak(&semaphore->word, &word, word - 1))
            return true;
    return false;
}

typedef struct {
    fx_wait_node node;
    atomic_bool granted;
} request;

static bool is_granted(void *arg) {
    return atomic_load(&((request *)arg)->granted);
}

static int wait_in_line(fx_semaphore *semaphore, int64_t deadline) {
    request mine = {{.parker = &fx__waiter()->parker}, false};
    atomic_fetch_add(&semaphore->word, WAITER);
    fx__wait_queue_add(&semaphore->queue, &mine.node);
    /* A release that did not find us in the queue left its permit in the word. */
    bool taken = take(semaphore);
    fx_wait wait = {.ready = is_granted, .arg = &mine, .deadline = deadline, .interruptible = true};
    int error = taken ? 0 : fx__wait(&wait);
    bool granted = !fx__wait_queue_remove(&semaphore->queue, &mine.node);
    atomic_fetch_sub(&semaphore->word, WAITER);
    if (taken && granted)
        fx_semaphore_release(semaphore);
    return granted ? 0 : error;
}

int fx_semaphore_acquire(fx_semaphore *semaphore, int64_t timeout) {
    if (!semaphore)
        return no_semaphore();
    if (take(semaphore))
        return 0;
    if (fx_interrupted())
        return -EINTR;
    if (timeout <= 0)
        return -ETIMEDOUT;
    int64_t deadline = fx__deadline(timeout);
    if (!fx__has_waiters(&semaphore->queue) && fx__wait_briefly(take, semaphore, deadline))
        return 0;
    return wait_in_line(semaphore, deadline);
}

/* Adds a permit unless the word is at least `limit`, which gives -EAGAIN. */
static int add_permit(fx_semaphore *semaphore, uint64_t limit) {
    uint64_t word = atomic_load(&semaphore->word);
    while (word < limit) {
        if (permits_in(word) == INT_MAX)
            return -EOVERFLOW;
        if (atomic_compare_exchange_weak(&semaphore->word, &word, word + 1))
            return 0;
    }
    return -EAGAIN;
}

int fx_semaphore_release(fx_semaphore *semaphore) {
    if (!semaphore)
        return no_semaphore();
    int result = add_permit(semaphore, WAITER);
    if (result != -EAGAIN)
        return result;
    fx__lock(&semaphore->queue.lock);
    request *oldest = (request *)atomic_load(&semaphore->queue.oldest);
    if (oldest)
        atomic_store(&oldest->granted, true);
    result = oldest ? 0 : add_permit(semaphore, UINT64_MAX);
    fx__wake_and_unlock(&semaphore->queue, 1);
    return result;
}

int fx_semaphore_available(fx_semaphore *semaphore) {
    return semaphore ? permits_in(atomic_load(&semaphore->word)) : no_semaphore();
}
