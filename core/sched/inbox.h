/* A bounded first-in, first-out queue for many producers and many consumers.
 *
 * A producer takes a ticket with one compare-and-swap on `tail`, which also tests the bound and the
 * flags, and then writes that ticket's slot. A consumer copies written slots and then claims them
 * with one compare-and-swap on `head`. A ticket holds a place until its user releases it, which
 * may be long after the claim:
 *
 *     tail - voided - released() <= capacity
 *
 * All that is rare is one locked operation, the rebuild, which moves the live jobs to another ring.
 * It grows and shrinks the queue, drops dead jobs, and leaves behind a producer that stalled
 * between its ticket and its write. That producer then starts again. */
#ifndef FX_SCHED_INBOX_H
#define FX_SCHED_INBOX_H

#include "core/base/fence.h"
#include "core/base/lock.h"
#include "core/sched/ring.h"

/* Flags above the ticket in `tail`. Any of them puts it past every limit. */
#define FX_INBOX_CLOSED (UINT64_C(1) << 63) /* for good */
#define FX_INBOX_GATED (UINT64_C(1) << 62)  /* producers have something to do first */
#define FX_INBOX_PAUSED (UINT64_C(1) << 61) /* during a rebuild; set in `head` too */
#define FX_INBOX_FULL (UINT64_C(1) << 60)   /* never stored: names the bound to fx__inbox_push() */
#define FX_TICKET_MASK (FX_INBOX_FULL - 1)

/* The most tickets between two calls of fx__inbox_push(), where periodic work can be done. */
enum {
    FX_INBOX_STRIDE = 128
};

/* Refusals by fx__inbox_push() that are not yet errors. */
enum {
    FX_PUSH_FULL = 1,
    FX_PUSH_GATED
};

typedef struct {
    uint64_t (*released)(void *user);    /* places given back so far; never falls */
    bool (*is_dead)(void *user, fx_job); /* needs no consumer; once true, stays true */
    void (*bury)(void *user, fx_job);    /* disposes of a dead job, under the lock */
} fx_inbox_ops;

typedef struct {
    alignas(FX_CACHE_LINE) _Atomic(uint64_t) tail;
    _Atomic(uint64_t) allowed; /* cache: tickets below it are within the bound */
    _Atomic(uint64_t) stride;  /* the user may lower it from FX_INBOX_STRIDE */

    alignas(FX_CACHE_LINE) _Atomic(uint64_t) head;

    alignas(FX_CACHE_LINE) _Atomic(fx_ring *) ring;
    _Atomic(uint64_t) voided; /* tickets that carried no job */
    uint64_t capacity;
    uint64_t least_size;
    const fx_inbox_ops *ops;
    void *user;
    fx_lock lock;
    fx_ring *rings;
} fx_inbox;

/* `inbox` starts zeroed. Its first ring is small, so that a pool costs little to make. No later
 * one has fewer slots than `least_size`, a power of two. Returns 0 or -ENOMEM. */
int fx__inbox_init(fx_inbox *inbox, uint64_t capacity, uint64_t least_size, const fx_inbox_ops *ops,
                   void *user);
void fx__inbox_destroy(fx_inbox *inbox);

/* Adds a job, overriding the FX_INBOX_ flags in `ignore`. Success implies a seq_cst write.
 * Returns 0, FX_PUSH_FULL, FX_PUSH_GATED, -ESHUTDOWN or -ENOMEM. */
int fx__inbox_push(fx_inbox *inbox, fx_job job, uint64_t ignore);

/* Takes up to `most` of the oldest jobs, and gives the ticket of the first. It takes none if the
 * oldest is still being written. */
size_t fx__inbox_claim(fx_inbox *inbox, fx_job *jobs, size_t most, uint64_t *ticket);

/* Leaves behind the producer of the oldest ticket, if that is still `ticket` and unwritten. */
void fx__inbox_skip(fx_inbox *inbox, uint64_t ticket);

/* Gives back the memory of a large ring, if it is empty. */
void fx__inbox_trim(fx_inbox *inbox);

/* Sets FX_INBOX_GATED, but only at an instant when the inbox is empty. */
bool fx__inbox_gate_if_empty(fx_inbox *inbox);

/* For fx__inbox_fill(): lets the producer that won keep the tail's cache line for a run of jobs. */
void fx__inbox_back_off(void);

/* For fx__inbox_fill(): whether a rebuild passed over `ticket` of `ring`. */
bool fx__inbox_left_behind(fx_inbox *inbox, fx_ring *ring, uint64_t ticket);

static inline uint64_t fx__inbox_tail(fx_inbox *inbox) {
    return atomic_load(&inbox->tail) & FX_TICKET_MASK;
}

static inline uint64_t fx__inbox_head(fx_inbox *inbox) {
    /* Model: an old head only understates the room and overstates the depth. */
    return atomic_load(&inbox->head) & FX_TICKET_MASK;
}

/* Tickets taken and not claimed, whether or not they are written. */
static inline uint64_t fx__inbox_depth(fx_inbox *inbox) {
    uint64_t head = fx__inbox_head(inbox);
    return fx__inbox_tail(inbox) - head;
}

/* A hint that the slot `ahead` places behind the oldest is written. It leaves the producers' line
 * alone. */
static inline bool fx__inbox_ready(fx_inbox *inbox, uint64_t ahead) {
    /* Model: an old ring only spoils the hint. */
    fx_job job;
    uint64_t head = fx__inbox_head(inbox);
    return fx__ring_read(atomic_load(&inbox->ring), head + ahead, &job);
}

/* Takes the ticket in `tail` and writes its slot. `ring` was read after `tail`; every rebuild moves
 * the tail, so if the exchange succeeds it is still the current ring. */
FX_HOT bool fx__inbox_fill(fx_inbox *inbox, uint64_t tail, fx_ring *ring, fx_job job) {
    enum {
        SLOTS_AHEAD = 24
    };
    uint64_t ticket = tail & FX_TICKET_MASK;
    if (fx__unlikely(!atomic_compare_exchange_strong(&inbox->tail, &tail, tail + 1))) {
        fx__inbox_back_off();
        return false;
    }
    fx__prefetch_write(fx__ring_slot(ring, ticket + SLOTS_AHEAD));
    fx__ring_write(ring, ticket, job);
    /* Pairs with the heavy fence in the rebuild: it sees our slot, or we see its new ring. */
    fx__light_fence();
    /* Relaxed: that fence orders it, and the lock orders what follows. */
    return fx__likely(atomic_load_explicit(&inbox->ring, memory_order_relaxed) == ring) ||
           !fx__inbox_left_behind(inbox, ring, ticket);
}

/* The common case of fx__inbox_push(), which the caller falls back on. */
FX_HOT bool fx__inbox_try_push(fx_inbox *inbox, fx_job job) {
    for (;;) {
        /* Acquire, twice: pairs with the rebuild, so the ring is whole and as new as the tail. */
        uint64_t tail = atomic_load_explicit(&inbox->tail, memory_order_acquire);
        fx_ring *ring = atomic_load_explicit(&inbox->ring, memory_order_acquire);
        /* Acquire: pairs with fx__inbox_push(), so the slot's last job has been read.
         * Model: the checker never lets a load see a store that runs later. */
        if (fx__unlikely(tail >= atomic_load_explicit(&ring->limit, memory_order_acquire)))
            return false;
        if (fx__likely(fx__inbox_fill(inbox, tail, ring, job)))
            return true;
    }
}

#endif
