/* One descriptor wait or I/O call in progress. docs/internals/io.md has the design. */
#ifndef FX_IO_CALL_H
#define FX_IO_CALL_H

#include "core/io/descriptor.h"

#include <fastexec/io.h>

#include <sys/socket.h>

typedef enum {
    FX_IO_POLL,
    FX_IO_READ,
    FX_IO_WRITE,
    FX_IO_ACCEPT,
    FX_IO_CONNECT,
    FX_IO_FSYNC
} fx_io_action;

typedef enum {
    FX_SOCKET,
    FX_STREAM, /* anything else that can be waited for: a pipe, a terminal, an eventfd */
    FX_FILE    /* a regular file or a disk, which is always ready and may yet take long */
} fx_file_kind;

enum {
    FX_AT_POSITION = -1 /* for `offset`: the file's own, as the kernel spells it */
};

/* On the caller's stack. */
typedef struct {
    fx_io_action action;
    int fd; /* of a poll, the first */
    fx_file_kind kind;
    bool kind_is_guess; /* fx_read() and fx_write() take everything for a socket at first */
    bool whole;         /* it goes on until all the bytes have been moved */
    int flags;
    char *buffer; /* what is left of it */
    size_t size;  /* of that, or of the address to connect to, or the number of targets */
    int64_t offset;
    struct sockaddr *address;
    socklen_t *address_size;
    struct pollfd *targets;

    /* Filled in by fx__io_call(). */
    int64_t deadline;
    struct fx_poller *poller; /* NULL on a thread */
    fx_use use;               /* a poll has one for each target instead */
} fx_io_call;

/* The entry point of every call that may wait for a descriptor (call.c). */
ssize_t fx__io_call(fx_io_call *call, int64_t timeout);

/* The two kinds of call that it leads to (poll.c and transfer.c). */
int fx__io_poll(fx_io_call *call);
ssize_t fx__io_transfer(fx_io_call *call);

/* After EAGAIN: waits until the call's descriptor may be ready for `events` (poll.c). */
int fx__io_await(fx_io_call *call, short events);

/* Makes the call's system call once (attempt.c). It gives -EAGAIN rather than block. On a file,
 * that is whenever it is not a read of cached data. */
ssize_t fx__io_attempt(fx_io_call *call);

/* The same for a file, blocking the thread for as long as it takes. */
ssize_t fx__io_block(fx_io_call *call);

#endif
