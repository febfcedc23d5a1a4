/* Taking one frame from another seat, and telling when there is none to take. */
#ifndef FX_FORKJOIN_STEAL_H
#define FX_FORKJOIN_STEAL_H

#include "forkjoin/pool.h"

/* One spell of looking for work. The first two fields are set, and the rest start zeroed. */
typedef struct {
    fx_seat *seat;      /* the thief's */
    fx_frame *ancestor; /* only its descendants will do; NULL if anything will */

    int64_t began, next_ask;
    bool may_ask;
    bool has_asked, saw_unanswered; /* in this sweep */

    fx_frame *frame; /* what it took */
    fx_frame_fn run;
} fx_thief;

/* Whether `frame` is `ancestor` or descends from it. True if `ancestor` is NULL. */
bool fx__descends(const fx_frame *frame, const fx_frame *ancestor);

/* Looks once at each other seat whose owner is awake, nearest first. While that fails it takes
 * stronger measures as time passes: asking for private frames, then rescuing them. */
bool fx__steal(fx_thief *thief);

typedef enum {
    FX_NO_PROSPECT,  /* and whoever changes that will notify */
    FX_MAYBE_HIDDEN, /* fx__rescue() would tell */
    FX_STEALABLE
} fx_prospect;

/* What there is for a thief of `ancestor`'s descendants, by seq_cst reads. */
fx_prospect fx__prospect(fx_forkjoin *pool, const fx_frame *ancestor);

/* Arms every gate that may hide frames, for the price of one membarrier. */
void fx__rescue(fx_forkjoin *pool);

#endif
