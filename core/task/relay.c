#include "core/task/relay.h"

#include "core/base/container.h"

enum {
    MOST_NESTED = 4, /* passes on one stack; a deeper tree is left to the loop of the innermost */
    LEAST_SWEEP = 8
};

static void release(fx_relay *relay, unsigned references) {
    if (atomic_fetch_sub(&relay->references, references) == references)
        relay->ops->release(relay);
}

/* ---- The side of whoever raises the signal */

/* The queue may be locked, so the call is put off. A future that is cancelled without an interrupt
 * wakes its queue too, and then there is only the tap's reference to drop. */
static void hear(fx_parker *parker) {
    fx_tap *tap = FX_CONTAINER_OF(parker, fx_tap, parker);
    fx_waiter *self = fx__waiter();
    tap->is_raised = fx__raised(tap->signal);
    tap->next_due = self->due_taps;
    self->due_taps = tap;
}

void fx__relays_pass_on(void) {
    fx_waiter *self = fx__current;
    if (!self || self->relaying >= MOST_NESTED)
        return;
    self->relaying++;
    for (fx_tap *tap; (tap = self->due_taps);) {
        self->due_taps = tap->next_due;
        if (tap->is_raised)
            tap->relay->ops->interrupt(tap->relay);
        release(tap->relay, 1);
    }
    self->relaying--;
}

/* ---- The task's side */

static void detach(fx_relay *relay) {
    unsigned references = 1;
    for (fx_tap *tap = relay->taps; tap < relay->taps + 2; tap++)
        if (tap->signal && fx__wait_queue_remove(&tap->signal->queue, &tap->node))
            references++;
    release(relay, references);
}

/* Drops the relays that were closed out of order or by other tasks, and counts the rest. */
static size_t sweep(fx_record *record) {
    size_t open = 0;
    for (fx_relay **link = &record->relays, *relay; (relay = *link);) {
        if (atomic_load(&relay->closed)) {
            *link = relay->older;
            detach(relay);
        } else {
            link = &relay->older;
            open++;
        }
    }
    return open;
}

static void enlist(fx_record *record, fx_relay *relay) {
    size_t left = record->relays ? record->relays->until_sweep : LEAST_SWEEP;
    relay->until_sweep = left ? left - 1 : sweep(record) + LEAST_SWEEP;
    relay->older = record->relays;
    record->relays = relay;
}

void fx__relay_open(fx_relay *relay, const fx_relay_ops *ops, const struct fx_future_owner *pool) {
    static const fx_parker_ops tap_ops = {.resume = hear};
    fx_record *record = &fx__waiter()->record;
    const fx_identity *task = &record->identity;
    fx_signal *signals[] = {task->cancel, task->pool == pool ? NULL : task->stop};
    if (!signals[0] && !signals[1]) {
        ops->release(relay);
        return;
    }
    relay->ops = ops;
    atomic_init(&relay->references, 1U + (signals[0] != NULL) + (signals[1] != NULL));
    atomic_init(&relay->closed, false);
    enlist(record, relay);
    for (int i = 0; i < 2; i++) {
        fx_tap *tap = &relay->taps[i];
        *tap = (fx_tap){.parker = {FX_PARKED, &tap_ops},
                        .node.parker = &tap->parker,
                        .signal = signals[i],
                        .relay = relay};
        if (tap->signal)
            fx__wait_queue_add(&tap->signal->queue, &tap->node);
    }
    /* Either whoever raises a signal finds its tap, or we find it raised. */
    if (fx_interrupted())
        ops->interrupt(relay);
}

void fx__relay_close(fx_relay *relay) {
    fx_record *record = &fx__waiter()->record;
    atomic_store(&relay->closed, true);
    while ((relay = record->relays) && atomic_load(&relay->closed)) {
        record->relays = relay->older;
        detach(relay);
    }
}

void fx__relays_end(fx_record *record) {
    for (fx_relay *relay; (relay = record->relays);) {
        record->relays = relay->older;
        detach(relay);
    }
}
