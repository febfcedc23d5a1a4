/* The course of an I/O call: its turn, then steps that each move some bytes, by whichever means
 * suits the descriptor and the caller. */
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/no_cancel.h"
#include "core/base/sanitizers.h"
#include "core/base/waiter.h"
#include "core/io/call.h"
#include "core/io/poller.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    BACKLOG_PAUSE = 1000000 /* nanoseconds between tries at a local listener that is full */
};

/* 0 if the call may take another step. */
static int reason_to_stop(fx_io_call *call) {
    if (fx__is_closing(&call->use))
        return -EBADF;
    if (fx_interrupted())
        return -EINTR;
    return fx__expired(call->deadline) ? -ETIMEDOUT : 0;
}

/* Gives -EAGAIN if the call must do without the ring. */
static ssize_t perform_in_ring(fx_io_call *call) {
    ssize_t result = fx__uring_perform(call);
    if (result != -ECANCELED)
        return result;
    int reason = reason_to_stop(call);
    return reason ? reason : -EAGAIN;
}

/* ---- Sockets and streams */

static bool is_closing(void *use) {
    return fx__is_closing(use);
}

/* Waits until it is worth repeating an attempt that gave `refusal`. */
static int await_change(fx_io_call *call, ssize_t refusal) {
    if (call->action != FX_IO_CONNECT || refusal != -EAGAIN)
        return fx__io_await(call, call->use.line == FX_WRITERS ? POLLOUT : POLLIN);
    /* Nothing announces room in that backlog. */
    int64_t until = fx__deadline(BACKLOG_PAUSE);
    return fx__wait(&(fx_wait){.ready = is_closing,
                               .arg = &call->use,
                               .deadline = MIN(until, call->deadline),
                               .interruptible = true,
                               .reason = FX_FOR_DESCRIPTOR,
                               .fd = call->fd});
}

static bool must_wait(const fx_io_call *call, ssize_t result) {
    return result == -EAGAIN ||
           (call->action == FX_IO_CONNECT && (result == -EINPROGRESS || result == -EALREADY));
}

/* A timeout is always followed by one more attempt, so only a descriptor that is not ready
 * times out. */
static ssize_t step_when_ready(fx_io_call *call) {
    for (;;) {
        ssize_t result = fx__io_attempt(call);
        if (!must_wait(call, result))
            return result;
        int error = reason_to_stop(call);
        if (error)
            return error;
        error = await_change(call, result);
        if (error && error != -ETIMEDOUT)
            return error;
        error = reason_to_stop(call);
        if (error && error != -ETIMEDOUT)
            return error;
    }
}

static ssize_t step_on_socket(fx_io_call *call) {
    ssize_t result = perform_in_ring(call);
    return result == -EAGAIN || result == -ETIMEDOUT ? step_when_ready(call) : result;
}

/* ---- Files */

static ssize_t step_on_file(fx_io_call *call) {
    if (!call->poller)
        return fx__io_block(call);
    ssize_t result = fx__io_attempt(call);
    if (result != -EAGAIN)
        return result;
    /* The ring would ignore the offset on a pipe or a socket. */
    if (call->action != FX_IO_FSYNC && call->offset != FX_AT_POSITION &&
        lseek(call->fd, 0, SEEK_CUR) < 0 && errno == ESPIPE)
        return -ESPIPE;
    result = perform_in_ring(call);
    return result == -EAGAIN ? fx__files_perform(call) : result;
}

/* ---- Steps */

/* A file counts as ready, so a try at one has all the time that it needs. */
static void allow_for_file(fx_io_call *call) {
    if (call->kind == FX_FILE && call->deadline == 0)
        call->deadline = FX_FOREVER;
}

static int learn_kind(fx_io_call *call) {
    struct stat status;
    if (fstat(call->fd, &status) != 0)
        return -errno;
    mode_t mode = status.st_mode;
    call->kind = S_ISSOCK(mode) ? FX_SOCKET : S_ISREG(mode) || S_ISBLK(mode) ? FX_FILE : FX_STREAM;
    call->kind_is_guess = false;
    atomic_store(&call->use.descriptor->not_a_socket, call->kind != FX_SOCKET);
    allow_for_file(call);
    return 0;
}

