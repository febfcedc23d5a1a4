/* How one carrier sleeps, and waits for its fibers' descriptors. It sleeps on a futex, and has no
 * descriptors of its own, until the first such wait; from then on it sleeps in epoll. */
#ifndef FX_IO_POLLER_H
#define FX_IO_POLLER_H

#include "core/base/cpu.h"
#include "core/base/parker.h"

/* Zero to start, but for the parker's ops. Others touch only the first line. */
typedef struct {
    fx_parker parker;
    atomic_bool is_open; /* the three descriptors exist */
    int bell;            /* an eventfd, for a resume */

    alignas(FX_CACHE_LINE) size_t watching; /* waits in progress */
    int64_t poll_at;                        /* when a busy carrier should next look for them */
    int epoll;
    int alarm; /* a timerfd, since epoll_wait() counts in milliseconds */
    int64_t alarm_at;
    uint32_t serial;
    struct fx_watched *table; /* by descriptor number */
    size_t table_size;
} fx_poller;

void fx__poller_destroy(fx_poller *poller);

/* The suspend and the resume of its parker. The sleep also ends when it has woken a wait. */
void fx__poller_sleep(fx_poller *poller, int64_t deadline);
void fx__poller_rouse(fx_parker *parker);

/* fx_wait_fd() for the running fiber, whose parker this is. */
int fx__poller_wait(fx_poller *poller, fx_parker *fiber, int fd, short events, int64_t deadline);

/* Wakes some of the waits whose descriptors are ready now: more, the more fibers are ready already,
 * so that those cannot crowd them out. */
void fx__poller_poll(fx_poller *poller, size_t rivals);

#endif
