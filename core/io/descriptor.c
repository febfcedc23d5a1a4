#include "core/io/descriptor.h"

#include "core/base/container.h"
#include "core/base/memory.h"
#include "core/base/no_cancel.h"
#include "core/base/waiter.h"

#include <fastexec/descriptor.h>

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* ---- The table. Its parts never move, and each is twice the size of the one before. */

enum {
    FIRST_PART_BITS = 10,
    PARTS = 32 - FIRST_PART_BITS
};

static _Atomic(fx_descriptor *) parts[PARTS];

static size_t part_length(int part) {
    return (size_t)1 << (FIRST_PART_BITS + part);
}

static int part_of(int fd) {
    return 31 - __builtin_clz(((unsigned)fd >> FIRST_PART_BITS) + 1);
}

fx_descriptor *fx__descriptor(int fd) {
    int part = part_of(fd);
    fx_descriptor *first = atomic_load(&parts[part]);
    return first ? first + ((size_t)fd + part_length(0) - part_length(part)) : NULL;
}

/* In the child of a fork(), the uses and locks are those of threads that it does not have. */
static void forget_uses(void) {
    for (int part = 0; part < PARTS; part++)
        atomic_store(&parts[part], NULL);
}

static int add_part(int part) {
    /* Once for each part, which does no harm. */
    int error = -pthread_atfork(NULL, NULL, forget_uses);
    if (error)
        return error;
    size_t size = part_length(part) * sizeof(fx_descriptor);
    fx_descriptor *made = fx__map(size), *none = NULL;
    if (!made)
        return -ENOMEM;
    if (!atomic_compare_exchange_strong(&parts[part], &none, made))
        fx__unmap(made, size);
    return 0;
}

bool fx__is_open(int fd) {
    return fcntl(fd, F_GETFD) >= 0 || errno != EBADF;
}

void fx__descriptor_opened(int fd) {
    fx_descriptor *descriptor = fx__descriptor(fd);
    if (descriptor)
        atomic_fetch_add(&descriptor->reopens, 1);
}

/* ---- Uses */

static fx_use *use_at(fx_link *link) {
    return FX_CONTAINER_OF(link, fx_use, link);
}

int fx__use_begin(fx_use *use, int fd, fx_line line) {
    fx_descriptor *descriptor;
    while (fx__unlikely(!(descriptor = fx__descriptor(fd)))) {
        /* Only a number that is really open may size the table. */
        int error = fx__is_open(fd) ? add_part(part_of(fd)) : -EBADF;
        if (error)
            return error;
    }
    fx_parker *parker = &fx__waiter()->parker;
    fx__lock(&descriptor->lock);
    bool refused = descriptor->closer != NULL;
    if (!refused) {
        *use = (fx_use){.descriptor = descriptor,
                        .parker = parker,
                        .line = line,
                        .has_turn = line == FX_BYSTANDERS || !descriptor->lines[line]};
        fx__link_append(&descriptor->lines[line], &use->link);
    }
    fx__unlock(&descriptor->lock);
    return refused ? -EBADF : 0;
}

static bool is_unused(const fx_descriptor *descriptor) {
    return !descriptor->lines[FX_READERS] && !descriptor->lines[FX_WRITERS] &&
           !descriptor->lines[FX_BYSTANDERS];
}

void fx__use_end(fx_use *use) {
    fx_descriptor *descriptor = use->descriptor;
    fx_link **line = &descriptor->lines[use->line];
    fx__lock(&descriptor->lock);
    fx__link_remove(line, &use->link);
    if (descriptor->closer) {
        if (is_unused(descriptor))
            fx__unpark(descriptor->closer);
    } else if (*line && !atomic_exchange(&use_at(*line)->has_turn, true)) {
        fx__unpark(use_at(*line)->parker);
    }
    fx__unlock(&descriptor->lock);
}

static bool turn_is_decided(void *use) {
    return atomic_load(&((fx_use *)use)->has_turn) || fx__is_closing(use);
}

int fx__use_await_turn(fx_use *use, int64_t deadline) {
    int error = fx__wait(&(fx_wait){
        .ready = turn_is_decided, .arg = use, .deadline = deadline, .interruptible = true});
    return !error && fx__is_closing(use) ? -EBADF : error;
}

void fx__use_redirect(fx_use *use, fx_parker *parker) {
    fx__lock(&use->descriptor->lock);
    use->parker = parker;
    fx__unlock(&use->descriptor->lock);
}

/* ---- Closing */

static void tell_of_close(fx_link *line) {
    for (fx_link *link = line; link; link = link->next == line ? NULL : link->next) {
        atomic_store(&use_at(link)->is_closing, true);
        fx__unpark(use_at(link)->parker);
    }
}

/* Keeps the lock if true. */
static bool lock_if_unused(void *arg) {
    fx_descriptor *descriptor = arg;
    fx__lock(&descriptor->lock);
    if (is_unused(descriptor))
        return true;
    fx__unlock(&descriptor->lock);
    return false;
}

/* Entered and left with the lock held. */
static void end_uses(fx_descriptor *descriptor) {
    descriptor->closer = &fx__waiter()->parker;
    for (int line = 0; line < FX_LINES; line++)
        tell_of_close(descriptor->lines[line]);
    fx__unlock(&descriptor->lock);
    fx__wait(&(fx_wait){.ready = lock_if_unused, .arg = descriptor, .deadline = FX_FOREVER});
    descriptor->closer = NULL;
}

/* Linux frees the number even if a signal comes. */
static int close_now(int fd) {
    FX_NO_CANCEL();
    return close(fd) == 0 || errno == EINTR ? 0 : -errno;
}

/* The lock covers close(), so that a call which begins meanwhile finds the descriptor closed, and
 * one on the number's next file is not refused. */
static int close_in_table(fx_descriptor *descriptor, int fd) {
    fx__lock(&descriptor->lock);
    int error = -EBADF;
    if (!descriptor->closer) {
        if (!is_unused(descriptor))
            end_uses(descriptor);
        atomic_fetch_add(&descriptor->reopens, 1);
        error = close_now(fd);
    }
    fx__unlock(&descriptor->lock);
    return error;
}

int fx_close(int fd) {
    if (fd < 0)
        return -EBADF;
    int saved = errno;
    fx_descriptor *descriptor = fx__descriptor(fd);
    int error = descriptor ? close_in_table(descriptor, fd) : close_now(fd);
    errno = saved;
    return error;
}
