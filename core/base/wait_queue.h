/* Parkers waiting for one thing, oldest first. Zero is empty. */
#ifndef FX_BASE_WAIT_QUEUE_H
#define FX_BASE_WAIT_QUEUE_H

#include "core/base/lock.h"
#include "core/base/parker.h"

/* How far a wake has got with a node. */
enum {
    FX_NODE_WAITING,
    FX_NODE_CHOSEN, /* out of the queue, and about to be notified */
    FX_NODE_WOKEN,  /* the waker has let go of it */
};

/* Lives on the waiter's stack, and starts zeroed but for the parker. */
typedef struct fx_wait_node {
    struct fx_wait_node *next, *previous; /* a ring */
    fx_parker *parker;
    _Atomic(int) state;
} fx_wait_node;

typedef struct {
    fx_lock lock;
    _Atomic(uint32_t) owed;         /* wakes left to the lock's holder by fx__wake_soon() */
    _Atomic(fx_wait_node *) oldest; /* written under the lock */
} fx_wait_queue;

void fx__wait_queue_add(fx_wait_queue *queue, fx_wait_node *node);

/* These three are for a caller that holds the lock which guards the queue. */
void fx__wait_queue_link(fx_wait_queue *queue, fx_wait_node *node);
void fx__wait_queue_unlink(fx_wait_queue *queue, fx_wait_node *node);

static inline fx_wait_node *fx__oldest(fx_wait_queue *queue) {
    /* Relaxed: the caller's lock pairs with that of the last writer. */
    return atomic_load_explicit(&queue->oldest, memory_order_relaxed);
}

/* The next to have come after `node`, or NULL. Also under the lock. */
static inline fx_wait_node *fx__next_oldest(fx_wait_queue *queue, fx_wait_node *node) {
    return node->next == fx__oldest(queue) ? NULL : node->next;
}

/* Whether a waker has removed the node. Takes an fx_wait_node, which must still be given to
 * fx__wait_queue_remove(). */
bool fx__is_chosen(void *node);

/* Returns false if a waker had already removed the node. */
bool fx__wait_queue_remove(fx_wait_queue *queue, fx_wait_node *node);

/* A waker that changed the condition with a seq_cst write may skip the wake if this is false: a
 * waiter adds itself before it tests the condition. */
static inline bool fx__has_waiters(fx_wait_queue *queue) {
    return atomic_load(&queue->oldest) != NULL;
}

/* Wakes up to `count` waiters and drops the queue's lock, which the caller holds. Changing the
 * condition under that lock lets a waiter free the queue: it need only take the lock first. */
void fx__wake_and_unlock(fx_wait_queue *queue, size_t count);

/* The queue must outlive the call. */
void fx__wake_one(fx_wait_queue *queue);

void fx__wake_all(fx_wait_queue *queue);

/* Wakes one waiter, or all. It never waits for the lock, whose holder may be
 * frozen. The queue must outlive the call, and never be given to fx__wake_and_unlock(). */
void fx__wake_soon(fx_wait_queue *queue, bool all);

#endif
