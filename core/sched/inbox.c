#include "core/sched/inbox.h"

#include <errno.h>

int fx__inbox_init(fx_inbox *inbox, uint64_t least_size, const fx_inbox_ops *ops, void *user) {
    inbox->all_fence = !fx__has_membarrier();
    inbox->least_size = least_size;
    inbox->ops = ops;
    inbox->user = user;
    fx_ring *ring = fx__ring_get(&inbox->rings, NULL, MIN(least_size, FX_RING_SMALL));
    atomic_init(&inbox->stride, FX_INBOX_STRIDE);
    atomic_init(&inbox->ring, ring);
    return ring ? 0 : -ENOMEM;
}

void fx__inbox_destroy(fx_inbox *inbox) {
    fx__ring_free_all(inbox->rings);
}

/* The tickets [head, tail) of a paused inbox. */
typedef struct {
    fx_ring *ring;
    uint64_t head, tail;
} span;

/* Counts the jobs that may need a slot, and says whether any of them is unwritten. */
static uint64_t count_live(fx_inbox *inbox, span old, bool *unwritten) {
    uint64_t live = 0;
    for (uint64_t ticket = old.head; ticket < old.tail; ticket++) {
        fx_job job;
        bool written = fx__ring_read(old.ring, ticket, &job);
        *unwritten |= !written;
        live += !written || !inbox->ops->is_dead(inbox->user, job);
    }
    return live;
}

/* Copies the live jobs, in order, to the tickets just below `end`. Returns the first of those. */
static uint64_t move_live(fx_inbox *inbox, span old, fx_ring *ring, uint64_t end) {
    for (uint64_t ticket = old.tail; ticket-- > old.head;) {
        fx_job job;
        if (!fx__ring_read(old.ring, ticket, &job)) {
            fx__ring_skip(old.ring, ticket);
            atomic_fetch_add(&inbox->voided, 1);
        } else if (inbox->ops->is_dead(inbox->user, job)) {
            inbox->ops->bury(inbox->user, job);
        } else {
            fx__ring_write(ring, --end, job);
        }
    }
    return end;
}

static uint64_t size_for(fx_inbox *inbox, uint64_t live) {
    uint64_t size = inbox->least_size;
    while (size < 2 * live)
        size *= 2;
    return size;
}

/* From here on, each unwritten slot's producer will see the new ring. */
static void warn_producers(fx_inbox *inbox, span old) {
    /* Pairs with the light fence in fx__inbox_fill(). */
    if (fx__heavy_fence() || inbox->all_fence)
        return;
    /* These producers may not know that they must fence, so none can be left behind. Later ones
     * learn it from the end of this rebuild. */
    fx_job job;
    for (uint64_t ticket = old.head; ticket < old.tail; ticket++)
        while (!fx__ring_read(old.ring, ticket, &job))
            fx__nap();
    inbox->all_fence = true;
}

/* Under the lock. Returns false, having changed nothing, if there is no memory. */
static bool rebuild(fx_inbox *inbox) {
    span old;
    old.ring = atomic_load(&inbox->ring);
    old.tail = atomic_fetch_or(&inbox->tail, FX_INBOX_PAUSED) & FX_TICKET_MASK;
    old.head = atomic_fetch_or(&inbox->head, FX_INBOX_PAUSED);

    bool unwritten = false;
    uint64_t size = size_for(inbox, count_live(inbox, old, &unwritten));
    fx_ring *ring = fx__ring_get(&inbox->rings, old.ring, size);
    if (!ring) {
        atomic_fetch_sub(&inbox->tail, FX_INBOX_PAUSED);
        atomic_store(&inbox->head, old.head);
        return false;
    }
    atomic_store(&inbox->ring, ring);
    if (unwritten)
        warn_producers(inbox, old);

    old.ring->first = old.head;
    /* One ticket goes unused, so that both ends move and every stale exchange fails. */
    uint64_t head = move_live(inbox, old, ring, old.tail + 1);
    atomic_fetch_add(&inbox->voided, 1);
    /* The tail first, or the inbox could look empty in between. */
    atomic_fetch_sub(&inbox->tail, FX_INBOX_PAUSED - 1);
    atomic_store(&inbox->head, head);
    fx__ring_rest(old.ring);
    return true;
}

static void await_rebuild(fx_inbox *inbox) {
    fx__lock(&inbox->lock);
    fx__unlock(&inbox->lock);
}

