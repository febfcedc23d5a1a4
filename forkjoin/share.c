#include "forkjoin/share.h"

#include "core/base/fence.h"
#include "core/base/no_cancel.h"
#include "forkjoin/fp_switch.h"
#include "forkjoin/hunt.h"
#include "forkjoin/pool.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    BATCH = 32 /* the most frames shared in one step */
};

static unsigned position(const fx_seat *seat, const fx_frame *frame) {
    size_t index = (size_t)(frame - seat->frames);
    return (unsigned)MIN(index, FX_FRAMES);
}

/* Wakes the sleeping joins that may help with this seat's frames: those of its ancestors. */
static void wake_ancestors(fx_seat *seat) {
    for (fx_frame *frame = fx__seat_heritage(seat).parent; frame; frame = fx__frame_parent(frame)) {
        fx_seat *owner = fx__seat_of(frame);
        if (atomic_load(&owner->awaited) != frame)
            continue;
        /* No lock is needed to keep the parker alive: its join cannot end before we do. */
        fx_resume owed = fx__notify(atomic_load(&owner->sleeper));
        if (owed.parker)
            fx__count(&seat->wakeups);
        fx__resume(owed);
    }
}

static void wake_worker(fx_seat *seat) {
    fx_forkjoin *pool = seat->pool;
    bool spare_may_help = fx__descends(fx__seat_heritage(seat).parent, &pool->submitted);
    fx__idle_wake_one(&pool->sched->idle, pool->parallelism - !spare_may_help);
}

static void push(fx_seat *seat, const fx_job *jobs, size_t count) {
    if (!fx__deque_push(&seat->deque, jobs, count))
        for (size_t i = 0; i < count; i++)
            ((fx_frame *)jobs[i].data)->state = FX_FRAME_KEPT;
    if (fx__unlikely(fx__forkjoin_needs_wake(seat->pool)))
        wake_worker(seat);
    if (fx__unlikely(atomic_load(&seat->pool->sleeping_joins) != 0))
        wake_ancestors(seat);
}

/* Puts frames that the split has just passed into the deque. */
static void publish(fx_seat *seat, unsigned first, unsigned count) {
    fx_heritage heritage = fx__seat_heritage(seat);
    fx_job jobs[BATCH];
    size_t forks = 0;
    for (fx_frame *frame = seat->frames + first; count > 0; count--, frame++) {
        if (frame->run == FX_FRAME_FREE_ || frame->run == FX_FRAME_HOLE_)
            continue;
        fx__frame_inherit(frame, heritage);
        jobs[forks++] = (fx_job){frame->run, frame};
        fx__count(&seat->shared);
    }
    push(seat, jobs, forks);
}

/* Moves the split past `count` frames and publishes them. This is the only way that a gate opens,
 * so whoever sleeps because it was shut is notified. */
static bool try_share(fx_seat *seat, uint64_t *seen, unsigned count) {
    unsigned split = fx__gate_split(&seat->gate, *seen);
    count = MIN(count, BATCH);
    /* Without membarrier no frame could be rescued, so none is left private. */
    fx_gate_state state = fx__has_membarrier() ? FX_GATE_OPEN : FX_GATE_EMPTY;
    if (!fx__gate_move(&seat->gate, seen, state, split + count))
        return false;
    publish(seat, split, count);
    return true;
}

/* Answers thieves with the older half of the private frames below `top`. Returns the split that it
 * found, which no rescuer can now move on the strength of what it read earlier. */
static unsigned answer(fx_seat *seat, unsigned top) {
    uint64_t seen = atomic_load(&seat->gate.word);
    for (;;) {
        unsigned split = fx__gate_split(&seat->gate, seen);
        if (fx__gate_state(seen) == FX_GATE_OPEN)
            return split;
        if (split < top ? try_share(seat, &seen, (top - split + 1) / 2)
                        : fx__gate_move(&seat->gate, &seen, FX_GATE_EMPTY, split))
            return split;
    }
}

