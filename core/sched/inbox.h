/* A bounded first-in, first-out queue for many producers and many consumers.
 *
 * A producer takes a ticket with one compare-and-swap on `tail`, which also tests the bound and the
 * flags, and then writes that ticket's slot. A consumer copies written slots and then claims them
 * with one compare-and-swap on `head`. The bound is the user's, who says which tickets it allows.
 *
 * All that is rare is one locked operation, the rebuild, which moves the live jobs to another ring.
 * It grows and shrinks the queue, drops dead jobs, and leaves behind a producer that stalled
 * between its ticket and its write. That producer then starts again. */
#ifndef FX_SCHED_INBOX_H
#define FX_SCHED_INBOX_H

#include "core/base/fence.h"
#include "core/base/lock.h"
#include "core/base/spin.h"
#include "core/sched/ring.h"

#include <sys/param.h>

/* Flags above the ticket in `tail`. Any of them puts it past every limit. */
#define FX_INBOX_CLOSED (UINT64_C(1) << 63) /* for good */
#define FX_INBOX_SHORT (UINT64_C(1) << 62)  /* of consumers: a producer must start one first */
#define FX_INBOX_PAUSED (UINT64_C(1) << 61) /* during a rebuild; set in `head` too */
#define FX_INBOX_FULL (UINT64_C(1) << 60)   /* never stored: names the bound to fx__inbox_push() */
#define FX_TICKET_MASK (FX_INBOX_FULL - 1)

/* The most tickets between two calls of fx__inbox_push(), the checkpoints at which periodic work is
 * done. */
enum {
    FX_INBOX_STRIDE = 128
};

/* Refusals by fx__inbox_push() that are not yet errors. */
enum {
    FX_PUSH_FULL = 1,
    FX_PUSH_SHORT
};

typedef struct {
    /* Whether the bound allows this ticket, which `allowed` does not. If so it raises that.
     * `anyway` says that the push will go ahead whatever the answer. */
    bool (*allows)(void *user, uint64_t ticket, bool anyway);
    bool (*is_dead)(void *user, fx_job); /* needs no consumer; once true, stays true */
    void (*bury)(void *user, fx_job);    /* disposes of a dead job, under the lock */
} fx_inbox_ops;

typedef struct {
    alignas(FX_CACHE_LINE) _Atomic(uint64_t) tail;
    /* Tickets below `allowed` - `lent` are within the bound. Any value that `allowed` has had stays
     * true, provided that it is read before `lent`. */
    _Atomic(int64_t) allowed, lent;
    _Atomic(uint64_t) stride; /* the user may lower it from FX_INBOX_STRIDE */

    alignas(FX_CACHE_LINE) _Atomic(uint64_t) head;

    alignas(FX_CACHE_LINE) _Atomic(fx_ring *) ring;
    _Atomic(uint64_t) voided; /* tickets that carried no job */
    uint64_t least_size;
    const fx_inbox_ops *ops;
    void *user;
    fx_lock lock;
    fx_ring *rings;
    bool all_fence; /* every producer from now on is known to use a real fence */
} fx_inbox;

/* `inbox` starts zeroed. Its first ring is small, so that a pool costs little to make. No later
 * one has fewer slots than `least_size`, a power of two. Returns 0 or -ENOMEM. */
int fx__inbox_init(fx_inbox *inbox, uint64_t least_size, const fx_inbox_ops *ops, void *user);
void fx__inbox_destroy(fx_inbox *inbox);

/* Adds a job, overriding the FX_INBOX_ flags in `ignore`. Success implies a seq_cst write.
 * Returns 0, FX_PUSH_FULL, FX_PUSH_SHORT, -ESHUTDOWN or -ENOMEM. */
int fx__inbox_push(fx_inbox *inbox, fx_job job, uint64_t ignore);

/* Takes up to `most` of the oldest jobs, and gives the ticket of the first. It takes none if the
 * oldest is still being written. */
size_t fx__inbox_claim(fx_inbox *inbox, fx_job *jobs, size_t most, uint64_t *ticket);

