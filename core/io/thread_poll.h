/* A parker that sleeps in ppoll(), so that a thread hears both descriptors and wakes. It lasts for
 * one wait. */
#ifndef FX_IO_THREAD_POLL_H
#define FX_IO_THREAD_POLL_H

#include "core/base/parker.h"

#include <poll.h>

typedef struct {
    fx_parker parker;
    struct pollfd *targets;
    size_t count;
    struct pollfd *polled; /* a copy of the targets, and then the bell */
    int bell;              /* the eventfd that a resume writes to */
    int error;             /* of ppoll() */
    bool (*ready)(void *);
    void *arg;
} fx_thread_poll;

int fx__thread_poll_open(fx_thread_poll *self, struct pollfd *targets, size_t count);

/* An interruptible fx__wait(), during which the targets' revents are filled in. */
int fx__thread_poll_wait(fx_thread_poll *self, bool (*ready)(void *), void *arg, int64_t deadline);

/* Once nobody can wake its parker. */
void fx__thread_poll_close(fx_thread_poll *self);

/* Writes to the eventfd that a thread sleeps on. Nothing else could wake that thread, so a failure
 * stops the process. */
void fx__sound_bell(int bell);

#endif
