#include "forkjoin/hunt.h"

#include "core/sched/worker.h"
#include "core/task/running.h"
#include "forkjoin/fp_switch.h"
#include "forkjoin/place.h"
#include "forkjoin/share.h"

static bool is_last_holder(fx_frame *frame) {
    /* A holder is added only through a frame that another holder has yet to join. */
    if (fx__likely(__atomic_load_n(&frame->holders, __ATOMIC_SEQ_CST) == 0))
        return true;
    if (__atomic_fetch_sub(&frame->holders, 1, __ATOMIC_SEQ_CST) != 0)
        return false;
    __atomic_store_n(&frame->holders, 0, __ATOMIC_SEQ_CST);
    return true;
}

static void finish(fx_frame *frame) {
    if (!is_last_holder(frame))
        return;
    /* The joiner may reuse the frame as soon as it sees the store. */
    fx_wait_queue *joiner = &fx__seat_of(frame)->joiner;
    __atomic_store_n(&frame->state, FX_FRAME_DONE, __ATOMIC_SEQ_CST);
    if (fx__unlikely(fx__has_waiters(joiner)))
        fx__wake_all(joiner);
}

void fx__hold_parent_instead(fx_seat *seat) {
    fx_heritage heritage = fx__seat_heritage(seat);
    fx_frame *frame = heritage.parent;
    heritage.parent = fx__frame_parent(frame);
    __atomic_fetch_add(&heritage.parent->holders, 1, __ATOMIC_SEQ_CST);
    fx__seat_set_heritage(seat, heritage);
    finish(frame);
}

typedef struct {
    const fx_thief *thief;
    fx_frame *cursor;
} stolen_call;

static int call_stolen(void *arg) {
    const stolen_call *call = arg;
    call->thief->run(call->cursor, call->thief->frame->data);
    return 0;
}

/* On one of the pool's workers it is a turn, under the name of the task that forked it. */
static void take_turn(stolen_call call, const char *name) {
    fx_worker *worker = fx__employee_of(call.thief->seat->pool->sched);
    if (!worker) {
        call_stolen(&call);
        return;
    }
    fx_turn *turn = &worker->turn;
    fx__turn_stamp_if_due(turn);
    fx__count(turn->switches);
    if (turn->shows_names)
        fx__turn_call_named(turn, name, call_stolen, &call);
    else
        call_stolen(&call);
    fx__turn_stamp_if_due(turn);
    fx__count(turn->switches);
}

void fx__run_stolen(const fx_thief *thief, fx_frame *cursor) {
    fx_seat *seat = thief->seat;
    fx_frame *frame = thief->frame;
    fx_place place;
    fx__place_enter_at(&place, seat->pool);
    place.seat = seat;
    place.group = frame->group;
    fx_heritage own = fx__seat_heritage(seat);
    fx__seat_set_heritage(seat, (fx_heritage){frame, frame->group, frame->origin});
    uint64_t own_mode = fx__switch_fp_mode(frame->origin->fp_mode);
    fx__set_fp_flags(0);

    fx_waiter *self = fx__current;
    fx_beneath beneath;
    fx__record_adopt(self, &beneath, &frame->origin->identity);
    take_turn((stolen_call){thief, cursor}, frame->origin->identity.name);
    fx__record_leave(self, &beneath);
    frame = fx__seat_heritage(seat).parent; /* see fx__hold_parent_instead() */
    uint16_t raised = fx__fp_flags();
    if (raised)
        __atomic_fetch_or(&frame->fp_raised, raised, __ATOMIC_SEQ_CST);
    finish(frame);

    fx__set_fp_flags(0); /* now, rather than when the next work is waiting */
    fx__switch_fp_mode(own_mode);
    fx__declare_empty(seat);
    fx__seat_set_heritage(seat, own);
    fx__place_leave(&place);
}

static bool is_done(const fx_frame *frame) {
    return __atomic_load_n(&frame->state, __ATOMIC_SEQ_CST) == FX_FRAME_DONE;
}

static bool done_or_stole(void *arg) {
    fx_thief *thief = arg;
    return is_done(thief->ancestor) || fx__steal(thief);
}

static bool done_or_may_help(void *arg) {
    fx_thief *thief = arg;
    return is_done(thief->ancestor) ||
           fx__prospect(thief->seat->pool, thief->ancestor) != FX_NO_PROSPECT;
}

/* Spins, and then looks once more, armed gates included. */
static bool search(fx_thief *thief, fx_timesheet *sheet) {
    int64_t spin = thief->seat->pool->sched->settings.spin;
    if (done_or_stole(thief))
        return true;
    fx__spend_time(sheet, FX_SEARCHING);
    if (spin == FX_AUTO || fx__waiter()->parker.ops
            ? fx__wait_briefly(done_or_stole, thief, FX_FOREVER)
            : fx__spin_until(NULL, spin, done_or_stole, thief, FX_FOREVER))
        return true;
    thief->may_ask = true;
    return done_or_stole(thief);
}

static void sleep_in_join(fx_thief *thief, fx_timesheet *sheet) {
    fx_seat *seat = fx__seat_of(thief->ancestor);
    if (fx__prospect(seat->pool, thief->ancestor) == FX_MAYBE_HIDDEN)
        fx__rescue(seat->pool);
    if (done_or_may_help(thief))
        return;
    fx__count(&seat->parks);
    atomic_store(&seat->sleeper, &fx__waiter()->parker);
    atomic_store(&seat->awaited, thief->ancestor);
    atomic_fetch_add(&seat->pool->sleeping_joins, 1);
    fx__spend_time(sheet, FX_SLEEPING);
    fx__wait(&(fx_wait){.ready = done_or_may_help,
                        .arg = thief,
                        .queue = &seat->joiner,
                        .deadline = FX_FOREVER,
                        .reason = FX_FOR_JOIN});
    fx__spend_time(sheet, FX_SEARCHING);
    atomic_fetch_sub(&seat->pool->sleeping_joins, 1);
    atomic_store(&seat->awaited, NULL);
}

static void help_until_done(fx_seat *seat, fx_frame *frame, fx_frame *cursor) {
    fx_timesheet *sheet = fx__timesheet_for(seat->pool->sched);
    while (!is_done(frame)) {
        fx_thief thief = {.seat = seat, .ancestor = frame};
        if (!search(&thief, sheet)) {
            sleep_in_join(&thief, sheet);
        } else if (thief.frame) {
            fx__back_to_work(sheet);
            fx__run_stolen(&thief, cursor);
        }
    }
    fx__back_to_work(sheet);
}

void fx__await(fx_seat *seat, fx_frame *frame, fx_frame *cursor) {
    uint16_t own_flags = fx__fp_flags();
    fx__declare_empty(seat);
    /* A rescue can leave older frames in our deque. They would hide what we fork while helping from
     * the joins that may run it, so we help from another seat. */
    fx_seat *other = fx__deque_size(&seat->deque) > 0 ? fx__seat_lease(seat->pool) : NULL;
    help_until_done(other ? other : seat, frame, other ? other->frames : cursor);
    if (other)
        fx__seat_release(other);
    fx__set_fp_flags(own_flags);
}
