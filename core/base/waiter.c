#include "core/base/waiter.h"

#include "core/base/budget.h"
#include "core/base/clock.h"
#include "core/base/everyone.h"
#include "core/base/sanitizers.h"

#include <errno.h>

enum {
    KEEP_WAITING = 1
};

FX_SHARED_THREAD_LOCAL fx_waiter *fx__current;
FX_SHARED_THREAD_LOCAL fx_waiter fx__own_waiter;
_Atomic(fx_waiter *) fx__detained;

fx_waiter *fx__adopt_thread(void) {
    fx__current = &fx__own_waiter;
    fx__list_thread(&fx__own_waiter);
    return &fx__own_waiter;
}

void fx__raise(fx_signal *signal) {
    atomic_fetch_or(&signal->word, FX_INTERRUPT);
    fx__wake_all(&signal->queue);
}

bool fx_interrupted(void) {
    fx_waiter *self = fx__current;
    return self &&
           (fx__raised(self->record.identity.cancel) || fx__raised(self->record.identity.stop));
}

static int outcome(const fx_wait *wait) {
    if (wait->ready && wait->ready(wait->arg))
        return 0;
    if (wait->interruptible && fx_interrupted())
        return -EINTR;
    return fx__expired(wait->deadline) ? -ETIMEDOUT : KEEP_WAITING;
}

/* In place, so that a backtrace starts at the caller of fx__wait(). */
FX_HOT void park(fx_waiter *self, const fx_wait *wait, fx_parker *parker) {
    fx_parked parked;
    parked.wait = wait;
    parked.was_seen = false;
    fx__mark_call_site(&parked.site);
    /* Release: hands `parked`, the record and the stack to the load in a dump's detain(). */
    atomic_store_explicit(&self->parked, &parked, memory_order_release);
    fx__park(parker, wait->deadline);
    if (self->parker.ops)
        /* Relaxed: for a fiber, detain() pairs with the exchange that ended the park instead. */
        atomic_store_explicit(&self->parked, (fx_parked *)NULL, memory_order_relaxed);
    else
        atomic_store(&self->parked, (fx_parked *)NULL);
    while (fx__unlikely(atomic_load(&fx__detained) == self))
        fx__nap();
}

FX_HOT int park_alone(fx_waiter *self, const fx_wait *wait, fx_parker *parker) {
    /* An interrupt may have come before we joined its queue. */
    if (!(wait->interruptible && fx_interrupted()))
        park(self, wait, parker);
    return outcome(wait);
}

FX_HOT int park_in_queue(fx_waiter *self, const fx_wait *wait, fx_parker *parker) {
    fx_wait_node node = {.parker = parker};
    fx__wait_queue_add(wait->queue, &node);
    int result = outcome(wait);
    if (result == KEEP_WAITING)
        park(self, wait, parker);
    bool chosen = !fx__wait_queue_remove(wait->queue, &node);
    if (result == KEEP_WAITING)
        return outcome(wait);
    /* We decided before that wake, so what it announces may still be there for someone else. */
    if (chosen && fx__has_waiters(wait->queue))
        fx__wake_one(wait->queue);
    return result;
}

int fx__wait(const fx_wait *wait) {
    int result = outcome(wait);
    if (result != KEEP_WAITING) {
        fx__spend_budget(wait->deadline); /* which is 0 for a try, as its timeout is */
        return result;
    }

    fx_waiter *self = fx__waiter();
    fx_parker *parker = wait->parker ? wait->parker : &self->parker;
    /* A fiber's carrier hears the stop for it, and then wakes it. */
    const fx_identity *task = &self->record.identity;
    bool is_carriers = self->parker.ops && !self->shift && task->stop == self->stop;
    fx_signal *signals[] = {task->cancel, is_carriers ? NULL : task->stop};
    fx_wait_node nodes[] = {{.parker = parker}, {.parker = parker}};
    size_t count = wait->interruptible ? 2 : 0;

    for (size_t i = 0; i < count; i++)
        if (signals[i])
            fx__wait_queue_add(&signals[i]->queue, &nodes[i]);
    while (result == KEEP_WAITING)
        result = wait->queue ? park_in_queue(self, wait, parker) : park_alone(self, wait, parker);
    for (size_t i = 0; i < count; i++)
        if (signals[i])
            fx__wait_queue_remove(&signals[i]->queue, &nodes[i]);
    return result;
}

bool fx__wait_briefly(bool (*ready)(void *), void *arg, int64_t deadline) {
    fx_waiter *self = fx__waiter();
    return !self->parker.ops && fx__spin_until(&self->spin, FX_WAKE_DELAY, ready, arg, deadline);
}

bool fx__give_way(bool (*ready)(void *), void *arg, int64_t deadline) {
    fx_waiter *self = fx__waiter();
    if (self->parker.ops)
        return self->parker.ops->give_way(&self->parker) && ready(arg);
    return fx__yield_until(&self->spin, ready, arg, deadline);
}

int fx_sleep(int64_t duration) {
    int result = fx__wait(&(fx_wait){
        .deadline = fx__deadline(duration), .interruptible = true, .reason = FX_FOR_TIME});
    return result == -ETIMEDOUT ? 0 : result;
}
