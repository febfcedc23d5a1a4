/* The two-way join. Its sides are plain functions, so the seat carries the cursor between joins. */
#include "core/base/error.h"
#include "forkjoin/fp_switch.h"
#include "forkjoin/place.h"

typedef struct {
    fx_run_fn left;
    void *left_arg;
    fx_run_fn right;
    void *right_arg;
    int error;
} sides;

typedef struct __attribute__((may_alias)) {
    fx_forked_call call;
    int error;
} right_side;

/* For a place that was made for a join, or for its stolen side. Returns its seat, if it has one. */
static fx_seat *start_joining(fx_frame *cursor) {
    fx_place *place = fx__innermost_place();
    if (place->seat) {
        place->is_join = true;
        place->seat->cursor = cursor;
    }
    return place->seat;
}

static void run_stolen_side(fx_frame *cursor, void *data) {
    right_side *stolen = data;
    start_joining(cursor);
    stolen->error = fx__forked_call_run(&stolen->call);
}

FX_HOT int join_at(fx_frame **cursor, sides both) {
    FX_NO_UNWIND();
    fx_frame *frame = *cursor;
    fx__forked_call_set(&((right_side *)frame->data)->call, both.right, both.right_arg);
    frame = fx_frame_fork_(frame, run_stolen_side);
    *cursor = frame + 1;
    int left_error = both.left(both.left_arg);
    bool ours = fx_frame_join_(frame);
    *cursor = frame;
    int right_error =
        fx__likely(ours) ? both.right(both.right_arg) : ((right_side *)frame->data)->error;
    /* A tail call would take this frame, which stops exceptions, off the stack. */
    __asm__ volatile("");
    return left_error ? left_error : right_error;
}

static void run_outermost(fx_frame *cursor, void *data) {
    sides *both = data;
    fx_seat *seat = start_joining(cursor);
    both->error = join_at(seat ? &seat->cursor : &cursor, *both);
}

static __attribute__((noinline)) int enter(fx_forkjoin *pool, fx_run_fn left, void *left_arg,
                                           fx_run_fn right, void *right_arg) {
    if (!left || !right)
        return fx__fail(-EINVAL, "%s is NULL", left ? "right" : "left");
    sides both = {left, left_arg, right, right_arg, 0};
    fx_frame_enter(pool, run_outermost, &both);
    return both.error;
}

int fx_parallel_join(fx_forkjoin *pool, fx_run_fn left, void *left_arg, fx_run_fn right,
                     void *right_arg) {
    /* In a recursion of joins, a new place would only repeat this one. */
    const fx_place *place = fx__innermost_place();
    if (fx__likely(place && place->is_join && (pool == place->pool || !pool) && left && right))
        return join_at(&place->seat->cursor, (sides){left, left_arg, right, right_arg, 0});
    return enter(pool, left, left_arg, right, right_arg);
}
