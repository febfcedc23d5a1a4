/* How one carrier sleeps, and serves its fibers' descriptors. It sleeps on a futex, and has no
 * descriptors of its own, until one of them waits for one. From then on it sleeps in epoll, or in
 * io_uring once an I/O call has opened a ring. */
#ifndef FX_IO_POLLER_H
#define FX_IO_POLLER_H

#include "core/base/cpu.h"
#include "core/io/call.h"

#include <fastexec/stats.h>

/* What an executor's pollers share. Zero to start, but for `force_epoll`. */
typedef struct {
    bool force_epoll;
    _Atomic(fx_io_driver) driver; /* for the statistics */
    _Atomic(fx_executor *) files; /* the threads for files where there is no ring; made on demand */
} fx_io_shared;

/* Zero to start, but for the parker's ops and `shared`. Others touch only the first line. */
typedef struct fx_poller {
    fx_parker parker;
    atomic_bool is_open; /* the three descriptors exist */
    int bell;            /* an eventfd, for a resume */

    alignas(FX_CACHE_LINE) size_t watching; /* watches, and calls in the ring */
    int64_t poll_at;                        /* when a busy carrier should next look for them */
    int epoll;
    int alarm; /* a timerfd, since epoll_wait() counts in milliseconds */
    int64_t alarm_at;
    fx_io_shared *shared;

    struct fx_uring *ring;
    int ring_fd;
    bool ring_is_refused;

    struct fx_watched *table; /* by descriptor number */
    size_t table_size;
    uint32_t serial;
    fx_list_node *unchecked; /* watches that trust an earlier registration */
    bool was_misled;         /* one trusted in vain, so no more do */
} fx_poller;

/* ---- For the carrier (poller.c) */

void fx__poller_destroy(fx_poller *poller);

/* The suspend and the resume of its parker. The sleep also ends when it has woken a wait. */
void fx__poller_sleep(fx_poller *poller, int64_t deadline);
void fx__poller_rouse(fx_parker *parker);

/* Submits the calls that are queued, and wakes some of the waits whose descriptors are ready now:
 * more, the more fibers are ready already, so that those cannot crowd them out. */
void fx__poller_poll(fx_poller *poller, size_t rivals);

/* Opens the three descriptors, on behalf of a call on `fd`. Returns 0 or an error. */
int fx__poller_open(fx_poller *poller, int fd);

/* If so, a caller's descriptor was closed, and its number has since become the poller's. */
static inline bool fx__poller_owns(fx_poller *poller, int fd) {
    return atomic_load(&poller->is_open) &&
           (fd == poller->epoll || fd == poller->bell || fd == poller->alarm ||
            (poller->ring && fd == poller->ring_fd));
}

/* ---- Readiness, through epoll (watch.c) */

/* One fiber's wait for one descriptor. Zero to start, but for the first two fields. */
typedef struct fx_watch {
    struct pollfd *target; /* gets its revents as the fiber is woken */
    fx_use *use;
    fx_list_node link;           /* among the descriptor's watches for the same events */
    struct fx_watch *next_group; /* in the oldest of those: the oldest for other events */
    fx_list_node unchecked;
    int64_t check_at; /* 0 unless it is among the unchecked */
    bool is_listed;
} fx_watch;

/* Returns 0 or an error. After an attempt that has just given EAGAIN it is cheaper, but the wake
 * may be a false one. */
int fx__watch_begin(fx_poller *poller, fx_watch *watch, bool after_eagain);

/* Whether or not it has begun, or been woken. */
void fx__watch_end(fx_poller *poller, fx_watch *watch);

struct epoll_event;

/* Wakes the watches that these events are for. Those with data from FX_OWN_EVENT up are skipped. */
void fx__watches_deliver(fx_poller *poller, const struct epoll_event *events, int count);

#define FX_OWN_EVENT (UINT64_MAX - 1)

/* Checks the registrations of the watches that are due by `time`. Returns whether it woke any. */
bool fx__watches_check(fx_poller *poller, int64_t time);

/* ---- Whole calls, through io_uring (uring.c) */

/* Has the kernel make the call's system call, and waits until it has let go. Returns its result;
 * -ECANCELED if a close, an interrupt, the deadline or the loss of the ring withdrew it; or -EAGAIN
 * if the caller must do without the ring. */
ssize_t fx__uring_perform(fx_io_call *call);

/* Submits what is queued, sleeps for up to `milliseconds` (-1 is for ever) until something
 * completes, and wakes the calls that have. Returns whether epoll has events. */
bool fx__uring_turn(fx_poller *poller, int milliseconds);

void fx__uring_destroy(fx_poller *poller);

/* ---- Files without a ring (files.c) */

/* fx__io_block() on another thread. A call that has begun there is waited for. */
ssize_t fx__files_perform(fx_io_call *call);

/* Ends those threads, once the carriers have ended. */
void fx__files_destroy(fx_io_shared *shared);

#endif
