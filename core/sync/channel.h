/* A channel, as a select sees it. docs/internals/sync.md has the protocol. */
#ifndef FX_SYNC_CHANNEL_H
#define FX_SYNC_CHANNEL_H

#include "core/base/wait_queue.h"

#include <fastexec/select.h>

/* Whoever moves a choice on from OPEN decides it: a partner, or its own waiter. */
enum {
    FX_CHOICE_OPEN,
    FX_CHOICE_CLAIMED, /* a partner is copying the item, and will notify the parker */
    FX_CHOICE_SERVED,  /* the partner has let go */
    FX_CHOICE_WITHDRAWN,
};

/* One wait for any of several cases, on its waiter's stack. */
typedef struct {
    _Atomic(int) state;
    int result;             /* once served: 0 or -EPIPE, */
    struct fx_offer *taken; /* and for which case */
} fx_choice;

/* One case of a choice, in the queue of its channel or future. */
typedef struct fx_offer {
    fx_wait_node node;
    fx_choice *choice;
    void *item;
    const void *thread; /* the waiter's; set by the channel */
} fx_offer;

/* False if its items have no size, so that they may be NULL. */
bool fx__channel_needs_item(const fx_channel *channel);

/* In these, `kind` is FX_CASE_SEND or FX_CASE_RECEIVE. */

/* Sends or receives if that needs no wait. Returns 0, -EPIPE or -EAGAIN. */
int fx__channel_try(fx_channel *channel, int kind, void *item);

/* Queues the offer, unless it is worth trying again instead. */
bool fx__channel_offer(fx_channel *channel, int kind, fx_offer *offer);

/* Takes back an offer that was not taken. Its choice must have been decided. */
void fx__channel_withdraw(fx_channel *channel, int kind, fx_offer *offer);

/* The wait of every send, receive and select, once a try has failed. Returns as fx_select(). */
int fx__select_wait(const fx_case *cases, size_t count, int64_t timeout, size_t *chosen);

#endif
