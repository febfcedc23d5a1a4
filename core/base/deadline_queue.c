#include "core/base/deadline_queue.h"

#include <fastexec/time.h>

enum {
    DIGIT_BITS = 6,
    NO_SLOT = FX_DEADLINE_LEVELS * FX_DEADLINE_SLOTS
};

/* `base` only moves in ways that leave this unchanged for every queued node. */
static unsigned slot_of(const fx_deadline_queue *queue, int64_t deadline) {
    uint64_t differing = (uint64_t)(deadline ^ queue->base) | 1;
    unsigned level = (unsigned)(63 - __builtin_clzll(differing)) / DIGIT_BITS;
    unsigned digit = (unsigned)((uint64_t)deadline >> (level * DIGIT_BITS)) % FX_DEADLINE_SLOTS;
    return level * FX_DEADLINE_SLOTS + digit;
}

static unsigned first_slot(const fx_deadline_queue *queue) {
    for (unsigned level = 0; level < FX_DEADLINE_LEVELS; level++)
        if (queue->occupied[level])
            return level * FX_DEADLINE_SLOTS + (unsigned)__builtin_ctzll(queue->occupied[level]);
    return NO_SLOT;
}

static void flip_occupied(fx_deadline_queue *queue, unsigned index) {
    queue->occupied[index / FX_DEADLINE_SLOTS] ^= UINT64_C(1) << (index % FX_DEADLINE_SLOTS);
}

static void link_between(fx_deadline_node *previous, fx_deadline_node *next,
                         fx_deadline_node *node) {
    node->previous = previous;
    node->next = next;
    previous->next = next->previous = node;
}

static void insert_overdue(fx_deadline_slot *slot, fx_deadline_node *node) {
    fx_deadline_node *first = slot->oldest;
    if (!first) {
        slot->oldest = node->next = node->previous = node;
        return;
    }
    fx_deadline_node *previous = first->previous;
    if (node->deadline < first->deadline)
        slot->oldest = node;
    else
        while (previous->deadline > node->deadline)
            previous = previous->previous;
    link_between(previous, previous->next, node);
}

void fx__deadline_insert(fx_deadline_queue *queue, fx_deadline_node *node, int64_t deadline) {
    node->deadline = deadline;
    if (deadline < queue->base) {
        insert_overdue(&queue->overdue, node);
        return;
    }
    unsigned index = slot_of(queue, deadline);
    fx_deadline_slot *slot = &queue->slots[index];
    if (!slot->oldest) {
        *slot = (fx_deadline_slot){node, deadline};
        node->next = node->previous = node;
        flip_occupied(queue, index);
        return;
    }
    link_between(slot->oldest->previous, slot->oldest, node);
    if (deadline < slot->earliest)
        slot->earliest = deadline;
}

/* Returns whether that emptied the slot. */
static bool unlink_from(fx_deadline_slot *slot, fx_deadline_node *node) {
    fx_deadline_node *next = node->next;
    next->previous = node->previous;
    node->previous->next = next;
    node->next = NULL;
    if (slot->oldest == node)
        slot->oldest = next == node ? NULL : next;
    return next == node;
}

bool fx__deadline_remove(fx_deadline_queue *queue, fx_deadline_node *node) {
    if (!fx__deadline_is_queued(node))
        return false;
    if (node->deadline < queue->base) {
        unlink_from(&queue->overdue, node);
        return true;
    }
    unsigned index = slot_of(queue, node->deadline);
    if (unlink_from(&queue->slots[index], node))
        flip_occupied(queue, index);
    return true;
}

static void visit_ring(fx_deadline_node *node, void (*visit)(fx_deadline_node *, void *),
                       void *context) {
    fx_deadline_node *last = node ? node->previous : NULL;
    for (fx_deadline_node *next; node; node = next) {
        next = node == last ? NULL : node->next;
        visit(node, context);
    }
}

static void refile(fx_deadline_node *node, void *queue) {
    fx__deadline_insert(queue, node, node->deadline);
}

/* Moves `base` into the first slot, whose nodes then belong on lower levels. */
static void cascade(fx_deadline_queue *queue, unsigned index, int64_t now) {
    fx_deadline_slot slot = queue->slots[index];
    queue->slots[index].oldest = NULL;
    flip_occupied(queue, index);
    queue->base = slot.earliest < now ? slot.earliest : now;
    visit_ring(slot.oldest, refile, queue);
}

static int64_t start_of(const fx_deadline_queue *queue, unsigned index) {
    unsigned shift = index / FX_DEADLINE_SLOTS * DIGIT_BITS;
    return queue->slots[index].earliest >> shift << shift;
}

static fx_deadline_node *first_due(fx_deadline_queue *queue, int64_t now) {
    if (queue->overdue.oldest)
        return queue->overdue.oldest->deadline <= now ? queue->overdue.oldest : NULL;
    while (now >= queue->base) {
        unsigned index = first_slot(queue);
        if (index == NO_SLOT || start_of(queue, index) > now) {
            queue->base = now;
            break;
        }
        if (index < FX_DEADLINE_SLOTS)
            return queue->slots[index].oldest;
        cascade(queue, index, now);
    }
    return NULL;
}

fx_deadline_node *fx__deadline_pop(fx_deadline_queue *queue, int64_t now) {
    fx_deadline_node *node = first_due(queue, now);
    if (node)
        fx__deadline_remove(queue, node);
    return node;
}

int64_t fx__deadline_next(const fx_deadline_queue *queue) {
    if (queue->overdue.oldest)
        return queue->overdue.oldest->deadline;
    unsigned index = first_slot(queue);
    return index == NO_SLOT ? FX_FOREVER : queue->slots[index].earliest;
}

void fx__deadline_each(fx_deadline_queue *queue, void (*visit)(fx_deadline_node *, void *),
                       void *context) {
    visit_ring(queue->overdue.oldest, visit, context);
    for (unsigned level = 0; level < FX_DEADLINE_LEVELS; level++)
        for (uint64_t left = queue->occupied[level]; left; left &= left - 1) {
            unsigned index = level * FX_DEADLINE_SLOTS + (unsigned)__builtin_ctzll(left);
            visit_ring(queue->slots[index].oldest, visit, context);
        }
}
