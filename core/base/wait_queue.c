#include "core/base/wait_queue.h"

void fx__wait_queue_unlink(fx_wait_queue *queue, fx_wait_node *node) {
    fx_wait_node *next = node->next;
    /* Relaxed: the lock orders it before the seq_cst store of the next waiter to come first. */
    if (fx__oldest(queue) == node)
        atomic_store_explicit(&queue->oldest, next == node ? (fx_wait_node *)NULL : next,
                              memory_order_relaxed);
    node->previous->next = next;
    next->previous = node->previous;
}

static int state_of(fx_wait_node *node) {
    /* Acquire: pairs with set_state(). */
    return atomic_load_explicit(&node->state, memory_order_acquire);
}

static void set_state(fx_wait_node *node, int state) {
    /* Release: hands the waker's writes, and at last the node and its parker, to state_of(). */
    atomic_store_explicit(&node->state, state, memory_order_release);
}

bool fx__is_chosen(void *node) {
    return state_of(node) != FX_NODE_WAITING;
}

/* Follows every unlock that may leave waiters. A waker adds to `owed` and then tries the lock; we
 * drop the lock and then read `owed`; so one of us pays. */
static void pay_wakes(fx_wait_queue *queue) {
    while (atomic_load(&queue->owed) > 0 && fx__try_lock(&queue->lock))
        fx__wake_and_unlock(queue, atomic_exchange(&queue->owed, 0));
}

void fx__wake_soon(fx_wait_queue *queue, bool all) {
    if (all)
        atomic_fetch_or(&queue->owed, UINT32_C(1) << 31);
    else if (atomic_load(&queue->owed) < UINT32_C(1) << 31)
        atomic_fetch_add(&queue->owed, 1);
    pay_wakes(queue);
}

void fx__wait_queue_link(fx_wait_queue *queue, fx_wait_node *node) {
    fx_wait_node *first = fx__oldest(queue);
    if (first) {
        node->next = first;
        node->previous = first->previous;
        first->previous->next = node;
        first->previous = node;
    } else {
        node->next = node->previous = node;
        atomic_store(&queue->oldest, node);
    }
}

void fx__wait_queue_add(fx_wait_queue *queue, fx_wait_node *node) {
    fx__lock(&queue->lock);
    fx__wait_queue_link(queue, node);
    fx__unlock(&queue->lock);
    pay_wakes(queue);
}

bool fx__wait_queue_remove(fx_wait_queue *queue, fx_wait_node *node) {
    if (state_of(node) == FX_NODE_WOKEN)
        return false;
    fx__lock(&queue->lock);
    bool present = !fx__is_chosen(node);
    if (present)
        fx__wait_queue_unlink(queue, node);
    fx__unlock(&queue->lock);
    pay_wakes(queue);
    return present;
}

void fx__wake_and_unlock(fx_wait_queue *queue, size_t count) {
    fx_resume owed = {NULL, NULL};
    for (fx_wait_node *node; count > 0 && (node = fx__oldest(queue)); count--) {
        fx__resume(owed);
        fx__wait_queue_unlink(queue, node);
        set_state(node, FX_NODE_CHOSEN);
        owed = fx__notify(node->parker);
        set_state(node, FX_NODE_WOKEN);
    }
    /* The last, and usually only, sleeper wakes to find the lock free. */
    fx__unlock(&queue->lock);
    fx__resume(owed);
}

void fx__wake_one(fx_wait_queue *queue) {
    fx__lock(&queue->lock);
    fx__wake_and_unlock(queue, 1);
    pay_wakes(queue);
}

void fx__wake_all(fx_wait_queue *queue) {
    fx__lock(&queue->lock);
    fx__wake_and_unlock(queue, SIZE_MAX);
}
