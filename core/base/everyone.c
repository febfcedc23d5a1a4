#include "core/base/everyone.h"

#include "core/base/sanitizers.h"

fx_everyone fx__everyone;

FX_SHARED_THREAD_LOCAL fx_listed_thread fx__own_listing;
static pthread_key_t exit_key;
static bool can_list; /* without the two handlers, the list could point to a thread that is gone */

void fx__list_thread(fx_waiter *waiter) {
    fx__unlist_thread();
    if (!can_list || pthread_setspecific(exit_key, &fx__own_listing) != 0)
        return;
    fx__own_listing =
        (fx_listed_thread){.waiter = waiter, .current = &fx__current, .handle = pthread_self()};
    fx__roster_add(&fx__everyone.threads, &fx__own_listing.entry);
}

void fx__unlist_thread(void) {
    if (fx__own_listing.waiter)
        fx__roster_remove(&fx__everyone.threads, &fx__own_listing.entry);
    fx__own_listing.waiter = NULL;
}

static void at_thread_exit(void *unused) {
    (void)unused;
    fx__unlist_thread();
}

/* ---- fork() */

static void lock_slabs(void) {
    fx__lock(&fx__everyone.visitor);
    fx__lock(&fx__everyone.slabs.lock);
}

static void unlock_slabs(void) {
    fx__unlock(&fx__everyone.slabs.lock);
    fx__unlock(&fx__everyone.visitor);
}

static void forget_other_threads(void) {
    unlock_slabs();
    fx__everyone.threads = (fx_roster){0};
    if (fx__own_listing.waiter)
        fx__roster_add(&fx__everyone.threads, &fx__own_listing.entry);
}

/* Before a program's own constructors, which may make pools. */
__attribute__((constructor(101))) static void watch_exits_and_forks(void) {
    can_list = pthread_atfork(lock_slabs, unlock_slabs, forget_other_threads) == 0 &&
               pthread_key_create(&exit_key, at_thread_exit) == 0;
}