size_t fx__inbox_left_behind(fx_inbox *inbox, fx_ring *ring, uint64_t ticket, size_t count) {
    size_t left = 0;
    fx__lock(&inbox->lock);
    for (size_t i = 0; i < count; i++)
        left += fx__ring_unskip(ring, ticket + i);
    fx__unlock(&inbox->lock);
    return left;
}

/* Tickets below this have a free slot. A first ring that is too small serves for one lap only, so
 * that a warm inbox has done its growing. */
static uint64_t end_of_slots(fx_inbox *inbox, const fx_ring *ring) {
    return (ring->size < inbox->least_size ? 0 : fx__inbox_head(inbox)) + ring->size;
}

static bool grow(fx_inbox *inbox) {
    fx__lock(&inbox->lock);
    uint64_t tail = fx__inbox_tail(inbox);
    bool has_slot = tail < end_of_slots(inbox, atomic_load(&inbox->ring));
    has_slot = has_slot || rebuild(inbox);
    fx__unlock(&inbox->lock);
    return has_slot;
}

void fx__inbox_skip(fx_inbox *inbox, uint64_t ticket) {
    fx__lock(&inbox->lock);
    if (fx__inbox_tail(inbox) > ticket && !fx__inbox_ready(inbox, 0) &&
        fx__inbox_head(inbox) == ticket)
        rebuild(inbox);
    fx__unlock(&inbox->lock);
}

static bool is_oversized(fx_inbox *inbox) {
    return atomic_load(&inbox->ring)->size > FX_RING_KEPT && fx__inbox_depth(inbox) == 0;
}

void fx__inbox_trim(fx_inbox *inbox) {
    if (!is_oversized(inbox))
        return;
    fx__lock(&inbox->lock);
    if (is_oversized(inbox))
        rebuild(inbox);
    fx__unlock(&inbox->lock);
}

static uint64_t cached_end(fx_inbox *inbox, fx_ring *ring, uint64_t ticket) {
    uint64_t end = atomic_load(&ring->end);
    if (ticket >= end) {
        end = end_of_slots(inbox, ring);
        atomic_store(&ring->end, end);
    }
    return end;
}

int fx__inbox_push(fx_inbox *inbox, fx_job job, uint64_t ignore) {
    for (;;) {
        uint64_t tail = atomic_load(&inbox->tail);
        if (tail & FX_INBOX_CLOSED & ~ignore)
            return -ESHUTDOWN;
        if (tail & FX_INBOX_SHORT & ~ignore)
            return FX_PUSH_SHORT;
        if (tail & FX_INBOX_PAUSED) {
            await_rebuild(inbox);
            continue;
        }
        uint64_t ticket = tail & FX_TICKET_MASK;
        bool anyway = ignore & FX_INBOX_FULL;
        if ((int64_t)ticket >= fx__inbox_bound(inbox) &&
            !inbox->ops->allows(inbox->user, ticket, anyway) && !anyway)
            return FX_PUSH_FULL;

        fx_ring *ring = atomic_load(&inbox->ring);
        uint64_t end = cached_end(inbox, ring, ticket);
        if (ticket >= end) {
            if (grow(inbox))
                continue;
            end = fx__inbox_head(inbox) + ring->size; /* a first ring may yet go round again */
            if (ticket >= end)
                return -ENOMEM;
        }
        uint64_t checkpoint = ticket + atomic_load(&inbox->stride);
        atomic_store(&ring->limit, MIN(end, checkpoint));
        if (fx__inbox_fill(inbox, tail, ring, &job, 1))
            return 0;
    }
}

size_t fx__inbox_claim(fx_inbox *inbox, fx_job *jobs, size_t most, uint64_t *ticket) {
    for (;;) {
        uint64_t head = atomic_load(&inbox->head);
        if (head & FX_INBOX_PAUSED) {
            await_rebuild(inbox);
            continue;
        }
        fx_ring *ring = atomic_load(&inbox->ring);
        size_t count = 0;
        while (count < most && fx__ring_read(ring, head + count, &jobs[count]))
            count++;
        /* If the head has not moved then no slot was reused, and our copies are true. */
        *ticket = head;
        if (count == 0 ? atomic_load(&inbox->head) == head
                       : atomic_compare_exchange_strong(&inbox->head, &head, head + count))
            return count;
    }
}

bool fx__inbox_set_short_if_empty(fx_inbox *inbox) {
    uint64_t tail = atomic_load(&inbox->tail);
    return (tail & FX_TICKET_MASK) == fx__inbox_head(inbox) &&
           atomic_compare_exchange_strong(&inbox->tail, &tail, tail | FX_INBOX_SHORT);
}
