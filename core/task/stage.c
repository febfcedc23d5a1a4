#include "core/task/stage.h"

/* Either a cutter finds no source, or we find the stage spent and keep the source until it is done.
 */
void fx__link_heard(fx_link *link, fx_stage *stage) {
    atomic_store(&link->source, NULL);
    if (fx__future_is_spent(&stage->future)) {
        fx__lock(&stage->cutting);
        fx__unlock(&stage->cutting);
    }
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
