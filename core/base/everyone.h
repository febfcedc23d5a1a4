/* Where a dump or a debugger finds all the process's waiters. */
#ifndef FX_BASE_EVERYONE_H
#define FX_BASE_EVERYONE_H

#include "core/base/roster.h"
#include "core/base/waiter.h"

#include <pthread.h>

typedef struct {
    fx_roster_entry entry;
    fx_waiter *waiter;   /* of the thread's own stack; NULL while it is not listed */
    fx_waiter **current; /* its fx__current */
    pthread_t handle;
} fx_listed_thread;

typedef struct {
    fx_roster threads; /* of fx_listed_thread */
    fx_roster slabs;   /* of fx_stack_slab, which hold the fibers */
    fx_lock visitor;   /* held by whoever walks those, or detains a waiter */
} fx_everyone;

extern fx_everyone fx__everyone;

/* Lists the calling thread, until it ends or is unlisted. */
void fx__list_thread(fx_waiter *waiter);
void fx__unlist_thread(void);

#endif
