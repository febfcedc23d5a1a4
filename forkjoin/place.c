/* Entering a pool. */
#include "forkjoin/place.h"

#include "forkjoin/share.h"

static void run_nested(const fx_place *place, fx_frame_fn run, void *data) {
    fx_seat *seat = place->seat;
    fx_frame *cursor = fx__seat_find_cursor(seat);
    fx_heritage outer = fx__seat_heritage(seat);
    if (fx__likely(place->group == outer.group && fx__origin_is_here(outer.origin))) {
        run(cursor, data);
    } else {
        fx__share_all(seat, cursor);
        fx_origin origin = fx__origin_here();
        fx__seat_set_heritage(seat, (fx_heritage){outer.parent, place->group, &origin});
        run(cursor, data);
        fx__seat_set_heritage(seat, outer);
    }
    seat->cursor = cursor;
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
    fx__seat_begin(seat, NULL, place->group);
    run(seat->frames, data);
    fx__declare_empty(seat);
    fx__seat_release(seat);
    place->seat = NULL;
}

__attribute__((noinline)) void fx_frame_enter(fx_forkjoin *pool, fx_frame_fn run, void *data) {
    fx_place place;
    fx__place_enter(&place, pool);
    fx__place_run(&place, run, data);
    fx__place_leave(&place);
}

int fx_forkjoin_parallelism(fx_forkjoin *pool) {
    return (int)fx__forkjoin_for(pool)->parallelism;
}

int fx_forkjoin_index(void) {
    const fx_place *place = fx__innermost_place();
    return place ? (int)place->index : 0;
}
