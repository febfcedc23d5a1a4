/** @file
 * Waiting for a file descriptor, on a thread or a fiber. */
#ifndef FASTEXEC_DESCRIPTOR_H
#define FASTEXEC_DESCRIPTOR_H

#include <fastexec/version.h>

#include <poll.h>
#include <stdint.h>

FX_BEGIN_DECLS

/**
 * Waits until `fd` is ready for any of `events`, has hung up or has an error. A regular file is
 * always ready. On a fiber this frees the carrier. Signals do not end the wait, and `errno` is
 * kept.
 *
 * Any number of callers may wait on one descriptor, and all those whose events occur return. So
 * make it non-blocking, and wait again after EAGAIN. As with `poll()`, closing it does not end a
 * wait: use `shutdown()`, or cancel the task.
 *
 * @param fd           The descriptor. It needs no registration, and may be closed between waits.
 * @param events       One or more of POLLIN, POLLOUT, POLLPRI and POLLRDHUP. POLLHUP and POLLERR
 *                     may be added, and change nothing.
 * @param timeout      Nanoseconds; 0 or less only polls.
 * @retval 0           Ready.
 * @retval -ETIMEDOUT  Not ready in time.
 * @retval -EINTR      Not ready, and the calling task is interrupted.
 * @retval -EBADF      `fd` is not open.
 * @retval -EINVAL     `events` is empty or has another bit.
 * @retval -EMFILE     The library could not open a descriptor of its own. -ENFILE, -ENOMEM and
 *                     -ENOSPC likewise name the limit that was reached.
 */
FX_API int fx_wait_fd(int fd, short events, int64_t timeout);

FX_END_DECLS

#endif
