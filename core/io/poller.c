/* Nothing tells us when a descriptor is closed and its number reused, so every wait arms a one-shot
 * registration afresh. Its serial number tells its event from one left behind by another file. */
#include "core/io/poller.h"

#include "core/base/clock.h"
#include "core/base/fatal.h"
#include "core/base/no_cancel.h"
#include "core/base/waiter.h"
#include "core/io/descriptor.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    POLL_PERIOD = 50000, /* nanoseconds; looking costs about a hundredth of that */
    FEW_EVENTS = 32, /* whose fibers run while their stacks and sockets are still in the cache */
    MOST_EVENTS = 256,
    SMALLEST_TABLE = 64,
    WAITING = 1,
    ALWAYS_HEARD = EPOLLERR | EPOLLHUP,
};

/* The data of our own events. Those of waits have a descriptor's number in the low half. */
#define BELL UINT64_MAX
#define ALARM (UINT64_MAX - 1)

_Static_assert(POLLIN == EPOLLIN && POLLOUT == EPOLLOUT && POLLPRI == EPOLLPRI &&
                   POLLRDHUP == EPOLLRDHUP,
               "poll and epoll name events alike");

/* One wait, on its fiber's stack. */
typedef struct watch {
    struct watch *next;
    fx_parker *fiber;
    uint32_t events;
    int result; /* WAITING while it is in the table */
} watch;

typedef struct fx_watched {
    watch *watches;
    uint32_t serial; /* of the latest arming */
} fx_watched;

/* ---- Registrations */

static int arm(fx_poller *poller, int operation, int fd, uint32_t events) {
    uint64_t data = (uint64_t)++poller->serial << 32 | (uint32_t)fd;
    struct epoll_event event = {events | EPOLLONESHOT, {.u64 = data}};
    return epoll_ctl(poller->epoll, operation, fd, &event) == 0 ? 0 : -errno;
}

static uint32_t wanted_by(const watch *first) {
    uint32_t events = 0;
    for (const watch *each = first; each; each = each->next)
        events |= each->events;
    return events;
}

static void end_watches(fx_watched *entry, uint32_t events, int result) {
    for (watch **link = &entry->watches, *each; (each = *link);) {
        if (!(events & (each->events | ALWAYS_HEARD))) {
            link = &each->next;
            continue;
        }
        *link = each->next;
        each->result = result;
        fx__unpark(each->fiber);
    }
}

/* Arms a descriptor that is in the table for its watches, and for `events` too. If it is no longer
 * the file that they were waiting for, they fail. */
static int rearm(fx_poller *poller, int fd, uint32_t events) {
    fx_watched *entry = &poller->table[fd];
    int error = arm(poller, EPOLL_CTL_MOD, fd, events | wanted_by(entry->watches));
    entry->serial = poller->serial;
    if (error)
        end_watches(entry, ALWAYS_HEARD, error == -ENOENT || error == -EPERM ? -EBADF : error);
    return error;
}

static int grow_table(fx_poller *poller, size_t least) {
    size_t size = MAX(2 * least, SMALLEST_TABLE);
    fx_watched *table = realloc(poller->table, size * sizeof *table);
    if (!table)
        return -ENOMEM;
    memset(table + poller->table_size, 0, (size - poller->table_size) * sizeof *table);
    poller->table = table;
    poller->table_size = size;
    return 0;
}

static int enrol(fx_poller *poller, int fd, uint32_t events) {
    if ((size_t)fd < poller->table_size) {
        int error = rearm(poller, fd, events);
        if (error != -ENOENT)
            return error;
    } else {
        /* Only a number that is really open may size the table. */
        int error = fx__poll_now(fd, 0) == -EBADF ? -EBADF : grow_table(poller, (size_t)fd + 1);
        if (error)
            return error;
    }
    int error = arm(poller, EPOLL_CTL_ADD, fd, events);
    poller->table[fd].serial = poller->serial;
    return error;
}

/* ---- Events */

static void deliver(fx_poller *poller, uint64_t data, uint32_t events) {
    int fd = (int)(data & UINT32_MAX);
    fx_watched *entry = &poller->table[fd];
    if (entry->serial != data >> 32)
        return;
    end_watches(entry, events, 0);
    if (entry->watches)
        rearm(poller, fd, 0);
}

/* Each watch is on a stack of its own, so these misses are long; here they overlap. */
static void prefetch_watches(fx_poller *poller, const struct epoll_event *events, int count) {
    for (int i = 0; i < count; i++)
        if (events[i].data.u64 < ALARM)
            fx__prefetch_write(poller->table[events[i].data.u64 & UINT32_MAX].watches);
}

static void collect(fx_poller *poller, int most, int milliseconds) {
    struct epoll_event events[MOST_EVENTS];
    FX_NO_CANCEL();
    int count = epoll_wait(poller->epoll, events, most, milliseconds);
    if (count < 0 && errno != EINTR) /* the carrier could neither sleep nor hear a descriptor */
        fx__fatal("cannot wait on the library's own epoll descriptor", errno);
    prefetch_watches(poller, events, count);
    for (int i = 0; i < count; i++) {
        if (events[i].data.u64 == ALARM)
            poller->alarm_at = FX_FOREVER;
        else if (events[i].data.u64 != BELL)
            deliver(poller, events[i].data.u64, events[i].events);
    }
    poller->poll_at = count == most ? 0 : fx__deadline(POLL_PERIOD);
}

void fx__poller_poll(fx_poller *poller, size_t rivals) {
    collect(poller, (int)MIN(FEW_EVENTS + rivals, MOST_EVENTS), 0);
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
    collect(poller, FEW_EVENTS, set_alarm(poller, deadline) ? -1 : milliseconds_until(deadline));
}

void fx__poller_rouse(fx_parker *parker) {
    fx_poller *poller = (fx_poller *)parker;
    if (atomic_load(&poller->is_open))
        fx__ring_bell(poller->bell);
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

static int open_own(fx_poller *poller) {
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
    if (atomic_load(&poller->is_open))
        close_own(poller);
    free(poller->table);
}

/* ---- Waiting */

static bool has_ended(void *mine) {
    return ((watch *)mine)->result != WAITING;
}

static int await_event(fx_poller *poller, watch *mine, int fd, int64_t deadline) {
    mine->next = poller->table[fd].watches;
    poller->table[fd].watches = mine;
    poller->watching++;
    int error = fx__wait(
        &(fx_wait){.ready = has_ended, .arg = mine, .deadline = deadline, .interruptible = true});
    poller->watching--;
    if (!error)
        return mine->result;
    /* The registration stays armed, and fires once at most. */
    watch **link = &poller->table[fd].watches;
    while (*link != mine)
        link = &(*link)->next;
    *link = mine->next;
    return error;
}

int fx__poller_wait(fx_poller *poller, fx_parker *fiber, int fd, short events, int64_t deadline) {
    if (fx__unlikely(!atomic_load(&poller->is_open))) {
        /* First, because one of ours would take the number of a closed descriptor. */
        int result = fx__poll_now(fd, events);
        if (result != -ETIMEDOUT || (result = open_own(poller)) != 0)
            return result;
    }
    /* Arming either would silence it. The caller's number was closed, and has since become ours. */
    if (fd == poller->bell || fd == poller->alarm || fd == poller->epoll)
        return -EBADF;
    watch mine = {.fiber = fiber, .events = (uint16_t)events, .result = WAITING};
    int error = enrol(poller, fd, mine.events);
    if (error)
        return error == -EPERM ? 0 : error; /* epoll refuses what is always ready */
    return await_event(poller, &mine, fd, deadline);
}
