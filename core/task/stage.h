/* A future whose outcome comes from other futures. */
#ifndef FX_TASK_STAGE_H
#define FX_TASK_STAGE_H

#include "core/task/future.h"

#include <errno.h>

/* Its kind has `is_stage`, frees `keeper`, and cuts its links when it is cancelled unclaimed. */
typedef struct {
    fx_future future;
    fx_future *keeper; /* a handle to the future that owns the result; may be NULL */
    fx_lock cutting;
} fx_stage;

/* As fx__future_init(). */
static inline void fx__stage_init(fx_stage *stage, const fx_future_kind *kind, const fx_task *task,
                                  fx_future_owner *owner, uint64_t word) {
    fx__future_init(&stage->future, kind, task, owner, word);
    stage->keeper = NULL;
    atomic_init(&stage->cutting.word, FX_UNLOCKED);
}

/* A stage's listener on a source. It is cut once the stage has no use for it, or stages would pile
 * up on a source that stays pending. It has no handle: a source lasts until it has been heard. */
typedef struct {
    fx_listener listener;
    _Atomic(fx_future *) source; /* NULL once heard or cut */
} fx_link;

/* A listener calls this before it returns, unless it has claimed the stage and will cut nothing. */
void fx__link_heard(fx_link *link, fx_stage *stage);

/* For kind->source. A stage that has been claimed must have heard the link, or be about to end. */
fx_future *fx__link_source(fx_link *link, fx_stage *stage);

/* For a stage that is claimed or has ended. If true, the listener will never be called. */
bool fx__link_cut(fx_link *link, fx_stage *stage);

/* By the claimer: the stage's result is that of `source`, and must last as long. */
void fx__stage_keep(fx_stage *stage, fx_future *source);

/* By the claimer: ends the stage as `source` has ended. */
void fx__stage_pass_on(fx_stage *stage, fx_future *source);

/* Reads the error of a future that has not succeeded: its task's, or -ECANCELED. */
static inline int fx__cause(fx_future *future) {
    int error = fx_future_error(future);
    return error ? error : -ECANCELED;
}

static inline bool fx__succeeded(fx_future *future) {
    return fx__future_word(future) & FX_SUCCEEDED_BIT;
}

#endif
