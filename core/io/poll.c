/* Waiting until descriptors are ready: a thread in ppoll(), and a fiber through its carrier. */
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/no_cancel.h"
#include "core/base/waiter.h"
#include "core/io/call.h"
#include "core/io/poller.h"
#include "core/io/thread_poll.h"

#include <errno.h>
#include <stdlib.h>

enum {
    FEW_TARGETS = 4 /* whose records go on the stack */
};

/* The records of one wait. A target that is to be ignored has a use with no descriptor. */
typedef struct {
    struct pollfd *targets;
    size_t count;
    fx_use *uses;
    fx_watch *watches;
} target_set;

/* Looks once. Returns how many are ready, or an error. */
static int look(struct pollfd *targets, size_t count) {
    FX_NO_CANCEL();
    int ready;
    do
        ready = poll(targets, count, 0);
    while (ready < 0 && errno == EINTR);
    if (ready < 0 && errno == EINVAL)
        return fx__fail(-EINVAL, "count (%zu) is above RLIMIT_NOFILE", count);
    return ready < 0 ? -errno : ready;
}

static int count_ready(const target_set *set) {
    int ready = 0;
    for (size_t i = 0; i < set->count; i++) {
        if (set->uses[i].descriptor && fx__is_closing(&set->uses[i]))
            set->targets[i].revents = POLLNVAL;
        ready += set->targets[i].revents != 0;
    }
    return ready;
}

static bool any_is_ready(void *set) {
    return count_ready(set) > 0;
}

static int wait_on_fiber(fx_poller *poller, target_set *set, int64_t deadline, bool after_eagain) {
    int error = 0;
    size_t begun = 0;
    for (; begun < set->count && !error; begun++) {
        set->watches[begun] = (fx_watch){.target = &set->targets[begun], .use = &set->uses[begun]};
        if (set->uses[begun].descriptor)
            error = fx__watch_begin(poller, &set->watches[begun], after_eagain);
    }
    if (!error)
        error =
            fx__wait(&(fx_wait){.ready = any_is_ready,
                                .arg = set,
                                .deadline = deadline,
                                .interruptible = true,
                                .reason = set->count == 1 ? FX_FOR_DESCRIPTOR : FX_FOR_DESCRIPTORS,
                                .fd = set->count == 1 ? set->targets->fd : 0});
    for (size_t i = 0; i < begun; i++)
        fx__watch_end(poller, &set->watches[i]);
    return error;
}

static void redirect(const target_set *set, fx_parker *parker) {
    for (size_t i = 0; i < set->count; i++)
        if (set->uses[i].descriptor)
            fx__use_redirect(&set->uses[i], parker);
}

static int wait_on_thread(target_set *set, int64_t deadline) {
    fx_thread_poll sleeper;
    int error = fx__thread_poll_open(&sleeper, set->targets, set->count);
    if (error)
        return error;
    redirect(set, &sleeper.parker);
    error = fx__thread_poll_wait(&sleeper, any_is_ready, set, deadline);
    redirect(set, &fx__waiter()->parker);
    fx__thread_poll_close(&sleeper);
    return error;
}

static int wait_for_any(const fx_io_call *call, target_set *set) {
    if (!call->poller)
        return wait_on_thread(set, call->deadline);
    bool after_eagain = call->action != FX_IO_POLL && call->action != FX_IO_CONNECT;
    return wait_on_fiber(call->poller, set, call->deadline, after_eagain);
}

int fx__io_await(fx_io_call *call, short events) {
    struct pollfd target = {call->fd, events, 0};
    fx_watch watch;
    int error = wait_for_any(call, &(target_set){&target, 1, &call->use, &watch});
    return !error && (target.revents & POLLNVAL) ? -EBADF : error;
}

/* ---- fx_poll() */

static int begin_use(struct pollfd *target, fx_use *use) {
    use->descriptor = NULL;
    int error = target->fd < 0 ? 0 : fx__use_begin(use, target->fd, FX_BYSTANDERS);
    target->revents = error == -EBADF ? POLLNVAL : 0;
    return error == -EBADF ? 0 : error;
}

static int poll_set(const fx_io_call *call, target_set *set) {
    int result = 0;
    size_t begun = 0;
    for (; begun < set->count && !result; begun++)
        result = begin_use(&set->targets[begun], &set->uses[begun]);
    if (!result)
        result = wait_for_any(call, set);
    /* A busy carrier may have come to the timeout before the descriptors. */
    if (result == -ETIMEDOUT && look(set->targets, set->count) > 0)
        result = 0;
    if (!result)
        result = fx_interrupted() ? -EINTR : count_ready(set);
    for (size_t i = 0; i < begun; i++)
        if (set->uses[i].descriptor)
            fx__use_end(&set->uses[i]);
    return result;
}

static int poll_many(const fx_io_call *call) {
    size_t count = call->size;
    target_set set = {call->targets, count, malloc(count * sizeof(fx_use)),
                      malloc(count * sizeof(fx_watch))};
    int result = set.uses && set.watches ? poll_set(call, &set) : -ENOMEM;
    free(set.uses);
    free(set.watches);
    return result;
}

int fx__io_poll(fx_io_call *call) {
    /* Epoll's own look is enough for one target, and the fiber lets others run meanwhile. */
    if (!call->poller || call->size != 1 || call->deadline == 0) {
        int ready = look(call->targets, call->size);
        if (ready || call->deadline == 0)
            return ready ? ready : -ETIMEDOUT;
    }
    if (call->size > FEW_TARGETS)
        return poll_many(call);
    fx_use uses[FEW_TARGETS];
    fx_watch watches[FEW_TARGETS];
    return poll_set(call, &(target_set){call->targets, call->size, uses, watches});
}
