/* Groups. A child is a frame with no result, or an entry in the group's backlog. Children are run
 * by a flat loop, the owner's or a thief's, and never by one another, so the stack stays shallow.
 * docs/internals/forkjoin.md has the argument. */
#include "forkjoin/group.h"

#include "core/base/error.h"
#include "core/task/closure.h"
#include "forkjoin/depend.h"
#include "forkjoin/group_backlog.h"
#include "forkjoin/hunt.h"
#include "forkjoin/share.h"

#include <fastexec/reason.h>

#include <stdlib.h>

#define OUT_OF_LINE static __attribute__((noinline))

typedef struct __attribute__((may_alias)) {
    fx_forked_call call;
    fx_group *group;
} child;

static void stop(fx_group *group, int error) {
    int first = 0;
    __atomic_store_n(&group->outermost->has_stops, true, __ATOMIC_SEQ_CST);
    bool is_first = __atomic_compare_exchange_n(&group->error, &first, error, false,
                                                __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    /* Nobody will be given a later code, so its reason ends here. */
    if (!is_first && first != error && fx_reason_retain(error))
        fx_reason_release(error);
}

/* Runs a child at `place`, which the caller has entered, unless its group has stopped. */
FX_HOT void run_child(fx_place *place, fx_group *group, const fx_forked_call *call) {
    place->group = group;
    if (fx__unlikely(fx__group_stopped(group))) {
        fx__drop_call(call->fn, call->arg);
        return;
    }
    int error = fx__forked_call_run(call);
    if (fx__unlikely(error))
        stop(group, error);
    if (fx__unlikely(place->overflow))
        fx__backlog_hand_in(group, &place->overflow);
}

static bool has_room(const fx_seat *seat) {
    return seat->cursor < seat->frames + FX_FRAMES;
}

static child *child_in(fx_frame *frame) {
    return (child *)frame->data;
}

/* Forks the frame at the cursor, whose call is written. */
FX_HOT void fork_frame(fx_seat *seat, fx_group *group, fx_frame_fn run) {
    fx_frame *frame = seat->cursor++;
    child_in(frame)->group = group;
    fx_frame_fork_(frame, run);
}

/* Joins the youngest frame. Returns its child, or NULL if a thief has it. */
FX_HOT child *take_youngest(fx_seat *seat) {
    fx_frame *frame = seat->cursor - 1;
    bool ours = fx_frame_join_(frame);
    seat->cursor = frame;
    return ours ? child_in(frame) : NULL;
}

/* Forks as many of the calls as there are frames for, and returns how many that was. */
static size_t fork_calls(fx_place *place, fx_group *group, const fx_forked_call *calls,
                         size_t count) {
    size_t forked = 0;
    for (; forked < count && place->child_run && has_room(place->seat); forked++) {
        child_in(place->seat->cursor)->call = calls[forked];
        fork_frame(place->seat, group, place->child_run);
    }
    return forked;
}

/* Moves some of the youngest frames, all from `base` up, to the backlog. */
OUT_OF_LINE void spill(fx_place *place, fx_group *group, const fx_frame *base) {
    fx_seat *seat = place->seat;
    fx_forked_call calls[FX_BACKLOG_BLOCK / 2];
    size_t count = 0;
    while (count < FX_BACKLOG_BLOCK / 2 && seat->cursor > base &&
           child_in(seat->cursor - 1)->group == group) {
        const child *job = take_youngest(seat);
        if (!job)
            break;
        calls[count++] = job->call;
    }
    if (count > 0 && !fx__backlog_add(group, calls, count))
        fork_calls(place, group, calls, count);
}

/* Joins every frame from `base` up, and those that their children add. */
FX_HOT void drain_frames(fx_place *place, fx_seat *seat, const fx_frame *base) {
    while (seat->cursor > base) {
        const child *job = take_youngest(seat);
        if (fx__unlikely(!job))
            continue;
        fx_group *group = job->group; /* the child's own forks overwrite its frame */
        run_child(place, group, &job->call);
        if (fx__unlikely(!has_room(seat)))
            spill(place, group, base);
    }
}

/* Runs the backlog until it is empty, through frames if there are any, so that others can help. */
OUT_OF_LINE void drain_backlog(fx_place *place, fx_group *group) {
    FX_NO_UNWIND();
    const fx_frame *base = place->child_run ? place->seat->cursor : NULL;
    for (fx_backlog_block *block; (block = fx__backlog_take(group));) {
        size_t next = fork_calls(place, group, block->calls, block->count);
        for (; next < block->count; next++)
            run_child(place, group, &block->calls[next]);
        free(block);
        if (base)
            drain_frames(place, place->seat, base);
    }
}

static void run_stolen_from_thief(fx_frame *cursor, void *data);

/* A thief's loop: the child that it took, and all that follow from it. */
static void work_as_thief(fx_frame *cursor, const child *first) {
    FX_NO_UNWIND();
    fx_group *group = first->group;
    fx_place *place = fx__innermost_place(); /* made for this steal */
    place->child_run = run_stolen_from_thief;
    place->seat->cursor = cursor;
    run_child(place, group, &first->call);
    drain_frames(place, place->seat, cursor);
    if (fx__has_backlog(group))
        drain_backlog(place, group);
}

/* The frame stays unfinished until all that follows from it has run. */
static void run_stolen_from_owner(fx_frame *cursor, void *data) {
    work_as_thief(cursor, data);
}

/* If the first thief waited for this frame it would help, and the two would nest without end. */
static void run_stolen_from_thief(fx_frame *cursor, void *data) {
    child job = *(child *)data;
    fx__hold_parent_instead(fx__innermost_place()->seat);
    work_as_thief(cursor, &job);
}

/* Gives the owner a seat for its frames, unless none can be had. */
OUT_OF_LINE fx_seat *lease_seat(fx_group *group) {
    const fx_place *place = group->place;
    fx_seat *seat = fx__seat_lease(group->pool);
    if (seat) {
        bool nested = place && place->pool == group->pool && place->seat;
        fx_frame *parent = nested ? fx__seat_heritage(place->seat).parent : NULL;
        fx__seat_begin(seat, parent, NULL);
        fx__current->record.groups++;
        group->oldest = seat->cursor = seat->frames;
    }
    return group->seat = seat;
}

/* The owner's loop. */
FX_HOT void settle(fx_group *group) {
    fx_seat *seat = group->seat;
    if (fx__unlikely(!seat) && fx__has_backlog(group))
        seat = lease_seat(group);
    fx_place place;
    fx__place_enter_at(&place, group->pool);
    if (fx__likely(seat)) {
        place.seat = seat;
        place.child_run = run_stolen_from_owner;
        drain_frames(&place, seat, group->oldest);
    }
    if (fx__unlikely(fx__has_backlog(group)))
        drain_backlog(&place, group);
    fx__place_leave(&place);
}

void fx__group_settle(fx_group *group) {
    settle(group);
}

/* The seat on which the caller can fork a frame for the group now, and in `run` how. Or NULL. */
FX_HOT fx_seat *seat_to_fork_on(fx_group *group, fx_frame_fn *run) {
    if (fx__owns_group(group)) {
        fx_seat *seat = group->seat;
        if (fx__unlikely(!seat || !has_room(seat)))
            return NULL;
        if (seat->cursor < group->oldest) /* seldom written, since thieves read the line */
            group->oldest = seat->cursor;
        *run = run_stolen_from_owner;
        return seat;
    }
    /* Above an open group's frames, this one would be run by that group's join, inside us. */
    const fx_place *place = fx__innermost_place();
    if (!place || place->group != group || !place->child_run || place->open_groups)
        return NULL;
    *run = place->child_run;
    return has_room(place->seat) ? place->seat : NULL;
}

OUT_OF_LINE void run_at_once(fx_group *group, const fx_forked_call *call) {
    fx_place place;
    fx__place_enter(&place, group->pool);
    run_child(&place, group, call);
    fx__place_leave(&place);
}

/* A child whose frames are full adds a block at a time. Otherwise a thief would keep up with it,
 * and each fork would cost a contended lock and a new block. */
static bool add_to_backlog(fx_group *group, const fx_forked_call *call) {
    fx_place *place = fx__innermost_place();
    if (place && place->group == group && place->child_run && !has_room(place->seat))
        return fx__backlog_gather(group, &place->overflow, call);
    return fx__backlog_add(group, call, 1);
}

void fx__group_add(fx_group *group, const fx_forked_call *call) {
    bool is_owner = fx__owns_group(group);
    if (is_owner && !group->seat)
        lease_seat(group);
    fx_frame_fn run;
    fx_seat *seat = seat_to_fork_on(group, &run);
    if (fx__likely(seat)) {
        child_in(seat->cursor)->call = *call;
        fork_frame(seat, group, run);
    } else if (is_owner) {
        /* It catches up, which bounds the memory of a loop of forks. */
        run_at_once(group, call);
        fx__group_settle(group);
    } else if (!add_to_backlog(group, call)) {
        run_at_once(group, call);
    }
}

FX_HOT void start(fx_group *group, fx_forkjoin *pool, fx_waiter *self) {
    fx_place *place = self->forkjoin;
    /* One by one, as a compiler may clear the whole with a slow string instruction. */
    group->error = 0;
    group->has_stops = group->shares_seat = false;
    group->outer = place ? place->group : NULL;
    group->outermost = group->outer ? group->outer->outermost : group;
    group->pool = pool;
    group->owner = self;
    group->place = place;
    group->seat = NULL;
    group->graph = NULL;
    group->backlog = NULL;
    group->backlog_lock = 0;
    if (place && place->child_run && place->pool == pool) {
        group->shares_seat = true;
        group->seat = place->seat;
        group->oldest = place->seat->frames + FX_FRAMES + FX_SPARE_FRAMES; /* above any cursor */
        place->open_groups++;
    }
}

OUT_OF_LINE int start_anywhere(fx_group *group, fx_forkjoin *pool) {
    if (!group)
        return fx__fail(-EINVAL, "group is NULL");
    start(group, fx__forkjoin_for(pool), fx__waiter());
    return 0;
}

int fx_group_init(fx_group *group, fx_forkjoin *pool) {
    const fx_place *place = fx__innermost_place();
    if (fx__unlikely(!group || !place || (pool && pool != place->pool)))
        return start_anywhere(group, pool);
    start(group, place->pool, fx__current);
    return 0;
}

OUT_OF_LINE int fork_anywhere(fx_group *group, fx_run_fn fn, void *arg) {
    if (!group || !fn)
        return fx__fail(-EINVAL, "%s is NULL", group ? "fn" : "group");
    if (!group->owner)
        return fx__fail(-EINVAL, "the group has been joined, or was never started");
    if (fx__group_stopped(group))
        return -ECANCELED;
    fx_forked_call call;
    fx__forked_call_set(&call, fn, arg);
    fx__group_add(group, &call);
    return 0;
}

int fx_group_fork(fx_group *group, fx_run_fn fn, void *arg) {
    fx_frame_fn run;
    fx_seat *seat = fx__likely(group && fn) ? seat_to_fork_on(group, &run) : NULL;
    if (fx__unlikely(!seat || fx__group_stopped(group)))
        return fork_anywhere(group, fn, arg);
    fx__forked_call_set(&child_in(seat->cursor)->call, fn, arg);
    fork_frame(seat, group, run);
    return 0;
}

int fx_group_fork_closure(fx_group *group, fx_closure *closure, const fx_access *accesses,
                          size_t count) {
    int error = fx__check_closure(closure);
    if (fx__unlikely(error))
        return error;
    return count ? fx_group_fork_after(group, fx__run_closure, closure, accesses, count)
                 : fx_group_fork(group, fx__run_closure, closure);
}

void fx_group_cancel(fx_group *group) {
    if (group)
        stop(group, -ECANCELED);
}

int fx_group_join(fx_group *group) {
    if (!group)
        return fx__fail(-EINVAL, "group is NULL");
    if (!fx__owns_group(group))
        return fx__fail(-EINVAL, "the group has been joined, or the caller did not start it");
    settle(group);
    if (fx__likely(group->shares_seat)) {
        group->place->open_groups--;
    } else if (group->seat) {
        fx__declare_empty(group->seat);
        fx__seat_release(group->seat);
        fx__current->record.groups--;
    }
    if (fx__unlikely(group->graph))
        fx__graph_free(group->graph);
    group->owner = NULL;
    int error = __atomic_load_n(&group->error, __ATOMIC_SEQ_CST);
    return !error && fx__group_stopped(group->outer) ? -ECANCELED : error;
}

bool fx_group_stopped(void) {
    const fx_place *place = fx__innermost_place();
    return place && fx__group_stopped(place->group);
}
