#include "forkjoin/hunt.h"

#include "core/base/probe.h"
#include "forkjoin/fp_switch.h"
#include "forkjoin/place.h"
#include "forkjoin/share.h"
#include "forkjoin/steal.h"

static void finish(fx_frame *frame) {
    /* The joiner may reuse the frame as soon as it sees the store. */
    fx_wait_queue *joiner = &fx__seat_of(frame)->joiner;
    __atomic_store_n(&frame->state, FX_FRAME_DONE, __ATOMIC_SEQ_CST);
    if (fx__unlikely(fx__has_waiters(joiner)))
        fx__wake_all(joiner);
}

static void run_stolen(const fx_thief *thief, fx_frame *cursor) {
    fx_seat *seat = thief->seat;
    fx_frame *frame = thief->frame;
    fx_place place;
    fx__place_enter_at(&place, seat->pool);
    place.seat = seat;
    place.group = frame->group;
    fx_heritage own = fx__seat_heritage(seat);
    fx__seat_set_heritage(seat, (fx_heritage){frame, frame->group, frame->fp_mode});
    uint64_t own_mode = fx__switch_fp_mode(frame->fp_mode);

    thief->run(cursor, frame->data);
    finish(frame);

    fx__switch_fp_mode(own_mode);
    fx__declare_empty(seat);
    fx__seat_set_heritage(seat, own);
    fx__place_leave(&place);
}

/* Spins on `poll`, then looks once more, armed gates included. */
static bool search(fx_thief *thief, bool (*poll)(void *)) {
    if (poll(thief) || fx__wait_briefly(poll, thief, FX_FOREVER))
        return true;
    thief->may_ask = true;
    return poll(thief);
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

static void sleep_in_join(fx_thief *thief) {
    /* Model: the increment publishes `awaited`, and a late decrement costs only a walk. */
    fx_seat *seat = fx__seat_of(thief->ancestor);
    if (fx__prospect(seat->pool, thief->ancestor) == FX_MAYBE_HIDDEN)
        fx__rescue(seat->pool);
    if (done_or_may_help(thief))
        return;
    fx__count(&seat->parks);
    atomic_store(&seat->sleeper, &fx__waiter()->parker);
    atomic_store(&seat->awaited, thief->ancestor);
    atomic_fetch_add(&seat->pool->sleeping_joins, 1);
    fx__wait(&(fx_wait){
        .ready = done_or_may_help, .arg = thief, .queue = &seat->joiner, .deadline = FX_FOREVER});
    atomic_fetch_sub(&seat->pool->sleeping_joins, 1);
    atomic_store(&seat->awaited, NULL);
}

static void help_until_done(fx_seat *seat, fx_frame *frame, fx_frame *cursor) {
    while (!is_done(frame)) {
        fx_thief thief = {.seat = seat, .ancestor = frame};
        if (!search(&thief, done_or_stole))
            sleep_in_join(&thief);
        else if (thief.frame)
            run_stolen(&thief, cursor);
    }
}

void fx__await(fx_seat *seat, fx_frame *frame, fx_frame *cursor) {
    fx__declare_empty(seat);
    /* A rescue can leave older frames in our deque. They would hide what we fork while helping from
     * the joins that may run it, so we help from another seat. */
    fx_seat *other = fx__deque_size(&seat->deque) > 0 ? fx__seat_lease(seat->pool) : NULL;
    help_until_done(other ? other : seat, frame, other ? other->frames : cursor);
    if (other)
        fx__seat_release(other);
}

bool fx__forkjoin_has_work(void *arg) {
    /* Model: the wake that follows a stop orders `stopping`. */
    fx_forkjoin *pool = arg;
    fx_prospect prospect = fx__prospect(pool, NULL);
    /* Hidden frames are the business of the last searcher alone. */
    return atomic_load(&pool->stopping) || fx__submissions_pending(pool->submissions) ||
           prospect == FX_STEALABLE ||
           (prospect == FX_MAYBE_HIDDEN && fx__idle_searchers(&pool->idle) <= 0);
}

typedef struct {
    fx_thief thief;
    fx_future *submitted;
} worker_search;

static bool found_or_stopping(void *arg) {
    /* Model: the wake that follows a stop orders `stopping`. */
    worker_search *hunt = arg;
    fx_forkjoin *pool = hunt->thief.seat->pool;
    hunt->submitted = fx__submissions_take(pool->submissions);
    return hunt->submitted || fx__steal(&hunt->thief) || atomic_load(&pool->stopping);
}

static void sleep_as_worker(fx_seat *seat) {
    fx_forkjoin *pool = seat->pool;
    if (fx__idle_searchers(&pool->idle) <= 1 && fx__prospect(pool, NULL) == FX_MAYBE_HIDDEN)
        fx__rescue(pool);
    fx__submissions_tidy(pool->submissions);
    FX_PROBE(park, pool->name, seat->index);
    if (fx__idle_sleep(&pool->idle, seat->index, FX_FOREVER))
        fx__count(&seat->parks);
}

static void run_submitted(fx_seat *seat, fx_future *future) {
    fx__submission_run(seat->pool->submissions, future);
    fx__declare_empty(seat);
}

void fx__forkjoin_work(fx_forkjoin *pool, unsigned index) {
    /* Model: the wake that follows a stop orders `stopping`. */
    fx_seat *seat = pool->workers[index].seat;
    fx_place place;
    fx__place_enter_at(&place, pool);
    place.seat = seat;
    place.index = index;
    fx__spin_forgo_next(&fx__waiter()->spin);
    fx__idle_search(&pool->idle);
    while (!atomic_load(&pool->stopping)) {
        worker_search hunt = {.thief.seat = seat};
        if (!search(&hunt.thief, found_or_stopping)) {
            sleep_as_worker(seat);
        } else if (hunt.submitted || hunt.thief.frame) {
            fx__idle_found(&pool->idle);
            if (hunt.submitted)
                run_submitted(seat, hunt.submitted);
            else
                run_stolen(&hunt.thief, seat->frames);
            fx__idle_search(&pool->idle);
        }
    }
    fx__idle_found(&pool->idle);
    fx__place_leave(&place);
}
