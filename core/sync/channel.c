/* A ring with a lock at each end, so that senders and receivers run side by side. Whatever involves
 * a waiter takes both locks. While a receiver waits the ring is empty, and while a sender waits it
 * is full, because a partner finishes the waiter's call for it. */
#include "core/sync/channel.h"

#include "core/base/budget.h"
#include "core/base/container.h"
#include "core/base/error.h"
#include "core/sync/contention.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* In nanoseconds. See let_partner_get_ahead(). */
enum {
    PAUSE_PER_ITEM = 8,
    LEAST_PAUSE = 128, /* in less, no cache line would arrive */
    MOST_PAUSE = 2000, /* about what it costs to park and be woken from another CPU */
};

enum {
    SEND = FX_CASE_SEND,
    RECEIVE = FX_CASE_RECEIVE
};

/* Written under its lock. */
typedef struct {
    alignas(FX_CACHE_LINE) atomic_bool locked;
    _Atomic(uint64_t) moved; /* items that have passed this end of the ring */
    uint64_t limit;          /* what `moved` could reach when we last looked at the other end */
    size_t offset;           /* of the next slot */
    uint64_t waited_at;      /* `moved` when a caller last had to wait here */
    bool served_locally;     /* that caller's partner shared its thread */
} channel_end;

struct fx_channel {
    size_t item_size, capacity, ring_size;
    /* These change under both ends' locks, so either is enough to read them. */
    atomic_bool closed;
    fx_wait_queue offers[2]; /* by kind; their own locks are not used */
    channel_end ends[2];
    char ring[];
};

static int opposite(int kind) {
    return kind == SEND ? RECEIVE : SEND;
}

/* ---- Locks. An unlock is a plain store, which halves the cost of a send, and so wakes nobody. */

static bool try_lock(channel_end *end) {
    /* Acquire: pairs with unlock(). */
    return !atomic_exchange_explicit(&end->locked, true, memory_order_acquire);
}

static bool lock_if_free(void *arg) {
    channel_end *end = arg;
    return !atomic_load(&end->locked) && try_lock(end);
}

static void lock(channel_end *end) {
    if (fx__unlikely(!try_lock(end)))
        fx__outwait(lock_if_free, end);
}

static void unlock(channel_end *end) {
    /* Release: hands all that the lock guards to try_lock(). */
    atomic_store_explicit(&end->locked, false, memory_order_release);
}

/* Without a ring nobody takes one lock alone, so one does for both. */
static void lock_both(fx_channel *channel) {
    lock(&channel->ends[SEND]);
    if (channel->capacity)
        lock(&channel->ends[RECEIVE]);
}

static void unlock_both(fx_channel *channel) {
    if (channel->capacity)
        unlock(&channel->ends[RECEIVE]);
    unlock(&channel->ends[SEND]);
}

/* ---- The ring, under the lock of the end that is used */

static uint64_t moved(channel_end *end) {
    /* Acquire: pairs with move(), so that we use a slot only after the other end has. */
    return atomic_load_explicit(&end->moved, memory_order_acquire);
}

FX_HOT bool can_move(fx_channel *channel, int kind) {
    channel_end *end = &channel->ends[kind];
    if (moved(end) == end->limit)
        end->limit = moved(&channel->ends[opposite(kind)]) + (kind == SEND ? channel->capacity : 0);
    return moved(end) != end->limit;
}

FX_HOT void copy(const fx_channel *channel, int kind, void *item, void *slot) {
    void *to = kind == SEND ? slot : item;
    const void *from = kind == SEND ? item : slot;
    if (channel->item_size == sizeof(void *)) /* the usual size needs no call */
        memcpy(to, from, sizeof(void *));
    else if (channel->item_size)
        memcpy(to, from, channel->item_size);
}

/* Moves an item into the ring or out of it, unless it is full or empty. */
FX_HOT bool move(fx_channel *channel, int kind, void *item) {
    if (!can_move(channel, kind))
        return false;
    channel_end *end = &channel->ends[kind];
    copy(channel, kind, item, channel->ring + end->offset);
    size_t next = end->offset + channel->item_size;
    end->offset = next == channel->ring_size ? 0 : next;
    /* Release: hands the slot to moved() at the other end. */
    atomic_store_explicit(&end->moved, moved(end) + 1, memory_order_release);
    return true;
}

