/* A carrier's io_uring. Fibers queue their calls, and the carrier submits a round's worth at once.
 * The ring also polls the carrier's epoll descriptor, so one sleep hears both. */
#include "core/base/clock.h"
#include "core/base/fatal.h"
#include "core/base/no_cancel.h"
#include "core/base/waiter.h"
#include "core/io/poller.h"

#include <errno.h>

#ifdef FX_HAVE_LIBURING

#include <liburing.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    /* 128 such rings fit in the usual RLIMIT_MEMLOCK. The kernel keeps completions that overflow.
     */
    SUBMISSIONS = 256,
    COMPLETIONS = 2048,
    MOST_BYTES = 1 << 30,    /* in one request, whose result is an int */
    CANCEL_PERIOD = 10000000 /* nanoseconds; a cancel misses a request that is between two queues */
};

/* The data of our own requests. That of a call's is its address. */
enum {
    CANCEL,
    EPOLL
};

typedef struct fx_ring {
    struct io_uring queues;
    bool polls_epoll; /* a request for that is queued, or with the kernel */
} fx_ring;

/* On the calling fiber's stack. */
typedef struct {
    fx_use *use;
    bool is_done;
    int result;
} request;

/* ---- Submitting and reaping */

static void enter(fx_ring *ring, int milliseconds) {
    struct io_uring *queues = &ring->queues;
    struct __kernel_timespec limit = {milliseconds / 1000, FX_MS(milliseconds % 1000)};
    struct io_uring_cqe *first;
    /* Without a wait, liburing enters the kernel only if that has something to do. */
    int result = milliseconds == 0 ? io_uring_submit(queues)
                                   : io_uring_submit_and_wait_timeout(
                                         queues, &first, 1, milliseconds > 0 ? &limit : NULL, NULL);
    /* After these, what was not submitted is still queued. After another, the kernel has buffers
     * that we could never get back. */
    if (result < 0 && result != -EINTR && result != -ETIME && result != -EAGAIN &&
        result != -EBUSY && result != -ENOMEM)
        fx__fatal("cannot enter the library's own io_uring", -result);
}

/* Returns whether epoll has events. */
static bool reap(fx_poller *poller) {
    fx_ring *ring = poller->ring;
    bool has_events = false;
    unsigned head, count = 0;
    struct io_uring_cqe *completion;
    io_uring_for_each_cqe(&ring->queues, head, completion) {
        count++;
        if (completion->user_data == EPOLL) {
            ring->polls_epoll = false;
            has_events = true;
        } else if (completion->user_data != CANCEL) {
            request *done = io_uring_cqe_get_data(completion);
            done->result = completion->res;
            done->is_done = true;
            poller->watching--;
            fx__unpark(done->use->parker);
        }
    }
    io_uring_cq_advance(&ring->queues, count);
    return has_events;
}

/* Epoll's events can be ignored here, since the next turn polls it again. */
static struct io_uring_sqe *next_entry(fx_poller *poller) {
    struct io_uring_sqe *entry;
    while (!(entry = io_uring_get_sqe(&poller->ring->queues))) {
        enter(poller->ring, 0);
        reap(poller);
    }
    poller->poll_at = 0;
    return entry;
}

bool fx__ring_turn(fx_poller *poller, int milliseconds) {
    fx_ring *ring = poller->ring;
    size_t before = poller->watching;
    if (!ring->polls_epoll) {
        struct io_uring_sqe *entry = next_entry(poller);
        io_uring_prep_poll_add(entry, poller->epoll, POLLIN);
        io_uring_sqe_set_data64(entry, EPOLL);
        ring->polls_epoll = true;
    }
    enter(ring, poller->watching == before ? milliseconds : 0);
    return reap(poller);
}

/* ---- Opening and closing */

/* These flags need Linux 6.1. With them, the kernel finishes requests when the carrier asks, in
 * batches, and never interrupts it. */
static fx_ring *new_ring(void) {
    struct io_uring_params settings = {
        .cq_entries = COMPLETIONS,
        .flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN |
                 IORING_SETUP_TASKRUN_FLAG | IORING_SETUP_SUBMIT_ALL | IORING_SETUP_CQSIZE};
    FX_NO_CANCEL();
    fx_ring *ring = calloc(1, sizeof *ring);
    if (ring && io_uring_queue_init_params(SUBMISSIONS, &ring->queues, &settings) == 0) {
        if (io_uring_get_events(&ring->queues) == 0) /* a filter may refuse only this call */
            return ring;
        io_uring_queue_exit(&ring->queues);
    }
    free(ring);
    return NULL;
}