/* A call that has queued for its turn has others behind it, and so does not wait for a batch. */
static ssize_t step_by_kind(fx_io_call *call, bool has_queued) {
    if (call->kind == FX_FILE)
        return step_on_file(call);
    /* ThreadSanitizer knows a connection only if it saw the accept. */
    if (call->action == FX_IO_ACCEPT && fx__has_tsan())
        return step_when_ready(call);
    bool batched = call->poller && call->kind == FX_SOCKET && call->action != FX_IO_CONNECT &&
                   call->deadline != 0 && !has_queued;
    return batched ? step_on_socket(call) : step_when_ready(call);
}

static ssize_t take_step(fx_io_call *call, bool has_queued) {
    if (!call->kind_is_guess)
        return step_by_kind(call, has_queued);
    if (!atomic_load(&call->use.descriptor->not_a_socket)) {
        ssize_t result = step_by_kind(call, has_queued);
        if (result != -ENOTSOCK)
            return result;
    }
    int error = learn_kind(call);
    return error ? error : step_by_kind(call, has_queued);
}

/* ThreadSanitizer orders a read after earlier writes, but is blind to the ring and to preadv2(). So
 * it is shown a call of the same kind that moves nothing. */
static void show_tsan(const fx_io_call *call, fx_io_action action) {
    if (!fx__has_tsan() || call->action != action)
        return;
    FX_NO_CANCEL();
    struct iovec nothing = {0};
    (void)!(action == FX_IO_READ ? readv : writev)(call->fd, &nothing, 1);
}

static void advance(fx_io_call *call, ssize_t count) {
    call->buffer += count;
    call->size -= (size_t)count;
    if (call->offset != FX_AT_POSITION)
        call->offset += count;
}

static ssize_t take_steps(fx_io_call *call, bool has_queued) {
    for (ssize_t moved = 0;;) {
        show_tsan(call, FX_IO_WRITE);
        ssize_t count = take_step(call, has_queued);
        show_tsan(call, FX_IO_READ);
        if (count <= 0)
            return moved ? moved : count;
        moved += count;
        if (!call->whole || (size_t)count >= call->size)
            return moved;
        if (call->poller && call->deadline != 0)
            call->use.parker->ops->limit_turn(call->use.parker);
        if (reason_to_stop(call))
            return moved;
        advance(call, count);
    }
}

/* ---- The whole call */

static fx_line line_of(const fx_io_call *call) {
    if (call->kind == FX_FILE ||
        (call->action == FX_IO_READ && call->flags & (MSG_OOB | MSG_ERRQUEUE)))
        return FX_BYSTANDERS;
    return call->action == FX_IO_READ || call->action == FX_IO_ACCEPT ? FX_READERS : FX_WRITERS;
}

static ssize_t transfer_in_turn(fx_io_call *call) {
    int error = fx__use_begin(&call->use, call->fd, line_of(call));
    if (error)
        return error;
    bool has_queued = !atomic_load(&call->use.has_turn);
    if (has_queued)
        error = fx__use_await_turn(&call->use, call->deadline);
    ssize_t result = error ? error : take_steps(call, has_queued);
    fx__use_end(&call->use);
    return result;
}

ssize_t fx__io_transfer(fx_io_call *call) {
    if (call->fd < 0 || (call->poller && fx__poller_owns(call->poller, call->fd)))
        return -EBADF;
    allow_for_file(call);
    /* Many carriers may read one file, so the usual case writes nothing that they share. */
    bool reads_file = call->kind == FX_FILE && call->action == FX_IO_READ && !fx__has_tsan();
    if (reads_file && fx__io_attempt(call) == (ssize_t)call->size)
        return (ssize_t)call->size;
    ssize_t result = transfer_in_turn(call);
    if (result == -EINVAL)
        fx__explain("the kernel finds that descriptor %d does not suit the call or its arguments",
                    call->fd);
    return result;
}