/* ---- Waiters, under both locks */

static const void *this_thread(void) {
    return &fx__current; /* the address of any thread-local would do */
}

static fx_offer *offer_of(fx_wait_node *node) {
    return FX_CONTAINER_OF(node, fx_offer, node);
}

/* Takes out the oldest offer whose choice we can decide, and the spent ones ahead of it. */
static fx_offer *claim(fx_wait_queue *offers) {
    for (fx_wait_node *node; (node = fx__oldest(offers));) {
        fx__wait_queue_unlink(offers, node);
        node->next = NULL;
        int open = FX_CHOICE_OPEN;
        if (atomic_compare_exchange_strong(&offer_of(node)->choice->state, &open,
                                           FX_CHOICE_CLAIMED))
            return offer_of(node);
    }
    return NULL;
}

static fx_resume serve(fx_offer *offer, int result) {
    fx_choice *choice = offer->choice;
    choice->result = result;
    choice->taken = offer;
    fx_resume owed = fx__notify(offer->node.parker);
    /* Release: hands the item, the choice and the parker back to is_served() in the waiter. */
    atomic_store_explicit(&choice->state, FX_CHOICE_SERVED, memory_order_release);
    return owed;
}

/* A closed channel has no offers. */
static int exchange(fx_channel *channel, int kind, void *item, fx_resume *owed) {
    bool closed = atomic_load(&channel->closed);
    if (closed && kind == SEND)
        return -EPIPE;
    fx_offer *partner = claim(&channel->offers[opposite(kind)]);
    if (!partner)
        return move(channel, kind, item) ? 0 : closed ? -EPIPE : -EAGAIN;
    /* A waiting sender's item goes behind those in the ring. */
    if (kind == RECEIVE && move(channel, RECEIVE, item))
        move(channel, SEND, partner->item);
    else
        copy(channel, kind, item, partner->item);
    if (channel->capacity)
        channel->ends[opposite(kind)].served_locally = partner->thread == this_thread();
    *owed = serve(partner, 0);
    return 0;
}

__attribute__((noinline)) static int try_with_both(fx_channel *channel, int kind, void *item) {
    fx_resume owed = {NULL, NULL};
    lock_both(channel);
    int result = exchange(channel, kind, item, &owed);
    unlock_both(channel);
    fx__resume(owed);
    return result;
}

FX_HOT bool needs_both(fx_channel *channel, int kind) {
    return fx__has_waiters(&channel->offers[opposite(kind)]) || atomic_load(&channel->closed);
}

FX_HOT int try_now(fx_channel *channel, int kind, void *item) {
    if (!channel->capacity)
        return needs_both(channel, kind) ? try_with_both(channel, kind, item) : -EAGAIN;
    channel_end *end = &channel->ends[kind];
    lock(end);
    bool alone = !needs_both(channel, kind);
    bool done = alone && move(channel, kind, item);
    unlock(end);
    if (!alone)
        return try_with_both(channel, kind, item);
    return done ? 0 : -EAGAIN;
}

int fx__channel_try(fx_channel *channel, int kind, void *item) {
    return kind == SEND ? try_now(channel, SEND, item) : try_now(channel, RECEIVE, item);
}

/* A select may offer both to send and to receive, and is not its own partner. */
static bool has_partner(fx_wait_queue *offers, const fx_choice *mine) {
    for (fx_wait_node *node = fx__oldest(offers); node; node = fx__next_oldest(offers, node))
        if (offer_of(node)->choice != mine)
            return true;
    return false;
}

bool fx__channel_offer(fx_channel *channel, int kind, fx_offer *offer) {
    lock_both(channel);
    bool must_wait = !atomic_load(&channel->closed) && !can_move(channel, kind) &&
                     !has_partner(&channel->offers[opposite(kind)], offer->choice);
    if (must_wait) {
        offer->thread = this_thread();
        fx__wait_queue_link(&channel->offers[kind], &offer->node);
        channel->ends[kind].waited_at = moved(&channel->ends[kind]);
    }
    unlock_both(channel);
    return must_wait;
}

