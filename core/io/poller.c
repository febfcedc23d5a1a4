#include "core/io/poller.h"

#include "core/base/clock.h"
#include "core/base/fatal.h"
#include "core/base/no_cancel.h"
#include "core/io/thread_poll.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    POLL_PERIOD = 50000, /* nanoseconds; looking costs about a hundredth of that */
    FEW_EVENTS = 32, /* whose fibers run while their stacks and sockets are still in the cache */
    MOST_EVENTS = 256
};

#define ALARM FX_OWN_EVENT
#define BELL (FX_OWN_EVENT + 1)

/* ---- Events */

/* Returns whether there may be more. */
static bool collect(fx_poller *poller, int most, int milliseconds) {
    struct epoll_event events[MOST_EVENTS];
    FX_NO_CANCEL();
    int count = epoll_wait(poller->epoll, events, most, milliseconds);
    if (count < 0 && errno != EINTR) /* the carrier could neither sleep nor hear a descriptor */
        fx__fatal("cannot wait on the library's own epoll descriptor", errno);
    for (int i = 0; i < count; i++)
        if (events[i].data.u64 == ALARM)
            poller->alarm_at = FX_FOREVER;
    fx__watches_deliver(poller, events, count);
    return count == most;
}

static void gather(fx_poller *poller, int most, int milliseconds) {
    bool has_ring = poller->ring && !poller->ring_is_refused;
    bool more = has_ring ? fx__uring_turn(poller, milliseconds) && collect(poller, most, 0)
                         : collect(poller, most, milliseconds);
    int64_t now = fx_now();
    poller->poll_at = more ? 0 : now + POLL_PERIOD;
    fx__watches_check(poller, now);
}

void fx__poller_poll(fx_poller *poller, size_t rivals) {
    gather(poller, (int)MIN(FEW_EVENTS + rivals, MOST_EVENTS), 0);
}

/* ---- Sleeping */

/* An alarm that is too early is left alone: timeouts mostly move later, and it costs one wake. */
static bool set_alarm(fx_poller *poller, int64_t deadline) {
    if (deadline >= poller->alarm_at)
        return true;
    struct itimerspec when = {.it_value = fx__timespec(deadline)};
    if (timerfd_settime(poller->alarm, TFD_TIMER_ABSTIME, &when, NULL) != 0)
        return false;
    poller->alarm_at = deadline;
    return true;
}

static int milliseconds_until(int64_t deadline) {
    int64_t left = deadline - fx_now();
    return left <= 0 ? 0 : (int)MIN(left / FX_MS(1) + 1, INT_MAX);
}

void fx__poller_sleep(fx_poller *poller, int64_t deadline) {
    if (deadline <= 0)
        return;
    if (!atomic_load(&poller->is_open)) {
        fx__futex_wait(&poller->parker.state, FX_PARKED, deadline);
        return;
    }
    if (!fx__watches_check(poller, FX_FOREVER))
        gather(poller, FEW_EVENTS, set_alarm(poller, deadline) ? -1 : milliseconds_until(deadline));
}

void fx__poller_rouse(fx_parker *parker) {
    fx_poller *poller = (fx_poller *)parker;
    if (atomic_load(&poller->is_open))
        fx__sound_bell(poller->bell);
    else
        fx__futex_wake(&parker->state);
}

/* ---- Our own descriptors */

/* Edge-triggered, so that it never has to be read. */
static bool listen_to(fx_poller *poller, int fd, uint64_t data) {
    struct epoll_event event = {EPOLLIN | EPOLLET, {.u64 = data}};
    return fd >= 0 && epoll_ctl(poller->epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

static void close_own(fx_poller *poller) {
    FX_NO_CANCEL();
    int own[] = {poller->epoll, poller->bell, poller->alarm};
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        if (own[i] >= 0)
            close(own[i]);
}

int fx__poller_open(fx_poller *poller, int fd) {
    if (atomic_load(&poller->is_open))
        return 0;
    /* First, because one of ours would take the number of a closed descriptor. */
    if (!fx__is_open(fd))
        return -EBADF;
    poller->epoll = epoll_create1(EPOLL_CLOEXEC);
    poller->bell = poller->epoll < 0 ? -1 : eventfd(0, EFD_CLOEXEC);
    poller->alarm = poller->bell < 0 ? -1 : timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (listen_to(poller, poller->alarm, ALARM) && listen_to(poller, poller->bell, BELL)) {
        poller->alarm_at = FX_FOREVER;
        atomic_store(&poller->is_open, true);
        return 0;
    }
    int error = -errno;
    close_own(poller);
    return error;
}

void fx__poller_destroy(fx_poller *poller) {
    fx__uring_destroy(poller);
    if (atomic_load(&poller->is_open))
        close_own(poller);
    free(poller->table);
}
