#include "forkjoin/steal.h"

#include "core/base/fence.h"
#include "core/base/probe.h"

/* An answer costs the owner a few cache misses, and moves work away from its data. That is not
 * worth it for a wait shorter than this. */
#define ASK_AFTER FX_US(0.7)

/* A membarrier interrupts every running thread, so the whole pool makes at most one in this time on
 * behalf of thieves that are still spinning. */
#define RESCUE_AFTER FX_US(20)

enum {
    MOST_GENERATIONS = 1 << 16 /* ends a walk over stale parents, which may form a ring */
};

bool fx__descends(const fx_frame *frame, const fx_frame *ancestor) {
    if (!ancestor)
        return true;
    for (int i = 0; frame && i < MOST_GENERATIONS; i++, frame = fx__frame_parent(frame))
        if (frame == ancestor)
            return true;
    return false;
}

static bool holds_descendants(fx_seat *seat, const fx_frame *ancestor) {
    return !ancestor || fx__descends(fx__seat_heritage(seat).parent, ancestor);
}

static bool peek_shared(fx_seat *victim, const fx_frame *ancestor, fx_job *job, int64_t *index) {
    return fx__deque_peek(&victim->deque, job, index) && fx__descends(job->data, ancestor);
}

/* The `run` of the oldest private frame. It can be trusted only if `gate` is armed. */
static uintptr_t peek_private(fx_seat *victim, uint64_t gate) {
    unsigned split = fx__gate_split(&victim->gate, gate);
    if (split >= atomic_load(&victim->ready))
        return FX_FRAME_FREE_;
    /* Acquire: takes the arguments and the seat's heritage from fx_frame_set_(). */
    return __atomic_load_n(&victim->frames[split].run, __ATOMIC_ACQUIRE);
}

static bool take_shared(fx_thief *thief, fx_seat *victim) {
    fx_job job;
    int64_t index;
    if (!peek_shared(victim, thief->ancestor, &job, &index))
        return false;
    /* Fetch the arguments while the commit waits for its own cache line. */
    __builtin_prefetch(job.data);
    __builtin_prefetch((char *)job.data + 64);
    if (!fx__deque_commit(&victim->deque, index))
        return false;
    thief->frame = job.data;
    thief->run = (fx_frame_fn)job.code;
    return true;
}

static bool take_private(fx_thief *thief, fx_seat *victim, uint64_t gate) {
    for (uintptr_t run; (run = peek_private(victim, gate)) != FX_FRAME_FREE_; gate++) {
        fx_heritage heritage = fx__seat_heritage(victim);
        if (!fx__descends(heritage.parent, thief->ancestor) || !fx__gate_take(&victim->gate, gate))
            return false;
        if (run == FX_FRAME_HOLE_)
            continue;
        thief->frame = &victim->frames[fx__gate_split(&victim->gate, gate)];
        thief->run = (fx_frame_fn)run;
        fx__frame_inherit(thief->frame, heritage);
        fx__count(&thief->seat->rescues);
        return true;
    }
    return false;
}

static bool try_victim(fx_thief *thief, fx_seat *victim) {
    fx__count(&thief->seat->steal_attempts);
    if (take_shared(thief, victim))
        return true;
    /* Until it is time to ask, leave the gate's cache line with its owner. */
    if (!thief->may_ask)
        return false;
    uint64_t gate = atomic_load(&victim->gate.word);
    if (fx__gate_state(gate) == FX_GATE_ARMED)
        return take_private(thief, victim, gate);
    if (fx__gate_state(gate) == FX_GATE_EMPTY || !holds_descendants(victim, thief->ancestor))
        return false;
    if (fx__gate_state(gate) != FX_GATE_OPEN) {
        thief->saw_unanswered |= peek_private(victim, gate) != FX_FRAME_FREE_;
    } else if (!thief->has_asked) {
        /* One ask a sweep, or a single idle thread would disturb all the others. */
        thief->has_asked = true;
        fx__gate_ask(&victim->gate, gate);
    }
    return false;
}