/* Leaves behind the producer of the oldest ticket, if that is still `ticket` and unwritten. */
void fx__inbox_skip(fx_inbox *inbox, uint64_t ticket);

/* Gives back the memory of a large ring, if it is empty. */
void fx__inbox_trim(fx_inbox *inbox);

/* Sets FX_INBOX_SHORT, but only at an instant when the inbox is empty. */
bool fx__inbox_set_short_if_empty(fx_inbox *inbox);

/* For fx__inbox_fill(): how many of the `count` tickets from `ticket` a rebuild passed over. They
 * are always the last ones. */
size_t fx__inbox_left_behind(fx_inbox *inbox, fx_ring *ring, uint64_t ticket, size_t count);

static inline uint64_t fx__inbox_tail(fx_inbox *inbox) {
    return atomic_load(&inbox->tail) & FX_TICKET_MASK;
}

static inline uint64_t fx__inbox_head(fx_inbox *inbox) {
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
    fx_job job;
    uint64_t head = fx__inbox_head(inbox);
    return fx__ring_read(atomic_load(&inbox->ring), head + ahead, &job);
}

static inline int64_t fx__inbox_bound(fx_inbox *inbox) {
    int64_t allowed = atomic_load(&inbox->allowed);
    return allowed - atomic_load(&inbox->lent);
}

/* Takes `count` tickets from `tail` on and writes their slots. Returns how many of the jobs are in.
 * `ring` was read after `tail`; every rebuild moves the tail, so if the exchange succeeds it is
 * still the current ring. */
FX_HOT size_t fx__inbox_fill(fx_inbox *inbox, uint64_t tail, fx_ring *ring, const fx_job *jobs,
                             size_t count) {
    enum {
        SLOTS_AHEAD = 24,  /* so that the line has come by the time that we write it */
        WINNERS_RUN = 1000 /* nanoseconds for which a producer that won may keep the tail's line */
    };
    uint64_t ticket = tail & FX_TICKET_MASK;
    if (fx__unlikely(!atomic_compare_exchange_strong(&inbox->tail, &tail, tail + count))) {
        fx__pause_for(WINNERS_RUN);
        return 0;
    }
    for (size_t i = 0; i < count; i++) {
        fx__prefetch_write(fx__ring_slot(ring, ticket + i + SLOTS_AHEAD));
        fx__ring_write(ring, ticket + i, jobs[i]);
    }
    /* Pairs with the heavy fence in the rebuild: it sees our slots, or we see its new ring. */
    fx__light_fence();
    /* Relaxed: that fence orders it, and the lock orders what follows. */
    if (fx__likely(atomic_load_explicit(&inbox->ring, memory_order_relaxed) == ring))
        return count;
    return count - fx__inbox_left_behind(inbox, ring, ticket, count);
}

/* The common case of fx__inbox_push(), for the first few of `count` jobs. Returns how many, and if
 * that is 0 the caller falls back on fx__inbox_push(). */
FX_HOT size_t fx__inbox_try_push(fx_inbox *inbox, const fx_job *jobs, size_t count) {
    for (;;) {
        uint64_t tail = atomic_load(&inbox->tail);
        /* Acquire: pairs with the rebuild, so the ring is whole. */
        fx_ring *ring = atomic_load_explicit(&inbox->ring, memory_order_acquire);
        /* Acquire: pairs with fx__inbox_push(), so the slot's last job has been read. */
        uint64_t limit = atomic_load_explicit(&ring->limit, memory_order_acquire);
        int64_t bound = fx__inbox_bound(inbox);
        if (fx__unlikely(tail >= limit || (int64_t)tail >= bound))
            return 0;
        size_t most = (size_t)(MIN(limit, (uint64_t)bound) - tail);
        size_t pushed = fx__inbox_fill(inbox, tail, ring, jobs, count > 1 ? MIN(count, most) : 1);
        if (fx__likely(pushed))
            return pushed;
    }
}

#endif
