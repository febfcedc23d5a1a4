/* For tests of descriptors, which must behave alike on threads and under every driver. */
#ifndef TESTS_IO_KIT_H
#define TESTS_IO_KIT_H

#include "tests/support/waiting_kit.h"

#include <netinet/in.h>
#include <sys/socket.h>

/* Runs the tests on each kind of executor, with epoll forced, and in a child whose io_uring is
 * refused. Returns how many failed. */
#define RUN_ON_EACH_DRIVER(tests) run_on_each_driver(tests, sizeof(tests) / sizeof *(tests))
int run_on_each_driver(const struct CMUnitTest *tests, size_t count);

fx_executor *make_epoll_fibers(int carriers);

/* Once on this thread, which nothing can interrupt, and once as a task. */
void check_both_ways(fx_run_fn check);

/* A pair of local stream sockets. */
extern int ends[2];
void open_pair(int flags);
void close_pair(void);

/* The same over loopback TCP, blocking. */
void open_tcp_pair(void);

/* A blocking socket that listens on loopback. */
int open_listener(struct sockaddr_in *address);

/* These never wait. The last two are for sockets, and return how many bytes they moved. */
void send_byte(int fd);
size_t drain(int fd);
size_t fill(int fd);

/* Reads one byte from *fd, and returns 0 or the error. */
int read_byte(void *fd);

void assert_still_waits(fx_future *future);

/* As finish(), but for a task that fails it gives the task's own error. */
int outcome_of(fx_future *future);

/* Waits until `count` of the library's calls are using `fd`. */
void await_users(int fd, size_t count);

/* The byte at `position` in a stream in which a lost or repeated stretch shows. */
static inline char pattern_at(size_t position) {
    return (char)(position * 2654435761U >> 13);
}

char *make_pattern(size_t size);

int count_open_descriptors(void);

#endif
