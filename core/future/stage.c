#include "core/future/stage.h"

#include <stdlib.h>

static void free_stage(fx_future *future) {
    fx_future_release(((fx_stage *)future)->keeper);
    fx__owner_release(future->owner);
    free(future);
}

static void cancelled(fx_future *future, bool had_entry) {
    (void)had_entry;
    ((fx_stage *)future)->detach((fx_stage *)future);
}

static const fx_future_kind stage_kind = {.free = free_stage, .cancelled = cancelled};

void fx__stage_init(fx_stage *stage, const fx_task *task, fx_future_owner *owner, uint64_t handles,
                    void (*detach)(fx_stage *)) {
    /* Nearly every stage is waited for or listened to. */
    fx__future_init(&stage->future, &stage_kind, task, owner, FX_WATCHED | handles * FX_HOLD);
    stage->keeper = NULL;
    stage->detach = detach;
    atomic_init(&stage->cutting.word, FX_UNLOCKED);
}

/* Either a cutter finds no source, or we find the stage spent and keep the source until it is done.
 */
void fx__link_heard(fx_link *link, fx_stage *stage) {
    atomic_store(&link->source, NULL);
    if (fx__future_is_spent(&stage->future)) {
        fx__lock(&stage->cutting);
        fx__unlock(&stage->cutting);
    }
}

static bool unlisten(fx_future *source, fx_listener *listener) {
    fx__lock(&source->signal.queue.lock);
    fx_listener **place = &source->listeners;
    while (*place && *place != listener)
        place = &(*place)->next;
    bool found = *place != NULL;
    if (found)
        *place = listener->next;
    fx__unlock(&source->signal.queue.lock);
    return found;
}

bool fx__link_cut(fx_link *link, fx_stage *stage) {
    fx__lock(&stage->cutting);
    fx_future *source = atomic_load(&link->source);
    bool cut = source && unlisten(source, &link->listener);
    if (cut)
        atomic_store(&link->source, NULL);
    fx__unlock(&stage->cutting);
    return cut;
}

fx_future_owner *fx__stage_owner(fx_future *source) {
    if (!source->owner_serial)
        return NULL;
    if (source->kind == &stage_kind) { /* which has a reference */
        fx__owner_retain(source->owner);
        return source->owner;
    }
    fx_future_owner *owner = fx__future_live_owner(source);
    return owner ? owner : fx__owner_find(source->owner_serial);
}

/* A keeper has no keeper, so releasing the end of a long chain does not recurse along it. */
void fx__stage_keep(fx_stage *stage, fx_future *source) {
    if (source->kind == &stage_kind && ((fx_stage *)source)->keeper)
        stage->keeper = fx_future_retain(((fx_stage *)source)->keeper);
    else if (source->task.cleanup)
        stage->keeper = fx_future_retain(source);
}

bool fx__stage_pass_on(fx_stage *stage, fx_future *source) {
    fx_future *future = &stage->future;
    if (!fx__future_claim(future, 0))
        return false;
    if (fx__succeeded(source)) {
        future->result = source->result;
        fx__stage_keep(stage, source);
        fx__future_end(future, FX_SUCCEEDED_BIT, 0);
        return true;
    }
    /* Someone asked for a cancellation, so it needs no report however far it travels. */
    uint64_t word = fx__future_word(source);
    if ((word & FX_CANCELLED_BIT) || (source->kind == &stage_kind && source->error == -ECANCELED))
        atomic_fetch_or(&future->signal.word, FX_READ);
    fx__future_end(future, FX_FAILED_BIT, fx__cause(source));
    return true;
}
