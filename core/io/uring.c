/* A carrier's io_uring. Fibers queue their calls, and the carrier submits a round's worth at once.
 * The ring also polls the carrier's epoll descriptor, so one sleep hears both. */
#include "core/base/clock.h"
#include "core/base/fatal.h"
#include "core/base/no_cancel.h"
#include "core/base/waiter.h"
#include "core/io/poller.h"

#include <errno.h>

static void choose_epoll(fx_poller *poller) {
    poller->ring_is_refused = true;
    atomic_store(&poller->shared->driver, FX_IO_EPOLL);
}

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

typedef struct fx_uring {
    struct io_uring queues;
    bool polls_epoll; /* a request for that is queued, or with the kernel */
    uint64_t entries; /* ever queued */
    int refusal;      /* the error with which the kernel stopped serving it, or 0 */
} fx_uring;

/* On the calling fiber's stack. */
typedef struct {
    fx_io_call *call;
    uint64_t number; /* among the ring's entries, from 1 */
    bool is_done;
    int result;
} request;

/* ---- Submitting and reaping */

static void enter(fx_poller *poller, int milliseconds) {
    struct io_uring *queues = &poller->ring->queues;
    struct __kernel_timespec limit = {milliseconds / 1000, FX_MS(milliseconds % 1000)};
    struct io_uring_cqe *first;
    /* Always ask for completions. The kernel's flag for pending ones cannot be trusted: from Linux
     * 6.13 it finishes 20 at a time, and may clear the flag with more to come. */
    int result = milliseconds == 0 ? io_uring_submit_and_get_events(queues)
                                   : io_uring_submit_and_wait_timeout(
                                         queues, &first, 1, milliseconds > 0 ? &limit : NULL, NULL);
    /* After these, what was not submitted is still queued. */
    if (result >= 0 || result == -EINTR || result == -ETIME || result == -EAGAIN ||
        result == -EBUSY || result == -ENOMEM)
        return;
    /* A filter has been installed since. The ring stays open for as long as the carrier lives,
     * because closing it could run the requests that it holds. */
    poller->ring->refusal = -result;
    choose_epoll(poller);
    fx__wake_every_use();
}

/* Returns whether epoll has events. */
static bool reap(fx_poller *poller) {
    fx_uring *ring = poller->ring;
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
            fx__unpark(done->call->use.parker);
        }
    }
    io_uring_cq_advance(&ring->queues, count);
    return has_events;
}

/* NULL once the ring is refused. Epoll's events can be ignored here, since the next turn polls it
 * again. */
static struct io_uring_sqe *next_entry(fx_poller *poller) {
    struct io_uring_sqe *entry;
    while (!(entry = io_uring_get_sqe(&poller->ring->queues))) {
        enter(poller, 0);
        reap(poller);
        if (poller->ring_is_refused)
            return NULL;
    }
    poller->ring->entries++;
    poller->poll_at = 0;
    return entry;
}

bool fx__uring_turn(fx_poller *poller, int milliseconds) {
    fx_uring *ring = poller->ring;
    size_t before = poller->watching;
    if (!ring->polls_epoll) {
        struct io_uring_sqe *entry = next_entry(poller);
        if (!entry)
            return true;
        io_uring_prep_poll_add(entry, poller->epoll, POLLIN);
        io_uring_sqe_set_data64(entry, EPOLL);
        ring->polls_epoll = true;
    }
    enter(poller, poller->watching == before ? milliseconds : 0);
    return reap(poller);
}

/* ---- Opening and closing */

/* These flags need Linux 6.1. With them, the kernel finishes requests when the carrier asks, in
 * batches, and never interrupts it. */
