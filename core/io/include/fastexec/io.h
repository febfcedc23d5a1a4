/** @file
 * Reading, writing, accepting and connecting, on a thread or a fiber.
 *
 * These rules hold for every call here.
 * - The descriptor may be blocking or not, and needs no registration. On a fiber, a call that has
 *   to wait frees the carrier.
 * - `timeout` is in nanoseconds, and covers the whole call; 0 or less only tries. A regular file
 *   counts as always ready, so a try on one runs to its end.
 * - An interrupted task gets -EINTR, even if the descriptor is ready. Signals end no call.
 * - Bytes that were moved are counted in the result, whatever else happened. After an error nothing
 *   has been moved. Either way, the kernel has let go of the buffer.
 * - Calls that read one descriptor take turns in order of arrival, and so do calls that write it.
 *   So two writes are never mixed. Calls at an offset take no turn.
 * - A socket never raises SIGPIPE, and `errno` is kept.
 *
 * Besides the errors of its system call, each may return -ETIMEDOUT, -EINTR, -EBADF after
 * fx_close(), -EINVAL with its cause in fx_error_detail(), or fx_wait_fd()'s errors for a limit. */
#ifndef FASTEXEC_IO_H
#define FASTEXEC_IO_H

#include <fastexec/descriptor.h>

#include <sys/types.h>

FX_BEGIN_DECLS

/* sys/socket.h is left to the caller, since it takes names such as `send` and `listen`. Its
 * socklen_t is `unsigned`. */
struct sockaddr;

/** Reads up to `size` bytes, waiting only for the first. Returns their count, or 0 at the end. */
FX_API ssize_t fx_read(int fd, void *buffer, size_t size, int64_t timeout);

/**
 * Writes all `size` bytes, and returns `size`. If a timeout, an interrupt or an error cuts it short
 * it returns the count written so far, or the error if that is 0.
 */
FX_API ssize_t fx_write(int fd, const void *buffer, size_t size, int64_t timeout);

/**
 * fx_read() for a socket, with the `flags` of `recv()`. MSG_WAITALL fills the buffer from a stream
 * unless it is cut short, and cannot go with MSG_PEEK. MSG_DONTWAIT, MSG_OOB and MSG_ERRQUEUE make
 * the call a try.
 */
FX_API ssize_t fx_receive(int fd, void *buffer, size_t size, int flags, int64_t timeout);

/** fx_write() for a socket, with the `flags` of `send()`. MSG_DONTWAIT makes the call a try. */
FX_API ssize_t fx_send(int fd, const void *buffer, size_t size, int flags, int64_t timeout);

/**
 * Waits for a connection, and returns its descriptor. The arguments are those of `accept4()`:
 * `address` and `address_size` may be NULL, and `flags` may have SOCK_CLOEXEC and SOCK_NONBLOCK.
 * After a timeout or an interrupt, no connection has been taken.
 */
FX_API int fx_accept(int fd, struct sockaddr *address, unsigned *address_size, int flags,
                     int64_t timeout);

/**
 * Connects a socket, and returns 0. After a timeout or an interrupt the attempt may still be going
 * on: close the socket, or call this again to wait for it.
 */
FX_API int fx_connect(int fd, const struct sockaddr *address, unsigned address_size,
                      int64_t timeout);

/**
 * Reads `size` bytes of a file from `offset`, leaving its position alone. Returns their count,
 * which is smaller only at the end of the file, or if the call was cut short.
 */
FX_API ssize_t fx_pread(int fd, void *buffer, size_t size, int64_t offset, int64_t timeout);

/** fx_write() at `offset` in a file, leaving its position alone. */
FX_API ssize_t fx_pwrite(int fd, const void *buffer, size_t size, int64_t offset, int64_t timeout);

/**
 * Waits until a file's data is on its device, and returns 0. As with every call on a file, work
 * that the kernel has begun is waited for, even beyond the timeout.
 */
FX_API int fx_fsync(int fd, int64_t timeout);

FX_END_DECLS

#endif
