/* A waiter marks the count before it queues, so opening a latch that nobody waits for takes no
 * lock. */
#include "core/sync/latch.h"

#include "core/base/budget.h"
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/waiter.h"

#include <inttypes.h>
#include <stdlib.h>

#define WATCHED (UINT64_C(1) << 63)

static int64_t count_of(fx_latch *latch) {
    return (int64_t)(atomic_load(&latch->count) & ~WATCHED);
}

static int no_latch(void) {
    return fx__fail(-EINVAL, "the latch is NULL");
}

int fx_latch_create(fx_latch **latch, int64_t count) {
    if (!latch)
        return fx__fail(-EINVAL, "there is nowhere to put the latch");
    if (count < 0)
        return fx__fail(-EINVAL, "count (%" PRId64 ") is negative", count);
    fx_latch *made = malloc(sizeof *made);
    if (!made)
        return -ENOMEM;
    *made = (fx_latch){.count = (uint64_t)count};
    *latch = made;
    return 0;
}

/* The count-down that opened it may not have let go yet. */
static void close_for_good(fx_latch *latch) {
    fx__lock(&latch->queue.lock);
}

void fx_latch_destroy(fx_latch *latch) {
    if (latch)
        close_for_good(latch);
    free(latch);
}

int fx_latch_count_down(fx_latch *latch) {
    if (!latch)
        return no_latch();
    uint64_t count = atomic_load(&latch->count);
    while ((count & ~WATCHED) > 0 && count != (WATCHED | 1))
        if (atomic_compare_exchange_weak(&latch->count, &count, count - 1))
            return 0;
    if (count == (WATCHED | 1)) {
        fx__lock(&latch->queue.lock);
        atomic_exchange(&latch->count, 0); /* a store would not pass on the earlier count-downs */
        fx__wake_and_unlock(&latch->queue, SIZE_MAX);
    }
    return 0;
}

static bool is_open(void *latch) {
    return count_of(latch) == 0;
}

static int await_open(fx_latch *latch, int64_t timeout, bool interruptible) {
    if (is_open(latch))
        return 0;
    int64_t deadline = fx__deadline(timeout);
    if (deadline > 0 &&
        (fx__wait_briefly(is_open, latch, deadline) || fx__give_way(is_open, latch, deadline)))
        return 0;
    if (deadline > 0 && !(atomic_load(&latch->count) & WATCHED))
        atomic_fetch_or(&latch->count, WATCHED);
    return fx__wait(&(fx_wait){.ready = is_open,
                               .arg = latch,
                               .queue = &latch->queue,
                               .deadline = deadline,
                               .interruptible = interruptible,
                               .reason = FX_FOR_LATCH,
                               .object = latch});
}

int fx_latch_wait(fx_latch *latch, int64_t timeout) {
    fx__spend_budget(timeout);
    return latch ? await_open(latch, timeout, true) : no_latch();
}

void fx__latch_outwait(fx_latch *latch) {
    await_open(latch, FX_FOREVER, false);
    close_for_good(latch);
}

int64_t fx_latch_count(fx_latch *latch) {
    return latch ? count_of(latch) : no_latch();
}
