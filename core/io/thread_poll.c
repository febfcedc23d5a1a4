#include "core/io/thread_poll.h"

#include "core/base/clock.h"
#include "core/base/fatal.h"
#include "core/base/no_cancel.h"
#include "core/base/waiter.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

static int poll_until(struct pollfd *targets, nfds_t count, int64_t deadline) {
    if (deadline == FX_FOREVER)
        return poll(targets, count, -1);
    int64_t left = deadline - fx_now();
    struct timespec timeout = fx__timespec(left > 0 ? left : 0);
    return ppoll(targets, count, &timeout, NULL);
}

static void sleep_in_poll(fx_parker *parker, int64_t deadline) {
    FX_NO_CANCEL();
    fx_thread_poll *self = (fx_thread_poll *)parker;
    if (poll_until(self->polled, self->count + 1, deadline) < 0 && errno != EINTR)
        self->error = -errno;
    for (size_t i = 0; i < self->count; i++)
        self->targets[i].revents = self->polled[i].revents;

    /* A waker that found us parked is going to ring, and the bell must still be there. */
    uint32_t parked = FX_PARKED;
    eventfd_t rings;
    if (!atomic_compare_exchange_strong(&parker->state, &parked, FX_AWAKE))
        while (eventfd_read(self->bell, &rings) != 0)
            if (errno != EINTR)
                fx__fatal("cannot read the library's own eventfd", errno);
}

void fx__sound_bell(int bell) {
    FX_NO_CANCEL();
    if (eventfd_write(bell, 1) != 0)
        fx__fatal("cannot write to the library's own eventfd", errno);
}

static void rouse(fx_parker *parker) {
    fx__sound_bell(((fx_thread_poll *)parker)->bell);
}

int fx__thread_poll_open(fx_thread_poll *self, struct pollfd *targets, size_t count) {
    static const fx_parker_ops ops = {.suspend = sleep_in_poll, .resume = rouse};
    struct pollfd *polled = malloc((count + 1) * sizeof *polled);
    if (!polled)
        return -ENOMEM;
    int bell = eventfd(0, EFD_CLOEXEC);
    if (bell < 0) {
        int error = -errno;
        free(polled);
        return error;
    }
    for (size_t i = 0; i < count; i++) {
        /* A target that was closed just now may have left its number to the bell. */
        if (targets[i].fd == bell)
            targets[i].revents = POLLNVAL;
        polled[i] = targets[i];
    }
    polled[count] = (struct pollfd){bell, POLLIN, 0};
    *self = (fx_thread_poll){
        .parker.ops = &ops, .targets = targets, .count = count, .polled = polled, .bell = bell};
    return 0;
}

static bool is_over(void *arg) {
    fx_thread_poll *self = arg;
    return self->error || self->ready(self->arg);
}

int fx__thread_poll_wait(fx_thread_poll *self, bool (*ready)(void *), void *arg, int64_t deadline) {
    self->ready = ready;
    self->arg = arg;
    int error =
        fx__wait(&(fx_wait){.ready = is_over,
                            .arg = self,
                            .deadline = deadline,
                            .interruptible = true,
                            .reason = self->count == 1 ? FX_FOR_DESCRIPTOR : FX_FOR_DESCRIPTORS,
                            .fd = self->count == 1 ? self->targets->fd : 0,
                            .parker = &self->parker});
    return error ? error : self->error;
}

void fx__thread_poll_close(fx_thread_poll *self) {
    FX_NO_CANCEL();
    close(self->bell);
    free(self->polled);
}
