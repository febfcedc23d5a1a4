/* A queue's bound, and its list of waiting jobs. Submitters push on a stack, with no lock. Turns
 * take the whole stack at once, which has no ABA problem, and reverse it. */
#include "core/executor/queue/queue.h"

#include <errno.h>

_Static_assert(sizeof(fx_item) <= FX_SMALL_BLOCK, "an item comes from the cache");

static uint64_t read_bound(fx_queue *queue) {
    uint64_t freed = atomic_load(&queue->freed);
    if (queue->hands_off)
        return (uint64_t)queue->concurrency + freed;
    return (uint64_t)queue->capacity + freed + atomic_load(&queue->started);
}

int fx__queue_take_credit(fx_queue *queue, bool even_if_closed) {
    uint64_t word = atomic_load(&queue->accepted);
    do {
        if (fx__unlikely(word & FX_QUEUE_CLOSED) && !even_if_closed)
            return -ESHUTDOWN;
        uint64_t accepted = word & ~FX_QUEUE_CLOSED;
        if (fx__unlikely(accepted >= atomic_load(&queue->allowed))) {
            uint64_t bound = read_bound(queue);
            if (accepted >= bound)
                return FX_PUSH_FULL;
            atomic_store(&queue->allowed, bound);
        }
    } while (!atomic_compare_exchange_weak(&queue->accepted, &word, word + 1));
    return 0;
}

static fx_item *newest_in(uintptr_t posted) {
    return (fx_item *)(posted & ~(uintptr_t)FX_ON_DUTY); // NOLINT(performance-no-int-to-ptr)
}

bool fx__queue_post(fx_queue *queue, fx_item *item, bool with_duty) {
    uintptr_t posted = atomic_load(&queue->posted);
    item->brought_duty = with_duty;
    while (with_duty == !(posted & FX_ON_DUTY)) {
        item->next = newest_in(posted);
        if (atomic_compare_exchange_weak(&queue->posted, &posted, (uintptr_t)item | FX_ON_DUTY))
            return true;
    }
    return false;
}

/* Gives the item at `link`. At the end of the list, it first moves the posted items there. */
static fx_item *item_at(fx_queue *queue, fx_item **link) {
    if (*link || atomic_load(&queue->posted) <= FX_ON_DUTY)
        return *link;
    fx_item *reversed = NULL;
    uint64_t credited = 0;
    for (fx_item *item = newest_in(atomic_exchange(&queue->posted, FX_ON_DUTY)), *next; item;
         item = next) {
        fx__prefetch_write(item->earlier);
        next = item->next;
        item->next = reversed;
        reversed = item;
        credited += fx__job_has_credit(item->job);
    }
    queue->collected += credited;
    return *link = reversed;
}

/* Unlinks an item, and claims its job. */
static bool claim_at(fx_queue *queue, fx_item **link, fx_item *taken) {
    fx_item *item = *link;
    *taken = *item;
    *link = item->next;
    fx__small_block_free(item);
    return fx__executor_claim(&queue->executor, taken->job);
}

bool fx__queue_take(fx_queue *queue, bool only_credited, fx_item *taken) {
    for (fx_item **link = &queue->oldest, *item; (item = item_at(queue, link));) {
        bool has_credit = fx__job_has_credit(item->job);
        if (only_credited && !has_credit) {
            link = &item->next;
        } else if (claim_at(queue, link, taken)) {
            if (has_credit)
                atomic_fetch_add(&queue->started, 1);
            return true;
        }
    }
    return false;
}

bool fx__queue_take_back(fx_queue *queue) {
    fx_item *item = item_at(queue, &queue->oldest);
    if (!item || !item->brought_duty)
        return false;
    fx_job job = item->job;
    queue->oldest = item->next;
    fx__small_block_free(item);
    fx__executor_unnote_due(&queue->executor, job);
    if (fx__job_has_credit(job)) {
        atomic_fetch_add(&queue->freed, 1);
        fx__queue_wake_for_room(queue);
    }
    return true;
}

void fx__queue_sweep(fx_queue *queue) {
    /* It collects only once, so that submitters cannot keep it going. */
    bool collected = false;
    for (fx_item **link = &queue->oldest, dead; *link || !collected;) {
        if (!*link) {
            collected = true;
            item_at(queue, link);
            continue;
        }
        fx_future *future = fx__job_future((*link)->job);
        if (future && fx__future_is_spent(future))
            claim_at(queue, link, &dead);
        else
            link = &(*link)->next;
    }
}

bool fx__queue_is_idle(fx_queue *queue) {
    return fx__counted(&queue->running) == 0 && !fx__queue_has_items(queue) &&
           (atomic_load(&queue->accepted) & ~FX_QUEUE_CLOSED) == queue->collected;
}

bool fx__queue_pass_duty(fx_queue *queue) {
    /* At the limit, the next job to end will come here again. */
    if (!queue->holds_duty || fx__queue_is_at_limit(queue))
        return false;
    queue->holds_duty = false;
    uintptr_t empty = FX_ON_DUTY;
    return queue->oldest || !atomic_compare_exchange_strong(&queue->posted, &empty, 0);
}
