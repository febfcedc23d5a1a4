/** @file
 * Waiting for file descriptors and closing them, on a thread or a fiber. */
#ifndef FASTEXEC_DESCRIPTOR_H
#define FASTEXEC_DESCRIPTOR_H

#include <fastexec/version.h>

#include <poll.h>
#include <stddef.h>
#include <stdint.h>

FX_BEGIN_DECLS

/**
 * Waits until `fd` is ready for any of `events`, has hung up or has an error. A regular file is
 * always ready. On a fiber this frees the carrier. Signals do not end the wait, and `errno` is
 * kept.
 *
 * Any number of callers may wait on one descriptor, and all those whose events occur return. So
 * make it non-blocking, and wait again after EAGAIN. fx_close() ends the wait; as with `poll()`,
 * `close()` does not.
 *
 * @param fd           The descriptor. It needs no registration, and may be closed between waits.
 * @param events       One or more of POLLIN, POLLOUT, POLLPRI and POLLRDHUP. POLLHUP and POLLERR
 *                     may be added, and change nothing.
 * @param timeout      Nanoseconds; 0 or less only polls.
 * @retval 0           Ready.
 * @retval -ETIMEDOUT  Not ready in time.
 * @retval -EINTR      The calling task is interrupted, whether or not `fd` is ready.
 * @retval -EBADF      `fd` is not open, or was given to fx_close().
 * @retval -EINVAL     `events` is empty or has another bit.
 * @retval -EMFILE     The library could not open a descriptor of its own. -ENFILE, -ENOMEM and
 *                     -ENOSPC likewise name the limit that was reached.
 */
FX_API int fx_wait_fd(int fd, short events, int64_t timeout);

/**
 * fx_wait_fd() for several descriptors, given as to `poll()`. An entry with a negative `fd` is
 * ignored. One that is not open, or is given to fx_close() meanwhile, gets POLLNVAL.
 *
 * @return How many entries have `revents` set, which is at least 1. Otherwise an error of
 *         fx_wait_fd(), with -EINVAL for NULL `targets` or more of them than RLIMIT_NOFILE.
 */
FX_API int fx_poll(struct pollfd *targets, size_t count, int64_t timeout);

/**
 * Ends the library's calls on `fd`, on every thread and fiber, and then closes it. They return
 * -EBADF, or the count that they had already moved. None touches the number once it can be reused.
 *
 * This waits for those calls to return, even in an interrupted task. `errno` is kept.
 *
 * @return 0, -EBADF if `fd` is not open or is being closed, or another error of `close()`, after
 *         which it is closed all the same.
 */
FX_API int fx_close(int fd);

FX_END_DECLS

#endif
