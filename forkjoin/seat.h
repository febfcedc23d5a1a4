/* A seat holds the forks of one thread or fiber. A worker keeps its own; anyone else leases one for
 * the length of a call. Seats and their frames last as long as the pool, so a thief may read them
 * before it knows that what it reads is current. */
#ifndef FX_FORKJOIN_SEAT_H
#define FX_FORKJOIN_SEAT_H

#include "core/base/counter.h"
#include "core/base/fp_mode.h"
#include "core/base/waiter.h"
#include "core/sched/deque.h"
#include "forkjoin/gate.h"

#include <fastexec/frame.h>

#include <sys/param.h>

enum {
    FX_FRAMES = 8192,   /* forks that can wait in one seat */
    FX_SPARE_FRAMES = 2 /* after them: where further forks are written, never to be read */
};

/* A frame's `state`. Its joiner puts it back to pending. */
enum {
    FX_FRAME_PENDING,
    FX_FRAME_DONE, /* the result is in the frame */
    FX_FRAME_KEPT  /* below the split, but the deque had no memory for it */
};

/* The caller of a fork-join call, as it was then. It outlasts the call's frames. */
typedef struct fx_origin {
    fx_identity identity;
    fx_fp_mode fp_mode;
} fx_origin;

static inline fx_origin fx__origin_here(void) {
    return (fx_origin){fx__current->record.identity, fx__fp_mode()};
}

static inline bool fx__origin_is_here(const fx_origin *origin) {
    const fx_identity *a = &origin->identity, *b = &fx__current->record.identity;
    return a->cancel == b->cancel && a->stop == b->stop && a->pool == b->pool &&
           a->values == b->values && a->name == b->name && origin->fp_mode == fx__fp_mode();
}

/* What forked work takes from the code that forked it. */
typedef struct {
    fx_frame *parent; /* the nearest stolen frame that it descends from */
    struct fx_group *group;
    const fx_origin *origin;
} fx_heritage;

typedef struct fx_seat {
    /* Thieves poll these two lines. */
    alignas(FX_CACHE_LINE) fx_gate gate;
    fx_deque deque; /* shared frames that nobody has taken */

    alignas(FX_CACHE_LINE) fx_frame *frames;
    _Atomic(unsigned) ready; /* frames whose `gate` is this seat's; no other may be taken */
    fx_forkjoin *pool;
    unsigned index;

    /* The owner, while it sleeps in a join. */
    fx_wait_queue joiner; /* for the thief, whose finishing may end the parker's life */
    _Atomic(fx_frame *) awaited;
    _Atomic(fx_parker *) sleeper; /* for the awaited frame's descendants */

    /* The heritage of every private frame, so it changes only while there are none. */
    alignas(FX_CACHE_LINE) _Atomic(fx_frame *) parent;
    _Atomic(struct fx_group *) group;
    _Atomic(const fx_origin *) origin;

    /* Of the call that has leased it. Seldom changed, so thieves usually have it in their caches.
     */
    alignas(FX_CACHE_LINE) fx_origin first_origin;

    alignas(FX_CACHE_LINE) _Atomic(bool) leased;
    fx_frame *cursor; /* the owner's; only a hint, unless its place says that it is exact */
    fx_counter shared, steal_attempts, steals, rescues, parks, wakeups;
} fx_seat;

/* The `gate` of the first frame never yet used, and of spare frames. Both stop everything. */
extern const uint64_t fx__frontier_gate, fx__spare_gate;

/* NULL if there is no memory. */
fx_seat *fx__seat_create(fx_forkjoin *pool, unsigned index);
void fx__seat_destroy(fx_seat *seat);

/* A seat with no frames in use, or NULL if none can be had. */
fx_seat *fx__seat_lease(fx_forkjoin *pool);
void fx__seat_release(fx_seat *seat);

/* Readies FX_SPARE_FRAMES frames. With the cursor on them, each fork is run by its join. */
void fx__spare_frames_init(fx_frame *spares);

/* Readies the frontier frame and a few after it. */
void fx__seat_extend(fx_frame *frontier);

static inline fx_seat *fx__seat_of(const fx_frame *frame) {
    return (fx_seat *)frame->gate;
}

/* Owner. Finds the cursor, which typed tasks keep to themselves. Frames below the split are in use
 * even if they look free, since their joins may be waiting. */
static inline fx_frame *fx__seat_find_cursor(fx_seat *seat) {
    fx_frame *split = &seat->frames[fx__gate_split(&seat->gate, atomic_load(&seat->gate.word))];
    fx_frame *full = seat->frames + FX_FRAMES, *cursor = MAX(split, MIN(seat->cursor, full));
    while (cursor > split && cursor[-1].run == FX_FRAME_FREE_)
        cursor--;
    while (cursor < full && cursor->run != FX_FRAME_FREE_)
        cursor++;
    return cursor;
}

/* Relaxed, here and below: a rescuer reads these after its acquire load of a frame's `run`, which
 * pairs with the fork that followed the stores. Other readers use them only as hints. */
static inline fx_heritage fx__seat_heritage(fx_seat *seat) {
    /* Acquire: pairs with the release below. */
    return (fx_heritage){atomic_load_explicit(&seat->parent, memory_order_acquire),
                         atomic_load_explicit(&seat->group, memory_order_relaxed),
                         atomic_load_explicit(&seat->origin, memory_order_relaxed)};
}

static inline void fx__seat_set_heritage(fx_seat *seat, fx_heritage heritage) {
    /* Release: pairs with the acquire above. */
    atomic_store_explicit(&seat->parent, heritage.parent, memory_order_release);
    atomic_store_explicit(&seat->group, heritage.group, memory_order_relaxed);
    atomic_store_explicit(&seat->origin, heritage.origin, memory_order_relaxed);
}

/* Makes the caller the origin of a seat that has no frames. */
static inline void fx__seat_begin(fx_seat *seat, fx_frame *parent, struct fx_group *group) {
    if (!fx__origin_is_here(&seat->first_origin))
        seat->first_origin = fx__origin_here();
    fx__seat_set_heritage(seat, (fx_heritage){parent, group, &seat->first_origin});
}

static inline fx_frame *fx__frame_parent(const fx_frame *frame) {
    /* Acquire: pairs with fx__frame_inherit(). A stale read is followed by a steal that fails, but
     * the walk first reads the frame that it names, whose seat may only just have been mapped. */
    return __atomic_load_n(&frame->parent, __ATOMIC_ACQUIRE);
}

static inline void fx__frame_inherit(fx_frame *frame, fx_heritage heritage) {
    /* Release: pairs with fx__frame_parent(). */
    __atomic_store_n(&frame->parent, heritage.parent, __ATOMIC_RELEASE);
    frame->group = heritage.group;
    frame->origin = heritage.origin;
}

#endif
