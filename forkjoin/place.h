/* Where a thread or fiber stands in fork-join work. Places nest on its stack, and its waiter points
 * to the innermost. */
#ifndef FX_FORKJOIN_PLACE_H
#define FX_FORKJOIN_PLACE_H

#include "core/base/unwind.h"
#include "core/base/waiter.h"
#include "forkjoin/pool.h"

#include <fastexec/group.h>

typedef struct fx_place {
    struct fx_place *outer;
    fx_forkjoin *pool;
    fx_seat *seat;   /* NULL until something needs one, or if none can be had */
    fx_group *group; /* the innermost */
    /* In a group's child and in a two-way join, the seat's `cursor` is exact. Anywhere else the
     * cursor may be in some function's variable, and then only that function can add frames. */
    fx_frame_fn child_run; /* in a child, the `run` of the frames that it adds; else NULL */
    struct fx_backlog_block *overflow; /* the child's latest forks, once its frames are full */
    unsigned open_groups; /* those that the child has started on this seat, and not yet joined */
    bool is_join;
    unsigned index; /* fx_forkjoin_index() */
} fx_place;

/* NULL outside fork-join work. */
static inline fx_place *fx__innermost_place(void) {
    return fx__likely(fx__current) ? fx__current->forkjoin : NULL;
}

/* The pool that serves a call made now which names `pool`, or NULL. */
static inline fx_forkjoin *fx__forkjoin_for(fx_forkjoin *pool) {
    const fx_place *place = fx__innermost_place();
    if (!pool)
        return place ? place->pool : fx__shared_pool();
    /* A team stands in for the pools that it borrows from. */
    for (fx_forkjoin *own = place ? place->pool : NULL; own; own = own->lender)
        if (own == pool)
            return place->pool;
    return pool;
}

/* Makes `place` the innermost, in exactly this pool. */
FX_HOT void fx__place_enter_at(fx_place *place, fx_forkjoin *pool) {
    FX_NO_UNWIND();
    fx_waiter *self = fx__waiter();
    fx_place *outer = self->forkjoin;
    *place = (fx_place){.outer = outer, .pool = pool};
    if (outer)
        place->group = outer->group;
    if (outer && outer->pool == pool) {
        place->seat = outer->seat;
        place->index = outer->index;
    }
    self->forkjoin = place;
}

/* The same, for a call that names `pool`. */
FX_HOT void fx__place_enter(fx_place *place, fx_forkjoin *pool) {
    fx__place_enter_at(place, fx__forkjoin_for(pool));
}

static inline void fx__place_leave(const fx_place *place) {
    fx__current->forkjoin = place->outer;
}

/* Calls run(cursor, data) at the innermost place, leasing a seat for it if there is none. */
void fx__place_run(fx_place *place, fx_frame_fn run, void *data);

/* Whether `group`, which may be NULL, or one around it has stopped. */
static inline bool fx__group_stopped(const fx_group *group) {
    /* Relaxed: both pair with the writes in stop(), and only make us give up sooner. */
    if (fx__likely(!group || !__atomic_load_n(&group->outermost->has_stops, __ATOMIC_RELAXED)))
        return false;
    for (; group; group = group->outer)
        if (__atomic_load_n(&group->error, __ATOMIC_RELAXED))
            return true;
    return false;
}

#endif