static fx_uring *new_ring(void) {
    struct io_uring_params settings = {.cq_entries = COMPLETIONS,
                                       .flags = IORING_SETUP_SINGLE_ISSUER |
                                                IORING_SETUP_DEFER_TASKRUN |
                                                IORING_SETUP_SUBMIT_ALL | IORING_SETUP_CQSIZE};
    FX_NO_CANCEL();
    fx_uring *ring = calloc(1, sizeof *ring);
    if (ring && io_uring_queue_init_params(SUBMISSIONS, &ring->queues, &settings) == 0) {
        if (io_uring_get_events(&ring->queues) == 0) /* a filter may refuse only this call */
            return ring;
        io_uring_queue_exit(&ring->queues);
    }
    free(ring);
    return NULL;
}

void fx__uring_destroy(fx_poller *poller) {
    FX_NO_CANCEL();
    if (poller->ring)
        io_uring_queue_exit(&poller->ring->queues);
    free(poller->ring);
}

/* Returns whether the call may use the ring. */
static bool open_ring(fx_poller *poller, int fd) {
    /* The ring would take the number of a closed descriptor. */
    if (!poller->shared->force_epoll && (!fx__is_open(fd) || fx__poller_open(poller, fd) != 0))
        return false;
    poller->ring = poller->shared->force_epoll ? NULL : new_ring();
    if (!poller->ring) {
        choose_epoll(poller);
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

static bool is_over(void *arg) {
    request *mine = arg;
    return mine->is_done || mine->call->poller->ring_is_refused;
}

static bool is_over_or_closing(void *mine) {
    return is_over(mine) || fx__is_closing(&((request *)mine)->call->use);
}

/* A cancel names its request by address. It cannot hit the next request at that address, which is
 * behind it in the queue. */
static void withdraw(fx_poller *poller, request *mine) {
    struct io_uring_sqe *entry;
    while (!is_over(mine) && (entry = next_entry(poller))) {
        io_uring_prep_cancel(entry, mine, 0);
        io_uring_sqe_set_data64(entry, CANCEL);
        fx__wait(&(fx_wait){.ready = is_over,
                            .arg = mine,
                            .deadline = fx__deadline(CANCEL_PERIOD),
                            .reason = FX_FOR_DESCRIPTOR,
                            .fd = mine->call->fd});
    }
}

/* Leaves a request in a refused ring. One on a socket runs only when the carrier enters, so it
 * never will. But one on a file may be running now, and a result that overflowed cannot be fetched.
 */
static void abandon(fx_poller *poller, const request *mine) {
    fx_uring *ring = poller->ring;
    bool is_submitted = mine->number <= ring->entries - io_uring_sq_ready(&ring->queues);
    if (is_submitted && (mine->call->kind == FX_FILE || io_uring_cq_has_overflow(&ring->queues)))
        fx__fatal("cannot enter the library's own io_uring", ring->refusal);
    poller->watching--;
}

ssize_t fx__uring_perform(fx_io_call *call) {
    fx_poller *poller = call->poller;
    if (poller->ring_is_refused || (!poller->ring && !open_ring(poller, call->fd)))
        return -EAGAIN;
    struct io_uring_sqe *entry = next_entry(poller);
    if (!entry)
        return -EAGAIN;
    request mine = {.call = call, .number = poller->ring->entries};
    describe(entry, call);
    io_uring_sqe_set_data(entry, &mine);
    poller->watching++;
    fx__wait(&(fx_wait){.ready = is_over_or_closing,
                        .arg = &mine,
                        .deadline = call->deadline,
                        .interruptible = true,
                        .reason = FX_FOR_DESCRIPTOR,
                        .fd = call->fd});
    withdraw(poller, &mine);
    if (!mine.is_done) {
        abandon(poller, &mine);
        return -ECANCELED;
    }
    /* A cancel reaches one of the kernel's own threads as a signal would. */
    return mine.result == -EINTR ? -ECANCELED : mine.result;
}

#else

ssize_t fx__uring_perform(fx_io_call *call) {
    if (!call->poller->ring_is_refused)
        choose_epoll(call->poller);
    return -EAGAIN;
}

bool fx__uring_turn(fx_poller *poller, int milliseconds) {
    (void)poller, (void)milliseconds;
    return true;
}

void fx__uring_destroy(fx_poller *poller) {
    (void)poller;
}

#endif
