/* Groups. A child is a frame with no result. Children leave the cursor in the seat, so a child's
 * own forks, into any group, go on top of the same seat and are joined when it returns. Any other
 * owner leases a seat for its group. */
#include "core/base/error.h"
#include "forkjoin/fp_switch.h"
#include "forkjoin/place.h"
#include "forkjoin/share.h"

typedef struct __attribute__((may_alias)) {
    fx_forked_call call;
    fx_group *group;
} child;

static void stop(fx_group *group, int error) {
    int none = 0;
    __atomic_store_n(&group->outermost->has_stops, true, __ATOMIC_SEQ_CST);
    __atomic_compare_exchange_n(&group->error, &none, error, false, __ATOMIC_SEQ_CST,
                                __ATOMIC_SEQ_CST);
}

static void set_child(child *job, fx_group *group, fx_run_fn fn, void *arg) {
    fx__forked_call_set(&job->call, fn, arg);
    job->group = group;
}

/* Runs the child at `place`, which the caller has entered, unless its group has stopped. */
FX_HOT void call_child(const child *job, fx_place *place) {
    /* The child's own forks overwrite its frame. */
    fx_group *group = place->group = job->group;
    if (fx__unlikely(fx__group_stopped(group)))
        return;
    int error = fx__forked_call_run(&job->call);
    if (fx__unlikely(error))
        stop(group, error);
}

/* Runs a child that has no frame, and so can leave none. */
static __attribute__((noinline)) void run_at_once(fx_group *group, fx_run_fn fn, void *arg) {
    fx_place place;
    fx__place_enter(&place, group->pool);
    child job;
    set_child(&job, group, fn, arg);
    call_child(&job, &place);
    fx__place_leave(&place);
}

/* Runs a child, which may leave frames from `base` up. */
FX_HOT void run_child(const child *job, fx_seat *seat, fx_frame *base) {
    seat->cursor = base;
    fx_place place;
    fx__place_enter_at(&place, seat->pool);
    place.seat = seat;
    place.base = base;
    call_child(job, &place);
    fx__place_leave(&place);
}

/* Joins every frame from `base` up. They are all children. */
FX_HOT void drain(fx_seat *seat, fx_frame *base) {
    while (seat->cursor > base) {
        fx_frame *frame = seat->cursor - 1;
        if (fx__likely(fx_frame_join_(frame)))
            run_child((child *)frame->data, seat, frame);
        else
            seat->cursor = frame;
    }
}

static void run_stolen_child(fx_frame *cursor, void *data) {
    fx_seat *seat = fx__innermost_place()->seat;
    run_child(data, seat, cursor);
    drain(seat, cursor);
}

static bool has_room(const fx_seat *seat) {
    return seat->cursor < seat->frames + FX_FRAMES;
}

/* Joins the frames from `base` up, and tells whether that helped. */
static __attribute__((noinline)) bool make_room(fx_seat *seat, fx_frame *base) {
    drain(seat, base);
    return has_room(seat);
}

/* Returns the child's frame. If there is no room for one, it runs the child and returns NULL. */
FX_HOT fx_frame *add_child(fx_seat *seat, fx_frame *base, fx_group *group, fx_run_fn fn,
                           void *arg) {
    if (fx__unlikely(!has_room(seat)) && !make_room(seat, base)) {
        run_at_once(group, fn, arg);
        return NULL;
    }
    fx_frame *frame = seat->cursor++;
    set_child((child *)frame->data, group, fn, arg);
    return fx_frame_fork_(frame, run_stolen_child);
}

static bool is_owner(const fx_group *group, const fx_waiter *self) {
    return group->owner == self && group->place == self->forkjoin;
}

/* Whether `place` is a child, in the group's pool, that the group's join will wait for. */
static bool is_child_within(const fx_place *place, const fx_group *group) {
    if (!place || !place->base || place->pool != group->pool)
        return false;
    const fx_group *around = place->group;
    while (around && around != group)
        around = around->outer;
    return around != NULL;
}

int fx_group_init(fx_group *group, fx_forkjoin *pool) {
    if (!group)
        return fx__fail(-EINVAL, "group is NULL");
    fx_waiter *self = fx__waiter();
    fx_place *place = self->forkjoin;
    *group = (fx_group){.outer = place ? place->group : NULL,
                        .pool = fx__forkjoin_for(pool),
                        .owner = self,
                        .place = place};
    group->outermost = group->outer ? group->outer->outermost : group;
    return 0;
}

/* Whether the owner's frames go on the seat that it is running on. */
static bool shares_seat(const fx_group *group) {
    const fx_place *place = group->place;
    return place && place->base && place->pool == group->pool;
}

static __attribute__((noinline)) fx_seat *lease_for(const fx_group *group) {
    const fx_place *place = group->place;
    fx_seat *seat = fx__seat_lease(group->pool);
    if (seat) {
        bool nested = place && place->pool == group->pool && place->seat;
        fx_frame *parent = nested ? fx__seat_heritage(place->seat).parent : NULL;
        fx__seat_set_heritage(seat, (fx_heritage){parent, NULL, fx__fp_mode()});
        seat->cursor = seat->frames;
    }
    return seat;
}

static void fork_as_owner(fx_group *group, fx_run_fn fn, void *arg) {
    const fx_place *place = group->place;
    bool shares = shares_seat(group);
    if (!group->seat)
        group->seat = shares ? place->seat : lease_for(group);
    if (fx__unlikely(!group->seat)) {
        run_at_once(group, fn, arg);
        return;
    }
    fx_frame *base = shares ? place->base : group->seat->frames;
    fx_frame *frame = add_child(group->seat, base, group, fn, arg);
    if (frame && (!group->oldest || frame < group->oldest))
        group->oldest = frame;
}

int fx_group_fork(fx_group *group, fx_run_fn fn, void *arg) {
    if (!group || !fn)
        return fx__fail(-EINVAL, "%s is NULL", group ? "fn" : "group");
    if (!group->owner)
        return fx__fail(-EINVAL, "the group has been joined, or was never started");
    if (fx__group_stopped(group))
        return -ECANCELED;
    fx_waiter *self = fx__waiter();
    const fx_place *place = self->forkjoin;
    if (fx__likely(is_owner(group, self)))
        fork_as_owner(group, fn, arg);
    else if (is_child_within(place, group))
        add_child(place->seat, place->base, group, fn, arg);
    else
        run_at_once(group, fn, arg);
    return 0;
}

void fx_group_cancel(fx_group *group) {
    if (group)
        stop(group, -ECANCELED);
}

int fx_group_join(fx_group *group) {
    if (!group)
        return fx__fail(-EINVAL, "group is NULL");
    if (!is_owner(group, fx__waiter()))
        return fx__fail(-EINVAL, "the group has been joined, or the caller did not start it");
    if (group->oldest)
        drain(group->seat, group->oldest);
    if (group->seat && !shares_seat(group)) {
        fx__declare_empty(group->seat);
        fx__seat_release(group->seat);
    }
    group->owner = NULL;
    int error = __atomic_load_n(&group->error, __ATOMIC_SEQ_CST);
    return !error && fx__group_stopped(group->outer) ? -ECANCELED : error;
}

bool fx_group_stopped(void) {
    const fx_place *place = fx__innermost_place();
    return place && fx__group_stopped(place->group);
}
