#include "core/sync/contention.h"

/* In nanoseconds. */
enum {
    FIRST_PAUSE = 250, /* time for a cache line to go to another CPU and come back */
    LAST_PAUSE = 2000, /* which makes the sum about what a sleep and a wake cost */
};

enum {
    RETRIES_BEFORE_NAP = 4 /* enough that a holder which is running rarely wins them all */
};

bool fx__retry(bool (*take)(void *), void *arg) {
    for (int64_t pause = FIRST_PAUSE; pause <= LAST_PAUSE; pause *= 2) {
        fx__pause_for(pause);
        if (take(arg))
            return true;
    }
    return false;
}

void fx__outwait(bool (*finished)(void *), void *arg) {
    for (int retries = 1; !fx__retry(finished, arg); retries++)
        if (retries >= RETRIES_BEFORE_NAP)
            fx__nap();
}

int fx__await_turn(fx_wait_queue *queue, fx_wait_node *node, int64_t deadline,
                   fx_wait_reason reason, void *object) {
    /* What is handed to a sleeping thread lies idle until it wakes. */
    if (!node->parker->ops)
        fx__give_way(fx__is_chosen, node, deadline);
    int error = fx__wait(&(fx_wait){.ready = fx__is_chosen,
                                    .arg = node,
                                    .deadline = deadline,
                                    .interruptible = true,
                                    .reason = reason,
                                    .object = object});
    return fx__wait_queue_remove(queue, node) ? error : 0;
}
