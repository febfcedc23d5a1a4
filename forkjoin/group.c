/* Groups. A child is a frame with no result. Children do not keep
 * the cursor to themselves, so a child's own forks, into any group, go on top of the same seat and
 * are joined when it returns. Any other owner leases a seat for its group. */
#include "core/base/error.h"
#include "forkjoin/fp_switch.h"
#include "forkjoin/place.h"
#include "forkjoin/share.h"

#include <string.h>

typedef struct {
    fx_run_fn fn;
    void *arg;
    fx_group *group;
    uint64_t fp_mode;
} child;

static void stop(fx_group *group, int error) {
    int none = 0;
    __atomic_store_n(&group->outermost->has_stops, true, __ATOMIC_SEQ_CST);
    __atomic_compare_exchange_n(&group->error, &none, error, false, __ATOMIC_SEQ_CST,
                                __ATOMIC_SEQ_CST);
}

/* Runs a child, which may leave frames from `base` up. With a NULL `base` it cannot. */
static void run_child(child job, fx_seat *seat, fx_frame *base) {
    if (fx__group_stopped(job.group))
        return;
    fx_waiter *self = fx__waiter();
    fx_place place;
    fx__place_enter(&place, self, fx__forkjoin_for(job.group->pool, self->forkjoin));
    place.group = job.group;
    if (base) {
        place.pool = seat->pool;
        place.seat = seat;
        place.base = base;
    }
    uint64_t own_mode = fx__switch_fp_mode(job.fp_mode);
    int error = job.fn(job.arg);
    if (own_mode != job.fp_mode)
        fx__switch_fp_mode(own_mode);
    if (error)
        stop(job.group, error);
    fx__place_leave(&place, self);
}

static child child_in(const void *data) {
    child job;
    memcpy(&job, data, sizeof job);
    return job;
}

/* Joins every frame from `base` up. They are all children. */
static void drain(fx_seat *seat, fx_frame *base) {
    for (fx_frame *top; (top = fx__seat_cursor(seat)) > base;)
        if (fx_frame_join_(top - 1))
            run_child(child_in(top[-1].data), seat, top - 1);
}

static void run_stolen_child(fx_frame *cursor, void *data) {
    const fx_place *place = fx__waiter()->forkjoin;
    run_child(child_in(data), place->seat, cursor);
    drain(place->seat, cursor);
}

/* Returns the child's frame. If there is no room for one, it runs the child and returns NULL. */
static fx_frame *add_child(fx_seat *seat, fx_frame *base, child job) {
    fx_frame *full = seat->frames + FX_FRAMES;
    fx_frame *frame = fx__seat_cursor(seat);
    if (frame >= full) {
        drain(seat, base);
        frame = base;
    }
    if (frame >= full) {
        run_child(job, seat, full);
        return NULL;
    }
    memcpy(frame->data, &job, sizeof job);
    fx_frame_fork_(frame, run_stolen_child);
    return frame;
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
                        .pool = fx__forkjoin_for(pool, place),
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

static fx_seat *lease_for(const fx_group *group) {
    const fx_place *place = group->place;
    fx_seat *seat = fx__seat_lease(group->pool);
    if (seat) {
        bool nested = place && place->pool == group->pool && place->seat;
        fx_frame *parent = nested ? fx__seat_heritage(place->seat).parent : NULL;
        fx__seat_set_heritage(seat, (fx_heritage){parent, NULL, fx__fp_mode()});
    }
    return seat;
}

static void fork_as_owner(fx_group *group, child job) {
    const fx_place *place = group->place;
    if (!group->seat)
        group->seat = shares_seat(group) ? place->seat : lease_for(group);
    if (!group->seat) {
        run_child(job, NULL, NULL);
        return;
    }
    fx_frame *base = shares_seat(group) ? place->base : group->seat->frames;
    fx_frame *frame = add_child(group->seat, base, job);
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
    child job = {fn, arg, group, fx__fp_mode()};
    if (is_owner(group, self))
        fork_as_owner(group, job);
    else if (is_child_within(place, group))
        add_child(place->seat, place->base, job);
    else
        run_child(job, NULL, NULL);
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
    const fx_place *place = fx__waiter()->forkjoin;
    return place && fx__group_stopped(place->group);
}
