#include "core/base/everyone.h"

fx_everyone fx__everyone;

static _Thread_local fx_listed_thread own;
static pthread_key_t exit_key;
static bool can_list; /* without the two handlers, the list could point to a thread that is gone */

void fx__list_thread(fx_waiter *waiter) {
    fx__unlist_thread();
    if (!can_list || pthread_setspecific(exit_key, &own) != 0)
        return;
    own = (fx_listed_thread){.waiter = waiter, .current = &fx__current, .handle = pthread_self()};
    fx__roster_add(&fx__everyone.threads, &own.entry);
}

void fx__unlist_thread(void) {
    if (own.waiter)
        fx__roster_remove(&fx__everyone.threads, &own.entry);
    own.waiter = NULL;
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
    if (own.waiter)
        fx__roster_add(&fx__everyone.threads, &own.entry);
}

/* Before a program's own constructors, which may make pools. */
__attribute__((constructor(101))) static void watch_exits_and_forks(void) {
    can_list = pthread_atfork(lock_slabs, unlock_slabs, forget_other_threads) == 0 &&
               pthread_key_create(&exit_key, at_thread_exit) == 0;
}