void fx__ring_destroy(fx_poller *poller) {
    FX_NO_CANCEL();
    if (poller->ring)
        io_uring_queue_exit(&poller->ring->queues);
    free(poller->ring);
}

/* Returns whether the call may use the ring. */
static bool open_ring(fx_poller *poller, int fd) {
    if (poller->ring_is_refused)
        return false;
    /* The ring would take the number of a closed descriptor. */
    if (!poller->shared->force_epoll && (!fx__is_open(fd) || fx__poller_open(poller, fd) != 0))
        return false;
    poller->ring = poller->shared->force_epoll ? NULL : new_ring();
    if (!poller->ring) {
        poller->ring_is_refused = true;
        atomic_store(&poller->shared->driver, FX_IO_EPOLL);
        return false;
    }
    poller->ring_fd = poller->ring->queues.ring_fd;
    fx_io_driver none = FX_IO_NONE;
    atomic_compare_exchange_strong(&poller->shared->driver, &none, FX_IO_URING);
    return true;
}

/* ---- A call */

static void describe(struct io_uring_sqe *entry, const fx_io_call *call) {
    unsigned size = (unsigned)MIN(call->size, MOST_BYTES);
    bool reads = call->action == FX_IO_READ;
    if (call->action == FX_IO_ACCEPT)
        io_uring_prep_accept(entry, call->fd, call->address, call->address_size, call->flags);
    else if (call->action == FX_IO_FSYNC)
        io_uring_prep_fsync(entry, call->fd, 0);
    else if (call->kind == FX_FILE)
        io_uring_prep_rw(reads ? IORING_OP_READ : IORING_OP_WRITE, entry, call->fd, call->buffer,
                         size, (uint64_t)call->offset);
    else if (reads)
        io_uring_prep_recv(entry, call->fd, call->buffer, size, call->flags);
    else
        io_uring_prep_send(entry, call->fd, call->buffer, size, call->flags | MSG_NOSIGNAL);
}

static bool is_done(void *mine) {
    return ((request *)mine)->is_done;
}

static bool is_done_or_closing(void *mine) {
    return is_done(mine) || fx__is_closing(((request *)mine)->use);
}

/* A cancel names its request by address. It cannot hit the next request at that address, which is
 * behind it in the queue. */
static void withdraw(fx_poller *poller, request *mine) {
    while (!mine->is_done) {
        struct io_uring_sqe *entry = next_entry(poller);
        io_uring_prep_cancel(entry, mine, 0);
        io_uring_sqe_set_data64(entry, CANCEL);
        fx__wait(
            &(fx_wait){.ready = is_done, .arg = mine, .deadline = fx__deadline(CANCEL_PERIOD)});
    }
}

ssize_t fx__ring_perform(fx_io_call *call) {
    fx_poller *poller = call->poller;
    if (!poller->ring && !open_ring(poller, call->fd))
        return -EAGAIN;
    request mine = {.use = &call->use};
    struct io_uring_sqe *entry = next_entry(poller);
    describe(entry, call);
    io_uring_sqe_set_data(entry, &mine);
    poller->watching++;
    fx__wait(&(fx_wait){.ready = is_done_or_closing,
                        .arg = &mine,
                        .deadline = call->deadline,
                        .interruptible = true});
    withdraw(poller, &mine);
    /* A cancel reaches one of the kernel's own threads as a signal would. */
    return mine.result == -EINTR ? -ECANCELED : mine.result;
}

#else

ssize_t fx__ring_perform(fx_io_call *call) {
    if (!call->poller->ring_is_refused)
        atomic_store(&call->poller->shared->driver, FX_IO_EPOLL);
    call->poller->ring_is_refused = true;
    return -EAGAIN;
}

bool fx__ring_turn(fx_poller *poller, int milliseconds) {
    (void)poller, (void)milliseconds;
    return true;
}

void fx__ring_destroy(fx_poller *poller) {
    (void)poller;
}

#endif
