/* The gate: one word that divides a thread's frames into shared ones, below the split, and private
 * ones, which the owner forks and joins without a fence. Whoever moves the split past a frame, by
 * compare-and-swap, has taken it out of the owner's private hands.
 *
 *     owner, at each fork and join        rescuer
 *     store the frame's `run`             fx__gate_mark()
 *     compiler barrier                    membarrier; fx__gate_arm()
 *     load the gate; if it is not open,   load the gate, armed; load `run` at the split
 *     fx__gate_move() before going on     if it is a fork, fx__gate_take()
 *
 * An owner that missed the mark had stored `run` before the membarrier, so the rescuer sees that
 * store. One that saw it replaces the word, which fails any take based on an earlier `run`: tickets
 * are never reused. docs/internals/forkjoin.md has the whole argument. */
#ifndef FX_FORKJOIN_GATE_H
#define FX_FORKJOIN_GATE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    FX_GATE_OPEN,   /* there may be private frames, and nobody has asked for them */
    FX_GATE_EMPTY,  /* the owner says there are none, and will share the next */
    FX_GATE_ASKED,  /* a thief wants some; the owner may not have noticed */
    FX_GATE_MARKED, /* the same, and a rescuer's membarrier is on its way */
    FX_GATE_ARMED,  /* the membarrier is done, so private frames may be taken */
} fx_gate_state;

enum {
    FX_GATE_STATE_SHIFT = 61,
    FX_GATE_SPLIT_BITS = 14,
    FX_GATE_STRIDE = 192, /* bytes from one frame to the next */
};

/* Open, the word is the address of the frame at the split. Otherwise it is state, ticket and split,
 * from the top bit down, and so is above the address of every frame. */
typedef struct {
    _Atomic(uint64_t) word;
    uint64_t first_frame;
} fx_gate;

static inline fx_gate_state fx__gate_state(uint64_t word) {
    return (fx_gate_state)(word >> FX_GATE_STATE_SHIFT);
}

static inline unsigned fx__gate_split(const fx_gate *gate, uint64_t word) {
    if (fx__gate_state(word) == FX_GATE_OPEN)
        return (unsigned)((word - gate->first_frame) / FX_GATE_STRIDE);
    return (unsigned)(word & ((1U << FX_GATE_SPLIT_BITS) - 1));
}

static inline uint64_t fx__gate_ticket(uint64_t word) {
    return (word & ((UINT64_C(1) << FX_GATE_STATE_SHIFT) - 1)) >> FX_GATE_SPLIT_BITS;
}

static inline uint64_t fx__gate_word(const fx_gate *gate, fx_gate_state state, uint64_t ticket,
                                     unsigned split) {
    if (state == FX_GATE_OPEN)
        return gate->first_frame + (uint64_t)split * FX_GATE_STRIDE;
    return (uint64_t)state << FX_GATE_STATE_SHIFT | ticket << FX_GATE_SPLIT_BITS | split;
}

/* Whether the owner could have private frames that nobody can take yet. Nobody may sleep on the
 * strength of such a gate. */
static inline bool fx__gate_may_hide(uint64_t word) {
    return fx__gate_state(word) != FX_GATE_EMPTY && fx__gate_state(word) != FX_GATE_ARMED;
}

/* Owner. Sets the gate open or empty, if it is still `*seen`; else updates `*seen`. */
static inline bool fx__gate_move(fx_gate *gate, uint64_t *seen, fx_gate_state state,
                                 unsigned split) {
    uint64_t word = fx__gate_word(gate, state, 0, split);
    return word == *seen || atomic_compare_exchange_strong(&gate->word, seen, word);
}

/* Thief. Asks the owner of an open gate to share at its next fork or join. */
static inline void fx__gate_ask(fx_gate *gate, uint64_t seen) {
    uint64_t asked = fx__gate_word(gate, FX_GATE_ASKED, 0, fx__gate_split(gate, seen));
    atomic_compare_exchange_strong(&gate->word, &seen, asked);
}

/* Rescuer. Returns whether the gate now bears `ticket`. Older marks are replaced, so that a frozen
 * rescuer holds up nobody; newer ones are not, so that two rescuers cannot undo each other. */
static inline bool fx__gate_mark(fx_gate *gate, uint64_t ticket) {
    uint64_t seen = atomic_load(&gate->word);
    if (!fx__gate_may_hide(seen) ||
        (fx__gate_state(seen) == FX_GATE_MARKED && fx__gate_ticket(seen) > ticket))
        return false;
    uint64_t marked = fx__gate_word(gate, FX_GATE_MARKED, ticket, fx__gate_split(gate, seen));
    return atomic_compare_exchange_strong(&gate->word, &seen, marked);
}

/* Rescuer, after a heavy fence that followed its mark. */
static inline void fx__gate_arm(fx_gate *gate, uint64_t ticket) {
    uint64_t seen = atomic_load(&gate->word);
    if (fx__gate_state(seen) != FX_GATE_MARKED || fx__gate_ticket(seen) != ticket)
        return;
    uint64_t armed = fx__gate_word(gate, FX_GATE_ARMED, ticket, fx__gate_split(gate, seen));
    atomic_compare_exchange_strong(&gate->word, &seen, armed);
}

/* Any thief. Takes the frame at the split of the armed gate `seen`. What the thief read between
 * loading `seen` and a successful take was true of that frame. */
static inline bool fx__gate_take(fx_gate *gate, uint64_t seen) {
    return atomic_compare_exchange_strong(&gate->word, &seen, seen + 1);
}

#endif
