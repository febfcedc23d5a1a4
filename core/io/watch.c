/* A carrier's epoll registrations, and the watches that wait for them.
 *
 * A registration is edge-triggered, and stays for the next wait. But close() drops it without
 * telling us, so it is trusted only for a while, and only where a false wake does no harm. Arming
 * it again checks it, and gives it a serial number that tells its events from another file's. */
#include "core/base/container.h"
#include "core/base/sanitizers.h"
#include "core/io/poller.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SMALLEST_TABLE = 64,
    ALWAYS_HEARD = EPOLLERR | EPOLLHUP,
    /* Nanoseconds for which a carrier that never sleeps trusts a registration. Under load, most
     * waits are shorter. */
    TRUST_PERIOD = 50000000
};

_Static_assert(POLLIN == EPOLLIN && POLLOUT == EPOLLOUT && POLLPRI == EPOLLPRI &&
                   POLLRDHUP == EPOLLRDHUP && POLLERR == EPOLLERR && POLLHUP == EPOLLHUP,
               "poll and epoll name events alike");

/* Watches for the same events form a group, so an event visits only those that it wakes. */
typedef struct fx_watched {
    fx_watch *groups; /* the oldest of each */
    uint32_t serial;  /* of the latest arming */
    uint16_t armed;   /* for these events; 0 if there may be no registration */
    uint16_t reopens; /* the descriptor's, at that time */
} fx_watched;

/* ---- Groups */

static uint16_t events_of(const fx_watch *watch) {
    return (uint16_t)(watch->target->events | ALWAYS_HEARD);
}

static fx_watch **group_of(fx_poller *poller, const fx_watch *watch) {
    fx_watch **group = &poller->table[watch->target->fd].groups;
    while (*group && events_of(*group) != events_of(watch))
        group = &(*group)->next_group;
    return group;
}

static void list(fx_poller *poller, fx_watch *watch) {
    fx_watch **group = group_of(poller, watch);
    fx_list_node *oldest = *group ? &(*group)->link : NULL;
    fx__list_append(&oldest, &watch->link);
    if (!*group)
        *group = watch;
    watch->is_listed = true;
    poller->watching++;
}

static void stop_trusting(fx_poller *poller, fx_watch *watch) {
    if (watch->check_at)
        fx__list_remove(&poller->unchecked, &watch->unchecked);
    watch->check_at = 0;
}

void fx__watch_end(fx_poller *poller, fx_watch *watch) {
    if (!watch->is_listed)
        return;
    fx_watch **group = group_of(poller, watch);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a listed watch has a group */
    fx_watch *next_group = (*group)->next_group;
    fx_list_node *oldest = &(*group)->link;
    fx__list_remove(&oldest, &watch->link);
    *group = oldest ? FX_CONTAINER_OF(oldest, fx_watch, link) : next_group;
    if (oldest)
        (*group)->next_group = next_group;
    stop_trusting(poller, watch);
    watch->is_listed = false;
    poller->watching--;
}

static void wake(fx_poller *poller, fx_watch *watch, uint32_t revents) {
    fx__watch_end(poller, watch);
    watch->target->revents = (short)revents;
    fx__unpark(watch->use->parker);
}

static uint16_t wanted_by(const fx_watched *entry) {
    uint16_t events = 0;
    for (const fx_watch *group = entry->groups; group; group = group->next_group)
        events |= events_of(group);
    return events;
}

/* ---- Registrations */

static int arm(fx_poller *poller, int operation, int fd, uint16_t events) {
    fx_watched *entry = &poller->table[fd];
    entry->serial = ++poller->serial;
    struct epoll_event event = {events | EPOLLET,
                                {.u64 = (uint64_t)entry->serial << 32 | (uint32_t)fd}};
    /* A registration outlasts its waits, so the program may be closing the descriptor just now. */
    if (__tsan_ignore_thread_begin)
        __tsan_ignore_thread_begin();
    int error = epoll_ctl(poller->epoll, operation, fd, &event) == 0 ? 0 : -errno;
    if (__tsan_ignore_thread_end)
        __tsan_ignore_thread_end();
    entry->armed = error ? 0 : events;
    return error;
}

/* Arms a descriptor for its watches, and for `events` too. If that fails, it is no longer the file
 * that they were waiting for. Those that only trusted it to be go back and try again. */
