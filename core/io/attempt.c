/* The system call behind each I/O call. */
#include "core/base/no_cancel.h"
#include "core/io/call.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    SECTOR = 512 /* O_DIRECT wants buffers aligned to this, or more */
};

static ssize_t or_error(ssize_t result) {
    return result < 0 ? -errno : result;
}

/* With no `flags`, these are plain read(), write(), pread() and pwrite(). */
static ssize_t read_or_write(fx_io_call *call, int flags) {
    struct iovec bytes = {call->buffer, call->size};
    return or_error(call->action == FX_IO_READ
                        ? preadv2(call->fd, &bytes, 1, call->offset, flags)
                        : pwritev2(call->fd, &bytes, 1, call->offset, flags));
}

static ssize_t call_plainly(fx_io_call *call) {
    switch (call->action) {
    case FX_IO_ACCEPT:
        return or_error(accept4(call->fd, call->address, call->address_size, call->flags));
    case FX_IO_CONNECT:
        return or_error(connect(call->fd, call->address, (socklen_t)call->size));
    case FX_IO_FSYNC:
        return or_error(fsync(call->fd));
    default:
        return read_or_write(call, 0);
    }
}

/* For a system call that has no flag of its own to keep it from blocking. */
static ssize_t call_unblocked(fx_io_call *call) {
    fx_lock *lock = &call->use.descriptor->mode_lock;
    fx__lock(lock);
    int mode = fcntl(call->fd, F_GETFL);
    ssize_t result;
    if (mode >= 0 && (mode & O_NONBLOCK)) {
        result = call_plainly(call);
    } else if (mode >= 0 && fcntl(call->fd, F_SETFL, mode | O_NONBLOCK) == 0) {
        result = call_plainly(call);
        fcntl(call->fd, F_SETFL, mode);
    } else {
        result = -errno;
    }
    fx__unlock(lock);
    return result;
}

/* RWF_NOWAIT does not keep such a read from waiting for the disk. */
static bool bypasses_cache(const fx_io_call *call) {
    return (uintptr_t)call->buffer % SECTOR == 0 && (fcntl(call->fd, F_GETFL) & O_DIRECT);
}

static ssize_t read_cached(fx_io_call *call) {
    if (call->action != FX_IO_READ || bypasses_cache(call))
        return -EAGAIN;
    ssize_t result = read_or_write(call, RWF_NOWAIT);
    if (result == 0) /* Linux 5.9 and 5.10 say so before the end, too */
        return read_or_write(call, 0);
    return result == -EOPNOTSUPP ? -EAGAIN : result;
}

ssize_t fx__io_attempt(fx_io_call *call) {
    FX_NO_CANCEL();
    if (call->kind == FX_FILE)
        return read_cached(call);
    if (call->kind == FX_STREAM) {
        ssize_t result = read_or_write(call, RWF_NOWAIT);
        return result == -EOPNOTSUPP ? call_unblocked(call) : result;
    }
    int flags = call->flags | MSG_DONTWAIT;
    if (call->action == FX_IO_READ)
        return or_error(recv(call->fd, call->buffer, call->size, flags));
    if (call->action == FX_IO_WRITE)
        return or_error(send(call->fd, call->buffer, call->size, flags | MSG_NOSIGNAL));
    return call_unblocked(call);
}

ssize_t fx__io_block(fx_io_call *call) {
    FX_NO_CANCEL();
    ssize_t result;
    do
        result = call_plainly(call);
    while (result == -EINTR);
    return result;
}
