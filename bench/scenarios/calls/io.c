/* The I/O calls on an ordinary thread, beside the system calls. */
#include "bench/scenarios/calls/call.h"

#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/* ---- A byte through a pair of sockets */

static long pass_bytes_by(long count, bool (*pass)(const int ends[2], char *byte)) {
    int ends[2];
    BENCH_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    long passed = 0;
    for (long i = 0; i < count; i++)
        passed += pass(ends, &(char){0});
    BENCH_OK(fx_close(ends[0]) | fx_close(ends[1]));
    return passed;
}

static bool pass_byte(const int ends[2], char *byte) {
    return fx_send(ends[0], byte, 1, 0, FX_FOREVER) + fx_receive(ends[1], byte, 1, 0, FX_FOREVER) ==
           2;
}

static bool pass_byte_plainly(const int ends[2], char *byte) {
    return send(ends[0], byte, 1, 0) + recv(ends[1], byte, 1, 0) == 2;
}

static long pass_bytes(long count) {
    return pass_bytes_by(count, pass_byte);
}

static long pass_bytes_plainly(long count) {
    return pass_bytes_by(count, pass_byte_plainly);
}

/* ---- Connections, files and polls */

static long connect_locally(long count) {
    struct sockaddr_storage name = {.ss_family = AF_UNIX};
    struct sockaddr *address = (struct sockaddr *)&name;
    socklen_t size = sizeof name;
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    BENCH_OK(bind(listener, address, sizeof name.ss_family)); /* the kernel picks a name */
    BENCH_OK(listen(listener, 1) | getsockname(listener, address, &size));
    long made = 0;
    for (long i = 0; i < count; i++) {
        int client = socket(AF_UNIX, SOCK_STREAM, 0);
        BENCH_OK(fx_connect(client, address, size, FX_FOREVER));
        made += !fx_close(fx_accept(listener, NULL, NULL, 0, FX_FOREVER)) && !fx_close(client);
    }
    close(listener);
    return made;
}

static long write_and_sync(long count) {
    int file = memfd_create("fxbench", 0);
    long synced = 0;
    for (long i = 0; i < count; i++)
        synced += fx_pwrite(file, "x", 1, 0, FX_FOREVER) == 1 && !fx_fsync(file, FX_FOREVER);
    close(file);
    return synced;
}

static long poll_two(long count) {
    struct pollfd targets[] = {{eventfd(0, 0), POLLIN, 0}, {eventfd(1, 0), POLLIN, 0}};
    long ready = 0;
    for (long i = 0; i < count; i++)
        ready += fx_poll(targets, 2, FX_FOREVER);
    close(targets[0].fd);
    close(targets[1].fd);
    return ready;
}

/* clang-format off */
CALL_ROWS(
    {"call/send-receive", "Pass a byte through a pair of sockets, on a thread",
     pass_bytes, .n = 20000, .baseline = "send-recv", pass_bytes_plainly},
    {"call/connect", "Connect, accept and close a local socket", connect_locally, .n = 2000},
    {"call/pwrite-fsync", "Write a byte to a file in memory, and sync it",
     write_and_sync, .n = 20000},
    {"call/poll", "Poll two descriptors, of which one is ready", poll_two, .n = 50000})
/* clang-format on */