void fx__channel_withdraw(fx_channel *channel, int kind, fx_offer *offer) {
    lock_both(channel);
    if (offer->node.next) /* else claim() has dropped it */
        fx__wait_queue_unlink(&channel->offers[kind], &offer->node);
    unlock_both(channel);
}

/* ---- The public calls */

int fx_channel_create(fx_channel **channel, size_t item_size, size_t capacity) {
    if (!channel)
        return fx__fail(-EINVAL, "there is nowhere to put the channel");
    if (item_size > PTRDIFF_MAX / MAX(capacity, 1))
        return fx__fail(-EINVAL, "item_size (%zu) times capacity (%zu) is too large", item_size,
                        capacity);
    size_t ring_size = item_size * capacity;
    /* The ring is not cleared, so a large one costs memory only as it is used. */
    fx_channel *made =
        aligned_alloc(FX_CACHE_LINE, sizeof *made + roundup(ring_size, (size_t)FX_CACHE_LINE));
    if (!made)
        return -ENOMEM;
    *made = (fx_channel){.item_size = item_size, .capacity = capacity, .ring_size = ring_size};
    *channel = made;
    return 0;
}

void fx_channel_destroy(fx_channel *channel) {
    if (channel)
        lock_both(channel); /* the caller's partner may not have let go yet */
    free(channel);
}

void fx_channel_close(fx_channel *channel) {
    if (!channel)
        return;
    fx_resume owed = {NULL, NULL};
    lock_both(channel);
    atomic_store(&channel->closed, true);
    for (int kind = SEND; kind <= RECEIVE; kind++)
        for (fx_offer *offer; (offer = claim(&channel->offers[kind]));) {
            fx__resume(owed);
            owed = serve(offer, -EPIPE);
        }
    unlock_both(channel);
    fx__resume(owed);
}

bool fx__channel_needs_item(const fx_channel *channel) {
    return channel->item_size > 0;
}

/* After a run of items that needed no wait, the partner is probably busy on another CPU. Leaving it
 * alone for a moment is cheaper than a wake, and the items then cross in whole cache lines. The
 * pause grows with the run, so a wrong guess adds little to the cost of each item. */
static bool let_partner_get_ahead(channel_end *end) {
    lock(end);
    uint64_t run = end->served_locally ? 0 : moved(end) - end->waited_at;
    unlock(end);
    if (run < LEAST_PAUSE / PAUSE_PER_ITEM || !fx__may_spin())
        return false;
    fx__pause_for((int64_t)MIN(run, MOST_PAUSE / PAUSE_PER_ITEM) * PAUSE_PER_ITEM);
    return true;
}

__attribute__((noinline)) static int await_transfer(fx_channel *channel, int kind, void *item,
                                                    int64_t timeout) {
    if (timeout > 0 && channel->capacity && let_partner_get_ahead(&channel->ends[kind])) {
        int result = fx__channel_try(channel, kind, item);
        if (result != -EAGAIN)
            return result;
    }
    size_t chosen;
    return fx__select_wait(&(fx_case){kind, channel, item, NULL}, 1, timeout, &chosen);
}

FX_HOT int transfer(fx_channel *channel, int kind, void *item, int64_t timeout) {
    if (!channel)
        return fx__fail(-EINVAL, "the channel is NULL");
    if (!item && fx__channel_needs_item(channel))
        return fx__fail(-EINVAL, "the item is NULL");
    fx__spend_budget(timeout);
    int result = try_now(channel, kind, item);
    return result == -EAGAIN ? await_transfer(channel, kind, item, timeout) : result;
}

int fx_channel_send(fx_channel *channel, const void *item, int64_t timeout) {
    return transfer(channel, SEND, (void *)item, timeout);
}

int fx_channel_receive(fx_channel *channel, void *item, int64_t timeout) {
    return transfer(channel, RECEIVE, item, timeout);
}
