#include "core/base/deadline_queue.h"

#include "core/base/clock.h"
#include "core/base/cpu.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    DIGIT_BITS = 6,
    NO_SLOT = FX_DEADLINE_LEVELS * FX_DEADLINE_SLOTS,
    SPLIT_LEAD = 2000,    /* nanoseconds allowed for each node: several times what it takes */
    SPLIT_PAUSE = 100000, /* between steps, so that others can get the lock that guards the queue */
};

/* Nodes of one slot, in slots of the level below. It is freed with the last of them. */
typedef struct fx_deadline_parts {
    unsigned level;
    uint64_t occupied;
    fx_deadline_slot slots[FX_DEADLINE_SLOTS];
} fx_deadline_parts;

typedef void visitor(fx_deadline_node *, void *context);

static unsigned digit_of(int64_t deadline, unsigned level) {
    return (unsigned)((uint64_t)deadline >> (level * DIGIT_BITS)) % FX_DEADLINE_SLOTS;
}

/* `base` only moves in ways that leave this unchanged for every queued node. */
static unsigned slot_of(const fx_deadline_queue *queue, int64_t deadline) {
    uint64_t differing = (uint64_t)(deadline ^ queue->base) | 1;
    unsigned level = (unsigned)(63 - __builtin_clzll(differing)) / DIGIT_BITS;
    return level * FX_DEADLINE_SLOTS + digit_of(deadline, level);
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

static int64_t start_of(const fx_deadline_queue *queue, unsigned index) {
    unsigned shift = index / FX_DEADLINE_SLOTS * DIGIT_BITS;
    return queue->slots[index].earliest >> shift << shift;
}

/* ---- One slot */

static bool is_empty(const fx_deadline_slot *slot) {
    return !slot->oldest && !slot->parts;
}

static void link_between(fx_deadline_node *previous, fx_deadline_node *next,
                         fx_deadline_node *node) {
    node->previous = previous;
    node->next = next;
    previous->next = next->previous = node;
}

static void note_deadline(fx_deadline_slot *slot, int64_t deadline) {
    if (deadline < slot->earliest || is_empty(slot))
        slot->earliest = deadline;
}

FX_HOT void append(fx_deadline_slot *slot, fx_deadline_node *node) {
    note_deadline(slot, node->deadline);
    if (slot->oldest) {
        link_between(slot->oldest->previous, slot->oldest, node);
        slot->count++;
    } else {
        slot->oldest = node->next = node->previous = node;
        slot->count = 1;
    }
}

static void insert_overdue(fx_deadline_slot *slot, fx_deadline_node *node) {
    fx_deadline_node *first = slot->oldest;
    if (!first) {
        append(slot, node);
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

/* For a node that is in the slot's own ring, or is not the oldest of another. */
FX_HOT void unlink_from(fx_deadline_slot *slot, fx_deadline_node *node) {
    fx_deadline_node *next = node->next;
    next->previous = node->previous;
    node->previous->next = next;
    node->next = NULL;
    if (slot->oldest == node)
        slot->oldest = next == node ? NULL : next;
}

static void remove_from_parts(fx_deadline_slot *slot, fx_deadline_node *node);

/* A node does not say which ring it is in, but that matters only if it is the oldest there. */
FX_HOT void remove_from(fx_deadline_slot *slot, fx_deadline_node *node) {
    if (fx__unlikely(slot->parts) && slot->oldest != node) {
        remove_from_parts(slot, node);
    } else {
        unlink_from(slot, node);
        slot->count--;
    }
}

static void remove_from_parts(fx_deadline_slot *slot, fx_deadline_node *node) {
    fx_deadline_parts *parts = slot->parts;
    unsigned digit = digit_of(node->deadline, parts->level);
    fx_deadline_slot *part = &parts->slots[digit];
    if (part->parts)
        remove_from_parts(part, node);
    else
        unlink_from(part, node);
    if (is_empty(part))
        parts->occupied &= ~(UINT64_C(1) << digit);
    if (!parts->occupied) {
        free(parts);
        slot->parts = NULL;
    }
}

static void visit_ring(fx_deadline_node *node, visitor *visit, void *context) {
    fx_deadline_node *last = node ? node->previous : NULL;
    for (fx_deadline_node *next; node; node = next) {
        next = node == last ? NULL : node->next;
        visit(node, context);
    }
}

/* A visit may free `slots` by removing their last node, so nothing is read after that. */
static void visit_slots(fx_deadline_slot *slots, uint64_t occupied, visitor *visit, void *context) {
    for (; occupied; occupied &= occupied - 1) {
        fx_deadline_slot slot = slots[__builtin_ctzll(occupied)];
        if (slot.parts)
            visit_slots(slot.parts->slots, slot.parts->occupied, visit, context);
        visit_ring(slot.oldest, visit, context);
    }
}

/* ---- Splitting crowded slots */

static bool is_crowded(const fx_deadline_slot *slot, unsigned level) {
    return slot->oldest && slot->count >= FX_DEADLINE_CROWD && level > 0;
}

/* Without memory the slot stays whole, which only makes its cascade longer. */
static bool add_parts(fx_deadline_slot *slot, unsigned level) {
    if (!slot->parts && (slot->parts = calloc(1, sizeof *slot->parts)))
        slot->parts->level = level - 1;
    return slot->parts;
}

/* Moves the ring's oldest node to the part where it belongs, at any depth, and returns that part.
 */
static fx_deadline_slot *split_off_oldest(fx_deadline_slot *slot, unsigned *level) {
    fx_deadline_node *node = slot->oldest;
    remove_from(slot, node);
    while (slot->parts) {
        note_deadline(slot, node->deadline);
        *level = slot->parts->level;
        unsigned digit = digit_of(node->deadline, *level);
        slot->parts->occupied |= UINT64_C(1) << digit;
        slot = &slot->parts->slots[digit];
    }
    append(slot, node);
    return slot;
}

/* Splits off one node. A part that this crowds is split at once, so a part has a ring or parts of
 * its own, never both. Returns how many nodes were moved. */
static int64_t split_step(fx_deadline_slot *slot) {
    unsigned level = 0;
    fx_deadline_slot *part = split_off_oldest(slot, &level);
    if (!is_crowded(part, level) || !add_parts(part, level))
        return 1;
    int64_t moved = 1;
    for (; part->oldest; moved++)
        split_off_oldest(part, &level);
    return moved;
}

/* As late as is safe, because most nodes are removed long before their time. */
static int64_t split_time(const fx_deadline_queue *queue, unsigned index) {
    return start_of(queue, index) - queue->slots[index].count * SPLIT_LEAD;
}

static int64_t plan_split(fx_deadline_queue *queue, unsigned index, int64_t not_before) {
    int64_t time = MAX(split_time(queue, index), not_before);
    if (!queue->split_at || time < queue->split_at)
        queue->split_at = time;
    return time;
}

/* Moves about a crowd of nodes, from the first slots that need it, and plans the next step. */
static void split_some(fx_deadline_queue *queue, int64_t now) {
    int64_t moved = 0;
    queue->split_at = 0;
    for (unsigned level = 1; level < FX_DEADLINE_LEVELS; level++)
        for (uint64_t left = queue->occupied[level]; left; left &= left - 1) {
            unsigned index = level * FX_DEADLINE_SLOTS + (unsigned)__builtin_ctzll(left);
            fx_deadline_slot *slot = &queue->slots[index];
            bool is_due = is_crowded(slot, level) && split_time(queue, index) <= now;
            while (is_due && moved < FX_DEADLINE_CROWD && slot->oldest && add_parts(slot, level))
                moved += split_step(slot);
            if (is_crowded(slot, level))
                plan_split(queue, index, fx__later(now, SPLIT_PAUSE));
        }
}

/* ---- The wheel */

int64_t fx__deadline_insert(fx_deadline_queue *queue, fx_deadline_node *node, int64_t deadline) {
    node->deadline = deadline;
    if (deadline < queue->base) {
        insert_overdue(&queue->overdue, node);
        return deadline;
    }
    unsigned index = slot_of(queue, deadline);
    fx_deadline_slot *slot = &queue->slots[index];
    if (is_empty(slot))
        flip_occupied(queue, index);
    append(slot, node);
    if (fx__likely(slot->count % FX_DEADLINE_CROWD != 0))
        return deadline;
    int64_t split_at = plan_split(queue, index, fx__later(queue->base, SPLIT_PAUSE));
    return MIN(split_at, deadline);
}

bool fx__deadline_remove(fx_deadline_queue *queue, fx_deadline_node *node) {
    if (!fx__deadline_is_queued(node))
        return false;
    if (node->deadline < queue->base) {
        unlink_from(&queue->overdue, node);
        return true;
    }
    unsigned index = slot_of(queue, node->deadline);
    remove_from(&queue->slots[index], node);
    if (is_empty(&queue->slots[index]))
        flip_occupied(queue, index);
    return true;
}

static void refile(fx_deadline_node *node, void *queue) {
    fx__deadline_insert(queue, node, node->deadline);
}

/* Files the nodes of a slot that `base` has entered on the lower levels, which are empty. */
static void move_down(fx_deadline_queue *queue, fx_deadline_slot slot) {
    for (uint64_t left = slot.parts ? slot.parts->occupied : 0; left; left &= left - 1) {
        fx_deadline_slot part = slot.parts->slots[__builtin_ctzll(left)];
        unsigned index = slot_of(queue, part.earliest);
        if (index / FX_DEADLINE_SLOTS == slot.parts->level) {
            queue->slots[index] = part;
            flip_occupied(queue, index);
        } else {
            move_down(queue, part); /* `base` is in this part too */
        }
    }
    free(slot.parts);
    visit_ring(slot.oldest, refile, queue);
}

/* Moves `base` into the first slot. */
static void cascade(fx_deadline_queue *queue, unsigned index, int64_t now) {
    fx_deadline_slot slot = queue->slots[index];
    queue->slots[index] = (fx_deadline_slot){0};
    flip_occupied(queue, index);
    queue->base = MIN(slot.earliest, now);
    move_down(queue, slot);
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
    if (fx__unlikely(queue->split_at && queue->split_at <= now))
        split_some(queue, now);
    return node;
}

int64_t fx__deadline_next(const fx_deadline_queue *queue) {
    if (queue->overdue.oldest)
        return queue->overdue.oldest->deadline;
    unsigned index = first_slot(queue);
    if (index == NO_SLOT)
        return FX_FOREVER;
    int64_t first = queue->slots[index].earliest;
    return queue->split_at ? MIN(queue->split_at, first) : first;
}

void fx__deadline_each(fx_deadline_queue *queue, void (*visit)(fx_deadline_node *, void *),
                       void *context) {
    visit_ring(queue->overdue.oldest, visit, context);
    for (unsigned level = 0; level < FX_DEADLINE_LEVELS; level++)
        visit_slots(&queue->slots[level * FX_DEADLINE_SLOTS], queue->occupied[level], visit,
                    context);
}
