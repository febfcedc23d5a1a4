#include "forkjoin/seat.h"

#include "core/base/memory.h"
#include "forkjoin/pool.h"

#include <stdlib.h>

enum {
    FRAMES_BYTES = (FX_FRAMES + FX_SPARE_FRAMES) * sizeof(fx_frame),
    EXTENSION = 16, /* frames readied at a time, so that only pages in use cost memory */
    FIRST_DEQUE_SIZE = 64,
};

_Static_assert(sizeof(fx_frame) == FX_GATE_STRIDE, "an open gate is a frame's address");
_Static_assert(FX_FRAMES < 1 << FX_GATE_SPLIT_BITS, "the split fits the gate");
_Static_assert(FX_FRAMES % EXTENSION == 0, "the last extension ends at the spare frames");
_Static_assert(offsetof(fx_seat, gate.word) == 0, "a frame's gate leads to its seat");

const uint64_t fx__frontier_gate = UINT64_MAX, fx__spare_gate = UINT64_MAX;

void fx__spare_frames_init(fx_frame *spares) {
    for (int i = 0; i < FX_SPARE_FRAMES; i++) {
        spares[i].gate = &fx__spare_gate;
        spares[i].parent = spares;
    }
}

static void ready_frames(fx_seat *seat, fx_frame *first) {
    for (int i = 0; i < EXTENSION; i++)
        first[i].gate = (const uint64_t *)seat;
    if (first + EXTENSION == seat->frames + FX_FRAMES)
        fx__spare_frames_init(first + EXTENSION);
    else
        first[EXTENSION].gate = &fx__frontier_gate;
    atomic_fetch_add(&seat->ready, EXTENSION);
}

void fx__seat_extend(fx_frame *frontier) {
    ready_frames(fx__seat_of(frontier - 1), frontier);
}

fx_seat *fx__seat_create(fx_forkjoin *pool, unsigned index) {
    fx_seat *seat = fx__alloc_lines(sizeof *seat);
    if (!seat)
        return NULL;
    seat->frames = fx__map(FRAMES_BYTES);
    if (!seat->frames || fx__deque_init(&seat->deque, FIRST_DEQUE_SIZE) != 0) {
        fx__seat_destroy(seat);
        return NULL;
    }
    seat->cursor = seat->frames;
    seat->pool = pool;
    seat->index = index;
    seat->gate.first_frame = (uintptr_t)seat->frames;
    atomic_init(&seat->gate.word, fx__gate_word(&seat->gate, FX_GATE_EMPTY, 0, 0));
    ready_frames(seat, seat->frames);
    return seat;
}

void fx__seat_destroy(fx_seat *seat) {
    if (!seat)
        return;
    fx__deque_destroy(&seat->deque);
    if (seat->frames)
        fx__unmap(seat->frames, FRAMES_BYTES);
    free(seat);
}

static bool try_lease(fx_seat *seat) {
    return !atomic_load(&seat->leased) && !atomic_exchange(&seat->leased, true);
}

/* Makes sure that seat `index` exists and that thieves look at it. */
static bool add_seat(fx_forkjoin *pool, unsigned index) {
    if (!atomic_load(&pool->seats[index])) {
        fx_seat *seat = fx__seat_create(pool, index), *none = NULL;
        if (!seat)
            return false;
        if (!atomic_compare_exchange_strong(&pool->seats[index], &none, seat))
            fx__seat_destroy(seat);
    }
    atomic_compare_exchange_strong(&pool->seat_count, &index, index + 1);
    return true;
}

fx_seat *fx__seat_lease(fx_forkjoin *pool) {
    if (fx__unlikely(fx__forkjoin_is_serial(pool)))
        return NULL;
    if (try_lease(fx__forkjoin_seat(pool, 0)))
        return fx__forkjoin_seat(pool, 0);
    for (unsigned index = pool->parallelism; index < pool->most_seats; index++) {
        if (index == atomic_load(&pool->seat_count) && !add_seat(pool, index))
            return NULL;
        if (try_lease(fx__forkjoin_seat(pool, index)))
            return fx__forkjoin_seat(pool, index);
    }
    return NULL;
}

void fx__seat_release(fx_seat *seat) {
    /* Release: hands the seat to the exchange in try_lease(). */
    atomic_store_explicit(&seat->leased, false, memory_order_release);
}
