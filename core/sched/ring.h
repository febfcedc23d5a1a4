/* The inbox's storage: a slot for each ticket, modulo a power of two. A slot carries the parity of
 * its lap, so a reader can tell that it is written without anyone having to clear it. */
#ifndef FX_SCHED_RING_H
#define FX_SCHED_RING_H

#include "core/base/cpu.h"
#include "core/sched/job.h"

#include <stdbool.h>
#include <stddef.h>

/* A ring stays mapped until its inbox is destroyed, since a reader may be frozen in it. */
typedef struct fx_ring {
    uint64_t size;
    fx_slot *slots;

    /* Under the inbox's lock. */
    struct fx_ring *next;
    uint64_t first;    /* the head when it was last left; skipped slots are within one lap of it */
    uint64_t *skipped; /* a bit for each slot whose producer was left behind and has yet to write */
    size_t skipped_count;
    bool blank;

    /* Producers' caches. An old value is only smaller, and so safe. */
    alignas(FX_CACHE_LINE) _Atomic(uint64_t) end; /* tickets below it have a free slot */
    _Atomic(uint64_t) limit;                      /* the same, or the next checkpoint */
} fx_ring;

enum {
    FX_RING_SMALL = 256,  /* up to this, a ring is on the heap */
    FX_RING_KEPT = 65536, /* above this (1 MiB), it gives its memory back when it is not needed */
};

/* Reuses a blank ring of the list, other than `current`, or adds one. NULL if there is no memory.
 */
fx_ring *fx__ring_get(fx_ring **list, const fx_ring *current, uint64_t size);

/* Says that a ring is out of use, apart from its skipped slots. */
void fx__ring_rest(fx_ring *ring);

void fx__ring_free_all(fx_ring *list);

void fx__ring_skip(fx_ring *ring, uint64_t ticket);

/* Returns whether `ticket` was skipped, and forgets that. */
bool fx__ring_unskip(fx_ring *ring, uint64_t ticket);

static inline fx_slot *fx__ring_slot(const fx_ring *ring, uint64_t ticket) {
    return &ring->slots[ticket & (ring->size - 1)];
}

static inline uintptr_t fx__ring_lap(const fx_ring *ring, uint64_t ticket) {
    return (ticket & ring->size) ? 2 : 1;
}

static inline void fx__ring_write(const fx_ring *ring, uint64_t ticket, fx_job job) {
    fx_slot *slot = fx__ring_slot(ring, ticket);
    uintptr_t code = job.code << 2 | fx__ring_lap(ring, ticket);
    /* Relaxed: published by the store of code. */
    atomic_store_explicit(&slot->data, job.data, memory_order_relaxed);
    /* Release: hands data, and all that the job points to, to the acquire in fx__ring_read(). */
    atomic_store_explicit(&slot->code, code, memory_order_release);
}

/* False if the ticket's slot is not written yet. */
static inline bool fx__ring_read(const fx_ring *ring, uint64_t ticket, fx_job *job) {
    fx_slot *slot = fx__ring_slot(ring, ticket);
    uintptr_t lap = fx__ring_lap(ring, ticket);
    /* Acquire: pairs with the release in fx__ring_write(). */
    uintptr_t code = atomic_load_explicit(&slot->code, memory_order_acquire);
    job->code = code >> 2;
    /* Relaxed: ordered by the load of code. */
    job->data = atomic_load_explicit(&slot->data, memory_order_relaxed);
    return (code & 3) == lap;
}

#endif
