#include "tests/io/kit.h"

#include "core/io/descriptor.h"
#include "tests/host/kit.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int ends[2];

fx_executor *make_epoll_fibers(int carriers) {
    fx_fiber_config config = on_carriers(carriers);
    config.force_epoll = true;
    return make_fibers(config);
}

static int run_group(const char *name, fx_executor *executor, const struct CMUnitTest *tests,
                     size_t count) {
    waiters = executor;
    int failed = _cmocka_run_group_tests(name, tests, count, NULL, NULL);
    if (!failed)
        fx_executor_destroy(executor);
    return failed;
}

static int run_with_io_uring_refused(const struct CMUnitTest *tests, size_t count) {
#ifdef UNDER_QEMU
    return 0; /* it has no seccomp, and no io_uring either */
#endif
    pid_t child = fork();
    if (child == 0) {
        refuse(SYS_io_uring_setup);
        int failed = run_group("io_uring refused", make_fibers(on_carriers(2)), tests, count);
        fflush(NULL);
        _exit(failed);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    return status != 0;
}

int run_on_each_driver(const struct CMUnitTest *tests, size_t count) {
    int failed = run_with_io_uring_refused(tests, count); /* while there is no other thread */
    failed += run_on_each_kind(tests, count);
    failed += run_group("epoll on one carrier", make_epoll_fibers(1), tests, count);
    return failed + run_group("epoll on three carriers", make_epoll_fibers(3), tests, count);
}

void check_both_ways(fx_run_fn check) {
    assert_int_equal(check(NULL), 0);
    assert_int_equal(finish(submit_run(waiters, check, NULL)), 0);
}

void open_pair(int flags) {
    CHECK(socketpair(AF_UNIX, SOCK_STREAM | flags, 0, ends) == 0);
}

void close_pair(void) {
    close(ends[0]);
    close(ends[1]);
}

int open_listener(struct sockaddr_in *address) {
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof *address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)address, size) == 0 && listen(listener, 512) == 0);
    CHECK(getsockname(listener, (struct sockaddr *)address, &size) == 0);
    return listener;
}

void open_tcp_pair(void) {
    struct sockaddr_in address;
    int listener = open_listener(&address);
    ends[0] = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connect(ends[0], (struct sockaddr *)&address, sizeof address) == 0);
    ends[1] = accept(listener, NULL, NULL);
    CHECK(ends[1] >= 0 && close(listener) == 0);
}

void send_byte(int fd) {
    CHECK(write(fd, "x", 1) == 1);
}

size_t drain(int fd) {
    char bytes[4096];
    size_t total = 0;
    for (ssize_t count; (count = recv(fd, bytes, sizeof bytes, MSG_DONTWAIT)) > 0;)
        total += (size_t)count;
    return total;
}

size_t fill(int fd) {
    static const char bytes[4096];
    size_t total = 0;
    for (ssize_t count; (count = send(fd, bytes, sizeof bytes, MSG_DONTWAIT)) > 0;)
        total += (size_t)count;
    return total;
}

int read_byte(void *fd) {
    char byte;
    ssize_t count = fx_read(*(int *)fd, &byte, 1, KIT_PATIENCE);
    return count == 1 ? 0 : count == 0 ? -ENODATA : (int)count;
}

void assert_still_waits(fx_future *future) {
    assert_int_equal(fx_future_get(future, FX_MS(3), NULL), -ETIMEDOUT);
}

static size_t count_users(int fd) {
    fx_descriptor *descriptor = fx__descriptor(fd);
    if (!descriptor)
        return 0;
    size_t count = 0;
    fx__lock(&descriptor->lock);
    for (int i = 0; i < FX_LINES; i++) {
        fx_list_node *oldest = descriptor->lines[i];
        for (fx_list_node *link = oldest; link; link = link->next == oldest ? NULL : link->next)
            count++;
    }
    fx__unlock(&descriptor->lock);
    return count;
}

void await_users(int fd, size_t count) {
    EVENTUALLY(count_users(fd) == count);
}

char *make_pattern(size_t size) {
    char *bytes = malloc(size);
    CHECK(bytes);
    for (size_t i = 0; i < size; i++)
        bytes[i] = pattern_at(i);
    return bytes;
}

int count_open_descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    CHECK(folder);
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

int outcome_of(fx_future *future) {
    int error = fx_future_get(future, KIT_PATIENCE, NULL);
    if (error == FX_FAILED)
        error = fx_future_error(future);
    fx_future_release(future);
    return error;
}
