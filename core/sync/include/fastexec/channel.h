/** @file
 * Channels, which carry items between any mix of threads and fibers. */
#ifndef FASTEXEC_CHANNEL_H
#define FASTEXEC_CHANNEL_H

#include <fastexec/version.h>

#include <stddef.h>
#include <stdint.h>

FX_BEGIN_DECLS

/**
 * A bounded queue that copies items of one size, for any number of senders and receivers. Items
 * come out in the order they went in, and waiters are served in order of arrival.
 */
typedef struct fx_channel fx_channel;

/**
 * Makes a channel that holds up to `capacity` items of `item_size` bytes. With a capacity of 0,
 * each send waits for a receive. With a size of 0, items are only counted, and may be NULL.
 *
 * @retval 0        Made.
 * @retval -EINVAL  channel is NULL, or the size times the capacity is above PTRDIFF_MAX.
 * @retval -ENOMEM  There is no memory for it.
 */
FX_API int fx_channel_create(fx_channel **channel, size_t item_size, size_t capacity);

/**
 * Copies an item in, waiting up to `timeout` nanoseconds for room or a receiver; 0 or less only
 * tries. On a fiber the wait frees the carrier. Unless this returns 0, nobody gets the item.
 *
 * @retval 0           Sent. Whoever receives it sees the caller's earlier writes.
 * @retval -EPIPE      The channel is closed.
 * @retval -ETIMEDOUT  No room came in time.
 * @retval -EINTR      There is no room, and the calling task is interrupted.
 * @retval -EINVAL     channel or item is NULL.
 */
FX_API int fx_channel_send(fx_channel *channel, const void *item, int64_t timeout);

/**
 * Copies the oldest item out, waiting up to `timeout` nanoseconds for one; 0 or less only tries. On
 * a fiber the wait frees the carrier. Unless this returns 0, `item` is left alone.
 *
 * @retval 0           Received.
 * @retval -EPIPE      The channel is closed and empty.
 * @retval -ETIMEDOUT  None came in time.
 * @retval -EINTR      There is none, and the calling task is interrupted.
 * @retval -EINVAL     channel or item is NULL.
 */
FX_API int fx_channel_receive(fx_channel *channel, void *item, int64_t timeout);

/**
 * Refuses every send from now on, those that are waiting included. Items already sent can still be
 * received. Anyone may call it, more than once. NULL is ignored.
 */
FX_API void fx_channel_close(fx_channel *channel);

/**
 * Frees a channel, and drops any items in it. NULL is ignored. Every call on it must have returned,
 * except a send whose item the caller has received, and a close that has given the caller -EPIPE.
 */
FX_API void fx_channel_destroy(fx_channel *channel);

FX_END_DECLS

#endif
