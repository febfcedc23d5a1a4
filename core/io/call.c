/* The public calls: their checks, and the entry point that they share. */
#include "core/io/call.h"

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/waiter.h"
#include "core/io/poller.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>

ssize_t fx__io_call(fx_io_call *call, int64_t timeout) {
    if (fx_interrupted())
        return -EINTR;
    fx_parker *self = &fx__waiter()->parker;
    call->poller = self->ops ? self->ops->poller(self) : NULL;
    call->deadline = fx__deadline(timeout);
    int saved = errno;
    ssize_t result = call->action == FX_IO_POLL ? fx__io_poll(call) : fx__io_transfer(call);
    errno = saved;
    /* Afterwards, because fx_close() cannot find a call that has not begun. Another fiber could
     * replace the detail of an -EINVAL. */
    if (self->ops && timeout > 0 && result != -EINVAL)
        self->ops->limit_turn(self);
    return result;
}

/* ---- Readiness */

int fx_poll(struct pollfd *targets, size_t count, int64_t timeout) {
    if (!targets && count)
        return fx__fail(-EINVAL, "targets is NULL");
    if (count > INT_MAX)
        return fx__fail(-EINVAL, "count (%zu) is above RLIMIT_NOFILE", count);
    fx_io_call call = {FX_IO_POLL, count ? targets->fd : -1, .size = count, .targets = targets};
    return (int)fx__io_call(&call, timeout);
}

int fx_wait_fd(int fd, short events, int64_t timeout) {
    events &= ~(POLLHUP | POLLERR); /* always heard; poll() lets people name them too */
    if (!events || (events & ~(POLLIN | POLLOUT | POLLPRI | POLLRDHUP)))
        return fx__fail(
            -EINVAL, "events (%#hx) is not a set of POLLIN, POLLOUT, POLLPRI, POLLRDHUP", events);
    if (fd < 0)
        return -EBADF;
    struct pollfd target = {fd, events, 0};
    int result = fx_poll(&target, 1, timeout);
    if (result < 0)
        return result;
    return target.revents & POLLNVAL ? -EBADF : 0;
}

/* ---- Bytes */

static fx_io_call bytes(fx_io_action action, int fd, const void *buffer, size_t size) {
    return (fx_io_call){.action = action,
                        .fd = fd,
                        .whole = action == FX_IO_WRITE,
                        .buffer = (char *)buffer,
                        .size = size,
                        .offset = FX_AT_POSITION};
}

static ssize_t move(fx_io_call *call, int64_t timeout) {
    if (!call->buffer && call->size)
        return fx__fail(-EINVAL, "buffer is NULL");
    if (call->size > SSIZE_MAX)
        return fx__fail(-EINVAL, "size (%zu) is above SSIZE_MAX", call->size);
    return fx__io_call(call, timeout);
}

ssize_t fx_read(int fd, void *buffer, size_t size, int64_t timeout) {
    fx_io_call call = bytes(FX_IO_READ, fd, buffer, size);
    /* Unlike read(), a recv() of nothing waits for input, and drops a datagram. */
    call.kind = size ? FX_SOCKET : FX_STREAM;
    call.kind_is_guess = size > 0;
    return move(&call, timeout);
}

ssize_t fx_write(int fd, const void *buffer, size_t size, int64_t timeout) {
    fx_io_call call = bytes(FX_IO_WRITE, fd, buffer, size);
    call.kind_is_guess = true;
    return move(&call, timeout);
}

static bool is_stream_socket(int fd) {
    int saved = errno, type = 0;
    bool known = getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0;
    errno = saved;
    return known && type == SOCK_STREAM;
}

ssize_t fx_receive(int fd, void *buffer, size_t size, int flags, int64_t timeout) {
    if ((flags & MSG_WAITALL) && (flags & MSG_PEEK))
        return fx__fail(-EINVAL, "flags has both MSG_WAITALL and MSG_PEEK");
    fx_io_call call = bytes(FX_IO_READ, fd, buffer, size);
    call.whole = (flags & MSG_WAITALL) && is_stream_socket(fd);
    call.flags = flags & ~MSG_WAITALL;
    return move(&call, flags & (MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE) ? 0 : timeout);
}

ssize_t fx_send(int fd, const void *buffer, size_t size, int flags, int64_t timeout) {
    fx_io_call call = bytes(FX_IO_WRITE, fd, buffer, size);
    call.flags = flags;
    return move(&call, flags & MSG_DONTWAIT ? 0 : timeout);
}

static ssize_t move_at(fx_io_call *call, int64_t offset, int64_t timeout) {
    if (offset < 0 || call->size > (uint64_t)(INT64_MAX - offset))
        return fx__fail(-EINVAL, "%zu bytes at offset %" PRId64 " are outside any file", call->size,
                        offset);
    call->kind = FX_FILE;
    call->whole = true;
    call->offset = offset;
    return move(call, timeout);
}

ssize_t fx_pread(int fd, void *buffer, size_t size, int64_t offset, int64_t timeout) {
    fx_io_call call = bytes(FX_IO_READ, fd, buffer, size);
    return move_at(&call, offset, timeout);
}

ssize_t fx_pwrite(int fd, const void *buffer, size_t size, int64_t offset, int64_t timeout) {
    fx_io_call call = bytes(FX_IO_WRITE, fd, buffer, size);
    return move_at(&call, offset, timeout);
}

int fx_fsync(int fd, int64_t timeout) {
    return (int)fx__io_call(&(fx_io_call){FX_IO_FSYNC, fd, .kind = FX_FILE}, timeout);
}

/* ---- Connections */

/* NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes to it */
int fx_accept(int fd, struct sockaddr *address, socklen_t *address_size, int flags,
              int64_t timeout) {
    /* The kernel would find this out only after taking a connection, and then drop it. */
    if (address && (!address_size || *address_size > INT_MAX))
        return fx__fail(-EINVAL, "address_size does not point to the size of the address");
    if (flags & ~(SOCK_CLOEXEC | SOCK_NONBLOCK))
        return fx__fail(-EINVAL, "flags (%#x) is not a set of SOCK_CLOEXEC, SOCK_NONBLOCK", flags);
    fx_io_call call = {FX_IO_ACCEPT, fd, .flags = flags, .address = address,
                       .address_size = address_size};
    int accepted = (int)fx__io_call(&call, timeout);
    if (accepted >= 0)
        fx__descriptor_opened(accepted);
    return accepted;
}

int fx_connect(int fd, const struct sockaddr *address, socklen_t address_size, int64_t timeout) {
    if (!address)
        return fx__fail(-EINVAL, "address is NULL");
    fx_io_call call = {FX_IO_CONNECT, fd, .size = address_size,
                       .address = (struct sockaddr *)address};
    return (int)fx__io_call(&call, timeout);
}
