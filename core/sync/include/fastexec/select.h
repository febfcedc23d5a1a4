/** @file
 * Waiting for the first of several sends, receives and futures. */
#ifndef FASTEXEC_SELECT_H
#define FASTEXEC_SELECT_H

#include <fastexec/channel.h>
#include <fastexec/future.h>

FX_BEGIN_DECLS

/** What an fx_case waits to do. */
enum {
    FX_CASE_SEND,    /**< Send `item` on `channel`. */
    FX_CASE_RECEIVE, /**< Receive into `item` from `channel`. */
    FX_CASE_FUTURE   /**< See `future` end. */
};

/** One thing that fx_select() may do. Setting its channel or future to NULL turns it off. */
typedef struct {
    int kind;            /**< One of the `FX_CASE_` kinds. */
    fx_channel *channel; /**< For a send or a receive. */
    void *item;          /**< For a send, which only reads it, or a receive. */
    fx_future *future;   /**< For FX_CASE_FUTURE. The handle stays the caller's. */
} fx_case;

/** Initialises an fx_case that sends `*item`. */
#define FX_SENDS(channel, item)                                                                    \
    { FX_CASE_SEND, (channel), (void *)(item), NULL }

/** Initialises an fx_case that receives into `*item`. */
#define FX_RECEIVES(channel, item)                                                                 \
    { FX_CASE_RECEIVE, (channel), (item), NULL }

/** Initialises an fx_case that happens once fx_future_get() would not wait. */
#define FX_AWAITS(future)                                                                          \
    { FX_CASE_FUTURE, NULL, NULL, (future) }

/**
 * Waits until one of the cases can happen, and does that one alone. If several can, it picks at
 * random, so none starves. On a fiber the wait frees the carrier.
 *
 * It does not read a future's outcome. With no timeout, a worker runs a future's task if no other
 * is free to. Every channel and future must last until it returns, except the channel of a send
 * that happened, if no other case names it.
 *
 * @param cases        The cases. A channel or future may be in several.
 * @param count        How many there are.
 * @param timeout      Nanoseconds; 0 or less only tries.
 * @param[out] chosen  Receives the index of the case, when the result is 0, -EPIPE or -ECHILD.
 * @retval 0           That item was sent or received, or that future has ended.
 * @retval -EPIPE      That case's channel is closed, and for a receive also empty.
 * @retval -ECHILD     That case's future is pending on a pool that was inherited through `fork()`.
 * @retval -ETIMEDOUT  None could happen in time.
 * @retval -EINTR      None can happen, and the calling task is interrupted.
 * @retval -EDEADLK    Every case is a future for which fx_future_get() would return that.
 * @retval -ENOMEM     There are more than 8 cases, and no memory to wait for them.
 * @retval -EINVAL     cases, chosen or an item is NULL, a kind is unknown, or every case is off.
 */
FX_API int fx_select(const fx_case *cases, size_t count, int64_t timeout, size_t *chosen);

FX_END_DECLS

#endif
