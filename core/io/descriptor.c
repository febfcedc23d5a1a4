/* fx_wait_fd(), and how a plain thread does it. */
#include "core/io/descriptor.h"

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/fatal.h"
#include "core/base/no_cancel.h"
#include "core/base/waiter.h"

#include <sys/eventfd.h>
#include <unistd.h>

/* A parker that sleeps in ppoll(), for the length of one wait. */
typedef struct {
    fx_parker parker;
    struct pollfd target;
    int bell;   /* the eventfd that a resume writes to */
    int result; /* -ETIMEDOUT until there is another */
} poll_parker;

static int poll_result(int count, const struct pollfd *target) {
    if (count < 0)
        return errno == EINTR ? -ETIMEDOUT : -errno;
    if (target->revents & POLLNVAL)
        return -EBADF;
    return target->revents ? 0 : -ETIMEDOUT;
}

int fx__poll_now(int fd, short events) {
    FX_NO_CANCEL();
    struct pollfd target = {fd, events, 0};
    return poll_result(poll(&target, 1, 0), &target);
}

static int poll_until(struct pollfd *targets, nfds_t count, int64_t deadline) {
    if (deadline == FX_FOREVER)
        return poll(targets, count, -1);
    int64_t left = deadline - fx_now();
    struct timespec timeout = fx__timespec(left > 0 ? left : 0);
    return ppoll(targets, count, &timeout, NULL);
}

static void sleep_in_poll(fx_parker *parker, int64_t deadline) {
    poll_parker *self = (poll_parker *)parker;
    struct pollfd both[] = {self->target, {self->bell, POLLIN, 0}};
    self->result = poll_result(poll_until(both, 2, deadline), both);

    /* A waker that found us parked is going to ring, and the bell must still be there. */
    uint32_t parked = FX_PARKED;
    eventfd_t rings;
    if (!atomic_compare_exchange_strong(&parker->state, &parked, FX_AWAKE))
        while (eventfd_read(self->bell, &rings) != 0)
            if (errno != EINTR)
                fx__fatal("cannot read the library's own eventfd", errno);
}

void fx__ring_bell(int bell) {
    FX_NO_CANCEL();
    if (eventfd_write(bell, 1) != 0)
        fx__fatal("cannot write to the library's own eventfd", errno);
}

static void ring(fx_parker *parker) {
    fx__ring_bell(((poll_parker *)parker)->bell);
}

static bool has_result(void *self) {
    return ((poll_parker *)self)->result != -ETIMEDOUT;
}

static int wait_as_task(int fd, short events, int64_t deadline) {
    static const fx_parker_ops ops = {.suspend = sleep_in_poll, .resume = ring};
    /* First, also because the bell would take the number of a closed descriptor. */
    int result = fx__poll_now(fd, events);
    if (result != -ETIMEDOUT)
        return result;
    int bell = eventfd(0, EFD_CLOEXEC);
    if (bell < 0)
        return -errno;
    poll_parker self = {.parker.ops = &ops, .target = {fd, events, 0}, bell, -ETIMEDOUT};
    int error = fx__wait(&(fx_wait){.ready = has_result,
                                    .arg = &self,
                                    .deadline = deadline,
                                    .interruptible = true,
                                    .parker = &self.parker});
    close(bell);
    return error ? error : self.result;
}

/* For a thread that nothing can interrupt. */
static int wait_plainly(int fd, short events, int64_t deadline) {
    struct pollfd target = {fd, events, 0};
    int result;
    do
        result = poll_result(poll_until(&target, 1, deadline), &target);
    while (result == -ETIMEDOUT && !fx__expired(deadline));
    return result;
}

static int wait_until(int fd, short events, int64_t deadline) {
    if (fx_interrupted())
        return -EINTR;
    if (deadline == 0)
        return -ETIMEDOUT;
    fx_waiter *self = fx__waiter();
    if (self->parker.ops)
        return self->parker.ops->wait_fd(&self->parker, fd, events, deadline);
    FX_NO_CANCEL();
    if (self->task || self->stop)
        return wait_as_task(fd, events, deadline);
    return wait_plainly(fd, events, deadline);
}

int fx_wait_fd(int fd, short events, int64_t timeout) {
    events &= ~(POLLHUP | POLLERR); /* always heard; poll() lets people name them too */
    if (!events || (events & ~(POLLIN | POLLOUT | POLLPRI | POLLRDHUP)))
        return fx__fail(
            -EINVAL, "events (%#hx) is not a set of POLLIN, POLLOUT, POLLPRI, POLLRDHUP", events);
    if (fd < 0)
        return -EBADF;
    int saved = errno;
    int result = wait_until(fd, events, fx__deadline(timeout));
    /* The wait may have ended before anyone looked, and readiness comes first. */
    if (result == -ETIMEDOUT || result == -EINTR) {
        int now = fx__poll_now(fd, events);
        result = now == -ETIMEDOUT ? result : now;
    }
    errno = saved;
    return result;
}