void fx__share_all(fx_seat *seat, fx_frame *cursor) {
    for (unsigned top = position(seat, cursor);;) {
        uint64_t seen = atomic_load(&seat->gate.word);
        unsigned split = fx__gate_split(&seat->gate, seen);
        if (split >= top)
            return;
        try_share(seat, &seen, top - split);
    }
}

void fx__declare_empty(fx_seat *seat) {
    uint64_t seen = atomic_load(&seat->gate.word);
    while (!fx__gate_move(&seat->gate, &seen, FX_GATE_EMPTY, fx__gate_split(&seat->gate, seen)))
        continue;
}

/* Makes the youngest frame, which the owner has freed, private again. */
static void lower_split(fx_seat *seat, unsigned split) {
    uint64_t seen = atomic_load(&seat->gate.word);
    fx_gate_state state;
    do
        state = fx__gate_state(seen) == FX_GATE_OPEN ? FX_GATE_OPEN : FX_GATE_EMPTY;
    while (!fx__gate_move(&seat->gate, &seen, state, split));
}

fx_frame *fx_frame_fork_gated(fx_frame *frame) {
    if (frame->gate == &fx__spare_gate)
        return frame->parent;
    if (frame->gate == &fx__frontier_gate)
        fx__seat_extend(frame);
    fx_seat *seat = fx__seat_of(frame);
    answer(seat, position(seat, frame) + 1);
    return frame;
}

static uint32_t state_of(fx_frame *frame) {
    /* Acquire: takes the result from the thief's store in finish(). */
    return __atomic_load_n(&frame->state, __ATOMIC_ACQUIRE);
}

/* Takes a shared frame back from the deque, if it is there. The frames above it are forks of the
 * same task, which is about to wait, so they are run first. */
static bool take_back(fx_seat *seat, fx_frame *frame, fx_frame *cursor) {
    fx_job job;
    while (state_of(frame) == FX_FRAME_PENDING && fx__deque_size(&seat->deque) > 0 &&
           fx__deque_pop(&seat->deque, &job)) {
        fx_frame *popped = job.data;
        if (popped == frame)
            return true;
        if (popped < frame) {
            /* Ours was rescued, which bypasses the deque. */
            push(seat, &job, 1);
            return false;
        }
        ((fx_frame_fn)job.code)(cursor, popped->data);
        popped->state = FX_FRAME_DONE;
    }
    return state_of(frame) == FX_FRAME_KEPT;
}

bool fx_frame_join_gated(fx_frame *frame, fx_frame *cursor) {
    if (frame->gate == &fx__spare_gate)
        return true;
    fx_seat *seat = fx__seat_of(frame);
    unsigned index = position(seat, frame);
    bool youngest = frame + 1 == cursor;
    if (answer(seat, youngest ? index : position(seat, cursor)) <= index)
        return true;

    fx__share_all(seat, cursor);
    bool ours = take_back(seat, frame, cursor);
    if (!ours && state_of(frame) != FX_FRAME_DONE)
        fx__await(seat, frame, cursor);
    if (frame->fp_raised)
        fx__set_fp_flags(fx__fp_flags() | frame->fp_raised);
    frame->fp_raised = 0;
    frame->state = FX_FRAME_PENDING;
    if (youngest)
        lower_split(seat, index);
    return ours;
}

void fx_frame_hole_gated(fx_frame *frame, fx_frame *cursor) {
    if (frame->gate == &fx__spare_gate)
        return;
    fx_seat *seat = fx__seat_of(frame);
    unsigned top = position(seat, cursor);
    if (answer(seat, top) > top)
        lower_split(seat, top);
}

void fx_frame_misuse(const char *task, const char *what) {
    fx__disable_cancel();
    fprintf(stderr, "fastexec: the task %s %s\n", task, what);
    abort();
}
