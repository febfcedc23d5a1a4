/* Entering a pool, and the two-way join. */
#include "forkjoin/place.h"

#include "core/base/error.h"
#include "core/base/fp_mode.h"
#include "forkjoin/share.h"

#include <fastexec/typed_task.h>

/* Whether the seat's frames already inherit what a fork made now should. */
static inline bool heritage_holds(const fx_place *place) {
    fx_heritage current = fx__seat_heritage(place->seat);
    return current.group == place->group && current.fp_mode == fx__fp_mode();
}

static void run_nested(const fx_place *place, fx_frame_fn run, void *data) {
    fx_seat *seat = place->seat;
    fx_frame *cursor = fx__seat_cursor(seat);
    if (fx__likely(heritage_holds(place))) {
        run(cursor, data);
        return;
    }
    fx_heritage outer = fx__seat_heritage(seat);
    fx__share_all(seat, cursor);
    fx__seat_set_heritage(seat, (fx_heritage){outer.parent, place->group, fx__fp_mode()});
    run(cursor, data);
    fx__seat_set_heritage(seat, outer);
}

static __attribute__((noinline)) void run_serially(fx_frame_fn run, void *data) {
    fx_frame spares[FX_SPARE_FRAMES];
    fx__spare_frames_init(spares);
    run(spares, data);
}

void fx__place_run(fx_place *place, fx_frame_fn run, void *data) {
    if (place->seat) {
        run_nested(place, run, data);
        return;
    }
    fx_seat *seat = fx__seat_lease(place->pool);
    if (!seat) {
        run_serially(run, data);
        return;
    }
    place->seat = seat;
    fx__seat_set_heritage(seat, (fx_heritage){NULL, place->group, fx__fp_mode()});
    run(seat->frames, data);
    fx__declare_empty(seat);
    fx__seat_release(seat);
    place->seat = NULL;
}

__attribute__((noinline)) void fx_frame_enter(fx_forkjoin *pool, fx_frame_fn run, void *data) {
    fx_waiter *self = fx__waiter();
    fx_place place;
    fx__place_enter(&place, self, fx__forkjoin_for(pool, self->forkjoin));
    fx__place_run(&place, run, data);
    fx__place_leave(&place, self);
}

FX_TASK(int, call, fx_run_fn, fn, void *, arg) {
    return fn(arg);
}

FX_TASK(int, both, fx_run_fn, left, void *, left_arg, fx_run_fn, right, void *, right_arg) {
    FX_FORK(forked, call, right, right_arg);
    int left_error = left(left_arg);
    int right_error = FX_JOIN(forked);
    return left_error ? left_error : right_error;
}

__attribute__((flatten)) int fx_parallel_join(fx_forkjoin *pool, fx_run_fn left, void *left_arg,
                                              fx_run_fn right, void *right_arg) {
    if (!left || !right)
        return fx__fail(-EINVAL, "%s is NULL", left ? "right" : "left");
    /* In a recursion of joins, a new place would only repeat this one. */
    const fx_place *place = fx__waiter()->forkjoin;
    if (fx__likely(place && (!pool || pool == place->pool) && place->seat && !place->base &&
                   heritage_holds(place)))
        return fx_task_both_(left, left_arg, right, right_arg, fx__seat_cursor(place->seat));
    return FX_RUN(pool, both, left, left_arg, right, right_arg);
}

int fx_forkjoin_parallelism(fx_forkjoin *pool) {
    return (int)fx__forkjoin_for(pool, fx__waiter()->forkjoin)->parallelism;
}

int fx_forkjoin_index(void) {
    const fx_place *place = fx__waiter()->forkjoin;
    return place ? (int)place->index : 0;
}
