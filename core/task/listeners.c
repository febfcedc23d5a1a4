#include "core/base/unwind.h"
#include "core/task/future.h"

#include <assert.h>

/* The top of the stack once it is closed. */
static fx_listener closed;

static fx_listener *reversed(fx_listener *list) {
    fx_listener *result = NULL;
    for (fx_listener *next; list; list = next) {
        next = list->next;
        list->next = result;
        result = list;
    }
    return result;
}

/* Each listener that is put off keeps a hold, and the last takes the caller's. */
static void put_off(fx_waiter *self, fx_future *future, fx_listener *listeners) {
    for (fx_listener *next; listeners; listeners = next) {
        next = listeners->next;
        listeners->source = next ? fx_future_retain(future) : future;
        listeners->next = self->deferred;
        self->deferred = listeners;
    }
}

void fx__tell_deferred(fx_waiter *self) {
    FX_NO_UNWIND();
    for (fx_listener *listener; (listener = self->deferred);) {
        fx_future *source = listener->source;
        self->deferred = listener->next;
        listener->hear(listener, source);
        fx_future_release(source);
    }
}

FX_HOT void tell_now(fx_waiter *self, fx_future *future, fx_listener *listeners) {
    FX_NO_UNWIND();
    self->listening++;
    for (fx_listener *listener = reversed(listeners), *next; listener; listener = next) {
        next = listener->next;
        listener->hear(listener, future);
    }
    if (self->deferred)
        fx__tell_deferred(self);
    self->listening--;
}

void fx__future_tell(fx_future *future, uint64_t word) {
    assert(word & FX_DONE);
    /* If ours is the only hold, nobody is half way through a push. */
    fx_listener *listeners = word / FX_HOLD == 1 ? atomic_load(&future->listeners)
                                                 : atomic_exchange(&future->listeners, &closed);
    fx_waiter *self = fx__waiter();
    if (listeners && self->listening >= FX_MOST_LISTENING) {
        put_off(self, future, listeners);
        return;
    }
    if (listeners)
        tell_now(self, future, listeners);
    fx_future_release(future);
}

static bool push(fx_future *future, fx_listener *listener) {
    uint64_t word = fx__future_word(future);
    if (!(word & (FX_LISTENED | FX_DONE)))
        word = atomic_fetch_or(&future->signal.word, FX_LISTENED);
    if (word & FX_DONE)
        return false;
    listener->newer = NULL;
    listener->next = atomic_load(&future->listeners);
    while (listener->next != &closed) {
        fx_listener *top = listener->next;
        if (atomic_compare_exchange_weak(&future->listeners, &top, listener))
            return true;
        listener->next = top;
    }
    return false;
}

void fx__future_listen(fx_future *future, fx_listener *listener) {
    if (push(future, listener))
        return;
    listener->next = NULL;
    fx_waiter *self = fx__waiter();
    if (self->listening >= FX_MOST_LISTENING)
        put_off(self, fx_future_retain(future), listener);
    else
        tell_now(self, future, listener);
}

/* A push cannot safely write to the listener beneath it, so removals fill in `newer` instead. Only
 * those pushed since the last time lack it, so each listener is visited about once. */
static void link_upwards(fx_listener *top) {
    for (fx_listener *each = top; each->next && !each->next->newer; each = each->next)
        each->next->newer = each;
}

/* Under the lock, so the stack can only grow, and only at its top. */
static void take_out(fx_future *future, fx_listener *listener) {
    fx_listener *top = listener;
    if (!atomic_compare_exchange_strong(&future->listeners, &top, listener->next)) {
        link_upwards(top);
        assert(listener->newer && listener->newer->next == listener);
        listener->newer->next = listener->next;
    }
    if (listener->next)
        listener->next->newer = listener->newer;
}

bool fx__future_unlisten(fx_future *future, fx_listener *listener) {
    bool pending = !(fx__future_watch(future) & FX_DONE);
    if (pending)
        take_out(future, listener);
    fx__unlock(&future->signal.queue.lock);
    return pending;
}
