#include "core/task/stage.h"

/* Either a cutter or a helper finds no source, or we find the stage spent or watched, and keep the
 * source until they are done. */
void fx__link_heard(fx_link *link, fx_stage *stage) {
    atomic_store(&link->source, NULL);
    if (fx__future_word(&stage->future) & (FX_DONE | FX_CLAIMED | FX_WATCHED)) {
        fx__lock(&stage->cutting);
        fx__unlock(&stage->cutting);
    }
}

/* A listener that has claimed the stage keeps the source until the stage has ended, which the watch
 * prevents. */
fx_future *fx__link_source(fx_link *link, fx_stage *stage) {
    bool is_pending = !(fx__future_watch(&stage->future) & FX_DONE);
    fx__lock(&stage->cutting);
    fx_future *source = is_pending ? atomic_load(&link->source) : NULL;
    fx_future *handle = source ? fx__future_retain_if_pending(source) : NULL;
    fx__unlock(&stage->cutting);
    fx__unlock(&stage->future.signal.queue.lock);
    return handle;
}

bool fx__link_cut(fx_link *link, fx_stage *stage) {
    fx__lock(&stage->cutting);
    fx_future *source = atomic_load(&link->source);
    bool cut = source && fx__future_unlisten(source, &link->listener);
    if (cut)
        atomic_store(&link->source, NULL);
    fx__unlock(&stage->cutting);
    return cut;
}

/* A keeper has no keeper, so releasing the end of a long chain does not recurse along it. */
void fx__stage_keep(fx_stage *stage, fx_future *source) {
    if (source->kind->is_stage && ((fx_stage *)source)->keeper)
        stage->keeper = fx_future_retain(((fx_stage *)source)->keeper);
    else if (source->task.cleanup)
        stage->keeper = fx_future_retain(source);
}

void fx__stage_pass_on(fx_stage *stage, fx_future *source) {
    fx_future *future = &stage->future;
    if (fx__succeeded(source)) {
        future->result = source->result;
        fx__stage_keep(stage, source);
        fx__future_end(future, FX_SUCCEEDED_BIT, 0);
        return;
    }
    /* Someone asked for a cancellation, so it needs no report however far it travels. */
    uint64_t word = fx__future_word(source);
    if ((word & FX_CANCELLED_BIT) || (source->kind->is_stage && source->error == -ECANCELED))
        atomic_fetch_or(&future->signal.word, FX_READ);
    fx__future_end(future, FX_FAILED_BIT, fx__cause(source));
}
