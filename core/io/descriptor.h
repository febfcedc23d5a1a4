/* What the process knows of each descriptor number: which calls are using it. fx_close() finds
 * them here, and readers and writers take their turns here. */
#ifndef FX_IO_DESCRIPTOR_H
#define FX_IO_DESCRIPTOR_H

#include "core/base/lock.h"
#include "core/base/parker.h"
#include "core/io/list.h"

#include <stdalign.h>
#include <sys/stat.h>

typedef enum {
    FX_READERS,
    FX_WRITERS,
    FX_BYSTANDERS, /* who take no turn */
    FX_LINES
} fx_line;

/* Zero is a number that nobody is using. */
typedef struct {
    alignas(64) fx_lock lock;
    fx_lock mode_lock;             /* held while the descriptor is made non-blocking for one call */
    fx_list_node *lines[FX_LINES]; /* of uses; the oldest in a line has the turn */
    fx_parker *closer;             /* set while fx_close() waits for the lines to empty */
    const struct stat *leaving;    /* the file that fx_close() is giving up */
    _Atomic(uint16_t) reopens;     /* rises when the number is known to have lost its file */
    atomic_bool not_a_socket;      /* when last used; it only saves a system call */
} fx_descriptor;

/* One call's use of one descriptor, on the caller's stack. Others write it under the lock. */
typedef struct {
    fx_list_node link;
    fx_descriptor *descriptor;
    fx_parker *parker; /* woken when either flag is set */
    int fd;
    fx_line line;
    atomic_bool has_turn, is_closing;
} fx_use;

/* Keeps fx_close() from closing `fd` until fx__use_end(). Returns 0, -EBADF or -ENOMEM. */
int fx__use_begin(fx_use *use, int fd, fx_line line);
void fx__use_end(fx_use *use);

/* Returns 0, -EBADF, -EINTR or -ETIMEDOUT. */
int fx__use_await_turn(fx_use *use, int64_t deadline);

/* Wakes go to `parker` from now on. None is still on its way to the one before. */
void fx__use_redirect(fx_use *use, fx_parker *parker);

static inline bool fx__is_closing(fx_use *use) {
    return atomic_load(&use->is_closing);
}

/* Wakes every call in the process, to look again at what it is waiting for. */
void fx__wake_every_use(void);

/* Records that `fd` has just been opened. */
void fx__descriptor_opened(int fd);

/* NULL if no call has used a number near `fd`, which is not negative. */
fx_descriptor *fx__descriptor(int fd);

bool fx__is_open(int fd);

#endif