static bool sweep(fx_thief *thief) {
    fx_forkjoin *pool = thief->seat->pool;
    unsigned placed = pool->parallelism, count = atomic_load(&pool->seat_count);
    unsigned home = thief->seat->index < placed ? thief->seat->index : 0;
    fx_set_copy sleepers;
    fx__find_sleepers(pool, &sleepers);
    for (unsigned step = 0; step < count; step++) {
        unsigned index = step;
        if (step < placed)
            index =
                step ? fx__placement_victim(pool->sched->settings.placement, home, step - 1, placed)
                     : home;
        fx_seat *victim =
            index == thief->seat->index ? NULL : fx__seat_in_use(pool, &sleepers, index);
        if (victim && try_victim(thief, victim))
            return true;
    }
    return false;
}

static bool may_rescue(fx_forkjoin *pool, int64_t now) {
    int64_t last = atomic_load(&pool->last_rescue);
    return now - last >= RESCUE_AFTER &&
           atomic_compare_exchange_strong(&pool->last_rescue, &last, now);
}

bool fx__steal(fx_thief *thief) {
    thief->has_asked = thief->saw_unanswered = false;
    if (sweep(thief)) {
        fx__count(&thief->seat->steals);
        FX_PROBE(steal, thief->seat->pool->sched->settings.name, fx__seat_of(thief->frame)->index);
        return true;
    }
    int64_t now = fx_now();
    if (!thief->began)
        thief->began = now;
    int64_t waited = now - thief->began;
    if (thief->saw_unanswered && waited >= RESCUE_AFTER && may_rescue(thief->seat->pool, now))
        fx__rescue(thief->seat->pool);
    /* Ask less and less often, since asking is evidently not helping. */
    if (thief->may_ask)
        thief->next_ask = waited + waited / 4;
    thief->may_ask = waited >= ASK_AFTER && waited >= thief->next_ask;
    return false;
}

static fx_prospect prospect_at(fx_seat *seat, const fx_frame *ancestor) {
    /* The gate first: the owner opens it before it pushes, and notifies after. */
    uint64_t gate = atomic_load(&seat->gate.word);
    fx_job job;
    int64_t index;
    if (peek_shared(seat, ancestor, &job, &index))
        return FX_STEALABLE;
    if (fx__gate_state(gate) == FX_GATE_EMPTY || !holds_descendants(seat, ancestor))
        return FX_NO_PROSPECT;
    /* With no way to rescue its frames, all that we can do is to have asked for them. */
    if (fx__gate_state(gate) == FX_GATE_MARKED && fx__fence_is_lost())
        return FX_NO_PROSPECT;
    if (fx__gate_may_hide(gate))
        return FX_MAYBE_HIDDEN;
    return peek_private(seat, gate) != FX_FRAME_FREE_ ? FX_STEALABLE : FX_NO_PROSPECT;
}

fx_prospect fx__prospect(fx_forkjoin *pool, const fx_frame *ancestor) {
    fx_prospect best = FX_NO_PROSPECT;
    unsigned count = atomic_load(&pool->seat_count);
    fx_set_copy sleepers;
    fx__find_sleepers(pool, &sleepers);
    for (unsigned index = 0; index < count && best != FX_STEALABLE; index++) {
        fx_seat *seat = fx__seat_in_use(pool, &sleepers, index);
        fx_prospect here = seat ? prospect_at(seat, ancestor) : FX_NO_PROSPECT;
        best = MAX(best, here);
    }
    return best;
}

void fx__rescue(fx_forkjoin *pool) {
    uint64_t ticket = atomic_fetch_add(&pool->rescue_tickets, 1) + 1;
    unsigned count = atomic_load(&pool->seat_count);
    bool marked = false;
    fx_set_copy sleepers;
    fx__find_sleepers(pool, &sleepers);
    for (unsigned index = 0; index < count; index++) {
        fx_seat *seat = fx__seat_in_use(pool, &sleepers, index);
        marked |= seat && fx__gate_mark(&seat->gate, ticket);
    }
    if (!marked || !fx__heavy_fence())
        return;
    atomic_fetch_add(&pool->membarriers, 1);
    for (unsigned index = 0; index < count; index++) {
        fx_seat *seat = fx__seat_in_use(pool, &sleepers, index);
        if (seat)
            fx__gate_arm(&seat->gate, ticket);
    }
}
