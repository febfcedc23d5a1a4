#include "core/io/descriptor.h"

#include "core/base/container.h"
#include "core/base/memory.h"
#include "core/base/no_cancel.h"
#include "core/base/spin.h"
#include "core/base/waiter.h"

#include <fastexec/descriptor.h>

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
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

/* Returns 0, -EBADF or -ENOMEM. */
static int find_or_add(int fd, fx_descriptor **found) {
    while (fx__unlikely(!(*found = fx__descriptor(fd)))) {
        /* Only a number that is really open may size the table. */
        int error = fx__is_open(fd) ? add_part(part_of(fd)) : -EBADF;
        if (error)
            return error;
    }
    return 0;
}

void fx__descriptor_opened(int fd) {
    fx_descriptor *descriptor = fx__descriptor(fd);
    if (descriptor)
        atomic_fetch_add(&descriptor->reopens, 1);
}

/* ---- Uses */

static fx_use *use_at(fx_list_node *link) {
    return FX_CONTAINER_OF(link, fx_use, link);
}

/* Returns whether `fd` is open. Files that cannot be examined all look alike. It bypasses the C
 * library because ThreadSanitizer would take the look for a race. */
static bool identify(int fd, struct stat *file) {
    *file = (struct stat){0};
    return syscall(SYS_fstat, fd, file) == 0 || errno != EBADF;
}

/* Takes the lock, unless it returns -EBADF. close() frees the number at once, but may then take
 * seconds. A call that begins meanwhile must neither start on the old file, where nothing would end
 * it, nor be held up on the next one. */
static int lock_number(fx_descriptor *descriptor, int fd) {
    fx__lock(&descriptor->lock);
    for (const struct stat *old; fx__unlikely((old = descriptor->leaving) != NULL);) {
        struct stat file;
        bool is_open = identify(fd, &file);
        if (is_open && (file.st_dev != old->st_dev || file.st_ino != old->st_ino)) {
            descriptor->leaving = NULL;
            break;
        }
        fx__unlock(&descriptor->lock);
        if (!is_open)
            return -EBADF;
        fx__nap();
        fx__lock(&descriptor->lock);
    }
    return 0;
}

int fx__use_begin(fx_use *use, int fd, fx_line line) {
    fx_parker *parker = &fx__waiter()->parker;
    fx_descriptor *descriptor;
    int error = find_or_add(fd, &descriptor);
    if (error || (error = lock_number(descriptor, fd)))
        return error;
    bool refused = descriptor->closer != NULL;
    if (!refused) {
        *use = (fx_use){.descriptor = descriptor,
                        .parker = parker,
                        .fd = fd,
                        .line = line,
                        .has_turn = line == FX_BYSTANDERS || !descriptor->lines[line]};
        fx__list_append(&descriptor->lines[line], &use->link);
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
    fx_list_node **line = &descriptor->lines[use->line];
    fx__lock(&descriptor->lock);
    fx__list_remove(line, &use->link);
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
    int error = fx__wait(&(fx_wait){.ready = turn_is_decided,
                                    .arg = use,
                                    .deadline = deadline,
                                    .interruptible = true,
                                    .reason = FX_FOR_DESCRIPTOR,
                                    .fd = use->fd});
    return !error && fx__is_closing(use) ? -EBADF : error;
}

void fx__use_redirect(fx_use *use, fx_parker *parker) {
    fx__lock(&use->descriptor->lock);
    use->parker = parker;
    fx__unlock(&use->descriptor->lock);
}

/* With the lock held. */
static void wake_uses(fx_descriptor *descriptor) {
    for (int line = 0; line < FX_LINES; line++) {
        fx_list_node *oldest = descriptor->lines[line];
        for (fx_list_node *link = oldest; link; link = link->next == oldest ? NULL : link->next) {
            atomic_store(&use_at(link)->is_closing, descriptor->closer != NULL);
            fx__unpark(use_at(link)->parker);
        }
    }
}

void fx__wake_every_use(void) {
    for (int part = 0; part < PARTS; part++) {
        fx_descriptor *first = atomic_load(&parts[part]);
        for (size_t i = 0; first && i < part_length(part); i++) {
            fx__lock(&first[i].lock);
            wake_uses(&first[i]);
            fx__unlock(&first[i].lock);
        }
    }
}

/* ---- Closing */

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
static void end_uses(fx_descriptor *descriptor, int fd) {
    descriptor->closer = &fx__waiter()->parker;
    wake_uses(descriptor);
    fx__unlock(&descriptor->lock);
    fx__wait(&(fx_wait){.ready = lock_if_unused,
                        .arg = descriptor,
                        .deadline = FX_FOREVER,
                        .reason = FX_FOR_DESCRIPTOR,
                        .fd = fd});
    descriptor->closer = NULL;
}

/* Linux frees the number even if a signal comes. */
static int close_now(int fd) {
    FX_NO_CANCEL();
    return close(fd) == 0 || errno == EINTR ? 0 : -errno;
}

static int close_in_table(fx_descriptor *descriptor, int fd, const struct stat *file) {
    int error = lock_number(descriptor, fd);
    if (error)
        return error;
    if (descriptor->closer) {
        fx__unlock(&descriptor->lock);
        return -EBADF;
    }
    if (!is_unused(descriptor))
        end_uses(descriptor, fd);
    atomic_fetch_add(&descriptor->reopens, 1);
    descriptor->leaving = file;
    fx__unlock(&descriptor->lock);

    error = close_now(fd);

    fx__lock(&descriptor->lock);
    if (descriptor->leaving == file)
        descriptor->leaving = NULL;
    fx__unlock(&descriptor->lock);
    return error;
}

/* Even a number that no call has used gets its place in the table, since one may be beginning. */
int fx_close(int fd) {
    if (fd < 0)
        return -EBADF;
    int saved = errno;
    struct stat file;
    identify(fd, &file);
    fx_descriptor *descriptor;
    int error = find_or_add(fd, &descriptor);
    if (!error)
        error = close_in_table(descriptor, fd, &file);
    else if (error != -EBADF)
        error = close_now(fd);
    errno = saved;
    return error;
}
