/* Those who are told when a future ends. They form a stack that anyone with a hold may push on, and
 * that whoever ends the future closes. */
#ifndef FX_TASK_LISTENERS_H
#define FX_TASK_LISTENERS_H

#include "core/base/waiter.h"

#include <fastexec/future.h>

/* How many may be nested on one stack. Any more are put off. */
enum {
    FX_MOST_LISTENING = 16
};

/* Told once, on the thread that ends the future. */
typedef struct fx_listener {
    struct fx_listener *next;
    void (*hear)(struct fx_listener *, fx_future *); /* may free the listener */
    union {                                          /* private */
        struct fx_listener *newer; /* in the stack: the one above, or NULL until a removal looks */
        fx_future *source;         /* while the call is put off: a hold */
    };
} fx_listener;

/* Has the listener told when the future ends, which may be now. The caller has a hold. */
void fx__future_listen(fx_future *future, fx_listener *listener);

/* Removes a listener that fx__future_listen() has added, once at most. If true, it will never be
 * told. The caller needs no hold, but the future must last. */
bool fx__future_unlisten(fx_future *future, fx_listener *listener);

/* By whoever ended the future, leaving `word`, and after any wake: tells its listeners, oldest
 * first, and gives up a hold. Past a fixed depth it puts them off until the stack has unwound, so
 * that no chain of futures can exhaust it. */
void fx__future_tell(fx_future *future, uint64_t word);

/* Tells the listeners that the caller has put off. */
void fx__tell_deferred(fx_waiter *self);

#endif
