/* Nodes in order of deadline, ties in order of insertion. For one thread at a time.
 *
 * It is a timing wheel with a tick of one nanosecond. A deadline is read as digits of six bits, and
 * filed under the highest digit in which it differs from `base`. Inserting and removing take
 * constant time, and a node that stays until it is due moves down at most once for each digit.
 * A crowded slot is split ahead of its time, a little in each pop, so no call moves many nodes. */
#ifndef FX_BASE_DEADLINE_QUEUE_H
#define FX_BASE_DEADLINE_QUEUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zero is a node in no queue. */
typedef struct fx_deadline_node {
    struct fx_deadline_node *next, *previous; /* a ring */
    int64_t deadline;
} fx_deadline_node;

typedef struct {
    fx_deadline_node *oldest;        /* of its own ring */
    struct fx_deadline_parts *parts; /* nodes that have been split off, all older than the ring's */
    int64_t earliest;                /* of the nodes it has had since it was last empty */
    int64_t count;                   /* no fewer than the ring has */
} fx_deadline_slot;

enum {
    FX_DEADLINE_LEVELS = 11,
    FX_DEADLINE_SLOTS = 64,
    FX_DEADLINE_CROWD = 1024, /* nodes; moving as many takes 0.1 ms if each misses the cache */
};

/* Zero is empty. An empty queue holds no memory. */
typedef struct {
    int64_t base;             /* a time that has passed; no deadline in the slots is before it */
    int64_t split_at;         /* when a pop should next look for crowded slots; 0 for never */
    fx_deadline_slot overdue; /* inserted with a deadline before `base`; sorted */
    uint64_t occupied[FX_DEADLINE_LEVELS];
    fx_deadline_slot slots[FX_DEADLINE_LEVELS * FX_DEADLINE_SLOTS];
} fx_deadline_queue;

static inline bool fx__deadline_is_queued(const fx_deadline_node *node) {
    return node->next != NULL;
}

/* Returns when to pop by: the deadline, or sooner if the node has crowded its slot. */
int64_t fx__deadline_insert(fx_deadline_queue *queue, fx_deadline_node *node, int64_t deadline);

/* Returns false, and does nothing, if the node is not queued. */
bool fx__deadline_remove(fx_deadline_queue *queue, fx_deadline_node *node);

/* Removes the first node, if its deadline is at or before `now`. */
fx_deadline_node *fx__deadline_pop(fx_deadline_queue *queue, int64_t now);

/* When to pop next; FX_FOREVER if there is nothing to wait for. It is the first deadline, or sooner
 * if an earlier node has been removed or a slot is crowded. After a pop that found nothing it is
 * past `now`. */
int64_t fx__deadline_next(const fx_deadline_queue *queue);

/* Visits every node, those with equal deadlines in order. `visit` may remove the one it is given.
 */
void fx__deadline_each(fx_deadline_queue *queue, void (*visit)(fx_deadline_node *, void *context),
                       void *context);

#endif
