#include "core/sched/idle.h"

#include <errno.h>
#include <sys/param.h>

int fx__idle_init(fx_idle *idle, unsigned capacity, fx_idle_ops ops, void *pool) {
    idle->ops = ops;
    idle->pool = pool;
    idle->asleep = fx__set_new(capacity);
    return idle->asleep ? 0 : -ENOMEM;
}

void fx__idle_destroy(fx_idle *idle) {
    free(idle->asleep);
}

static fx_parker *parker_of(fx_idle *idle, unsigned index) {
    return idle->ops.parker_of(idle->pool, index);
}

/* Makes a sleeper a searcher. Of the sleeper itself and any wakers, one succeeds. */
static bool rouse(fx_idle *idle, unsigned index) {
    if (!fx__set_has(idle->asleep, index) || !fx__set_remove(idle->asleep, index))
        return false;
    atomic_fetch_add(&idle->counts, FX_SEARCHER - FX_SLEEPER);
    return true;
}

bool fx__idle_wake_one(fx_idle *idle, unsigned end) {
    unsigned workers = atomic_load(&idle->workers);
    end = MIN(end, workers);
    for (unsigned index = 0; (index = fx__set_next(idle->asleep, index, end)) < end; index++) {
        if (!rouse(idle, index))
            continue;
        atomic_fetch_add(&idle->wakes, 1);
        fx__unpark(parker_of(idle, index));
        return true;
    }
    return false;
}

void fx__idle_wake_all(fx_idle *idle) {
    for (unsigned index = 0, end = atomic_load(&idle->workers); index < end; index++)
        fx__unpark(parker_of(idle, index));
}

void fx__idle_insist(fx_idle *idle) {
    if (fx__idle_wake_one(idle, FX_ANY_WORKER))
        return;
    /* Every sleeper has been chosen already, so finish whichever wakes are half done. */
    for (unsigned index = 0, end = atomic_load(&idle->workers); index < end; index++) {
        fx_parker *parker = parker_of(idle, index);
        if (atomic_load(&parker->state) != FX_AWAKE) {
            fx_resume again = {parker, parker->ops};
            fx__notify(parker);
            fx__resume(again);
        }
    }
}

bool fx__idle_sleep(fx_idle *idle, unsigned index, int64_t deadline) {
    atomic_fetch_add(&idle->counts, FX_SLEEPER - FX_SEARCHER);
    fx__set_add(idle->asleep, index);
    /* Pairs with fx__idle_notify(): either the producer sees our bit, or we see its work. */
    unsigned wanted = idle->ops.wanted(idle->pool);
    bool parks = index >= wanted;
    if (parks && wanted > 0 && fx__idle_needs_wake(idle))
        fx__idle_wake_one(idle, wanted);
    if (parks)
        fx__park(parker_of(idle, index), deadline);
    rouse(idle, index);
    return parks;
}
