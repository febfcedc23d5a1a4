#include "core/sync/contention.h"

#include "core/base/clock.h"

/* In nanoseconds. */
enum {
    FIRST_PAUSE = 250, /* time for a cache line to go to another CPU and come back */
    LAST_PAUSE = 2000, /* which makes the sum about what a sleep and a wake cost */
    NAP = 50000,       /* the kernel's usual timer slack: it gives no shorter sleep */
};

enum {
    RETRIES_BEFORE_NAP = 4 /* enough that a holder which is running rarely wins them all */
};

__attribute__((weak)) void fx__pause_for(int64_t nanoseconds) {
    for (int64_t end = fx_now() + nanoseconds; fx_now() < end;)
        fx__pause();
}

bool fx__retry(bool (*take)(void *), void *arg) {
    for (int64_t pause = FIRST_PAUSE; pause <= LAST_PAUSE; pause *= 2) {
        fx__pause_for(pause);
        if (take(arg))
            return true;
    }
    return false;
}

void fx__outwait(bool (*finished)(void *), void *arg) {
    _Atomic(uint32_t) never_woken = 0;
    for (int retries = 1; !fx__retry(finished, arg); retries++)
        if (retries >= RETRIES_BEFORE_NAP)
            fx__futex_wait(&never_woken, 0, fx__deadline(NAP));
}

int fx__await_turn(fx_wait_queue *queue, fx_wait_node *node, int64_t deadline) {
    /* What is handed to a sleeping thread lies idle until it wakes. */
    if (!node->parker->ops)
        fx__give_way(fx__is_chosen, node, deadline);
    int error = fx__wait(&(fx_wait){
        .ready = fx__is_chosen, .arg = node, .deadline = deadline, .interruptible = true});
    return fx__wait_queue_remove(queue, node) ? error : 0;
}