static int rearm(fx_poller *poller, int fd, uint16_t events) {
    fx_watched *entry = &poller->table[fd];
    int error = arm(poller, EPOLL_CTL_MOD, fd, events | wanted_by(entry));
    while (error && entry->groups) {
        bool trusted = entry->groups->check_at != 0;
        poller->was_misled |= trusted;
        wake(poller, entry->groups, trusted ? POLLERR : POLLNVAL);
    }
    return error;
}

/* Nobody holds the descriptor open, but if it has been closed this only fails. It bypasses the C
 * library because ThreadSanitizer would report that as a race. */
static void unregister(fx_poller *poller, int fd) {
    (void)syscall(SYS_epoll_ctl, poller->epoll, EPOLL_CTL_DEL, fd, NULL);
    poller->table[fd].armed = 0;
}

bool fx__watches_check(fx_poller *poller, int64_t time) {
    size_t before = poller->watching;
    while (poller->unchecked) {
        fx_watch *watch = FX_CONTAINER_OF(poller->unchecked, fx_watch, unchecked);
        if (watch->check_at > time)
            break;
        rearm(poller, watch->target->fd, 0);
        stop_trusting(poller, watch);
    }
    return poller->watching != before;
}

/* ---- Beginning a watch */

static int make_room(fx_poller *poller, int fd) {
    if ((size_t)fd < poller->table_size)
        return 0;
    size_t size = MAX(2 * ((size_t)fd + 1), SMALLEST_TABLE);
    fx_watched *table = realloc(poller->table, size * sizeof *table);
    if (!table)
        return -ENOMEM;
    memset(table + poller->table_size, 0, (size - poller->table_size) * sizeof *table);
    poller->table = table;
    poller->table_size = size;
    return 0;
}

static int enrol(fx_poller *poller, fx_watch *watch, bool after_eagain) {
    int fd = watch->target->fd;
    fx_watched *entry = &poller->table[fd];
    uint16_t events = events_of(watch);
    uint16_t reopens = atomic_load(&watch->use->descriptor->reopens);
    if (after_eagain && !poller->was_misled && entry->reopens == reopens &&
        (entry->armed & events) == events) {
        watch->check_at = fx_now() + TRUST_PERIOD;
        fx__list_append(&poller->unchecked, &watch->unchecked);
        return 0;
    }
    entry->reopens = reopens;
    int error = rearm(poller, fd, events);
    return error == -ENOENT ? arm(poller, EPOLL_CTL_ADD, fd, events) : error;
}

int fx__watch_begin(fx_poller *poller, fx_watch *watch, bool after_eagain) {
    struct pollfd *target = watch->target;
    int error = fx__poller_owns(poller, target->fd) ? -EBADF : fx__poller_open(poller, target->fd);
    if (!error && !(error = make_room(poller, target->fd)))
        error = enrol(poller, watch, after_eagain);
    if (error == -EBADF)
        target->revents = POLLNVAL;
    else if (error == -EPERM) /* epoll refuses what is always ready */
        target->revents = (short)(target->events & (POLLIN | POLLOUT | POLLRDNORM | POLLWRNORM));
    else if (error)
        return error;
    else
        list(poller, watch);
    return 0;
}

/* ---- Events */

static fx_watched *entry_for(fx_poller *poller, const struct epoll_event *event) {
    return event->data.u64 < FX_OWN_EVENT ? &poller->table[event->data.u64 & UINT32_MAX] : NULL;
}

static void deliver(fx_poller *poller, fx_watched *entry, uint32_t events) {
    size_t before = poller->watching;
    for (fx_watch **group = &entry->groups; *group;) {
        if (events & events_of(*group))
            wake(poller, *group, events & events_of(*group));
        else
            group = &(*group)->next_group;
    }
    /* Events that nobody waits for would keep waking the carrier. */
    if (poller->watching != before || entry->armed == wanted_by(entry))
        return;
    int fd = (int)(entry - poller->table);
    if (entry->groups)
        rearm(poller, fd, 0);
    else
        unregister(poller, fd);
}

void fx__watches_deliver(fx_poller *poller, const struct epoll_event *events, int count) {
    /* Each watch is on a stack of its own, so these misses are long; here they overlap. */
    for (int i = 0; i < count; i++) {
        fx_watched *entry = entry_for(poller, &events[i]);
        if (entry)
            fx__prefetch_write(entry->groups);
    }
    for (int i = 0; i < count; i++) {
        fx_watched *entry = entry_for(poller, &events[i]);
        if (entry && entry->serial == events[i].data.u64 >> 32)
            deliver(poller, entry, events[i].events);
    }
}
