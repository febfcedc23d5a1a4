/* An echo server with a fiber for each connection, written as plain blocking code.
 *
 * It listens on a free loopback port and tries itself out: main() opens 5,000 connections, or as
 * many as its argument says, and checks an echo on each while all are open. */
#define _GNU_SOURCE
#include <fastexec/fastexec.h>

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#define IDLE_TIMEOUT FX_SEC(60)

static fx_executor *fibers;

/* ---- The server */

static int send_all(int fd, const char *bytes, ssize_t size) {
    int error = 0;
    while (size > 0 && !error) {
        ssize_t sent = send(fd, bytes, (size_t)size, MSG_NOSIGNAL);
        if (sent < 0) {
            error = errno == EAGAIN ? fx_wait_fd(fd, POLLOUT, IDLE_TIMEOUT) : -errno;
            continue;
        }
        bytes += sent;
        size -= sent;
    }
    return error;
}

static int echo(int fd) {
    char buffer[1024];
    int error = 0;
    while (!error && (error = fx_wait_fd(fd, POLLIN, IDLE_TIMEOUT)) == 0) {
        ssize_t size = recv(fd, buffer, sizeof buffer, 0);
        if (size == 0)
            break;
        error = size > 0 ? send_all(fd, buffer, size) : errno == EAGAIN ? 0 : -errno;
    }
    return error;
}

static int serve(void *arg) {
    int error = echo((int)(intptr_t)arg);
    return error == -EINTR ? 0 : error; /* being told to stop is no failure */
}

/* As the task's cleanup, this runs even if the task never does. */
static void hang_up(void *arg) {
    close((int)(intptr_t)arg);
}

static int accept_connections(void *arg) {
    int listener = *(int *)arg;
    while (!fx_interrupted()) {
        intptr_t fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        fx_task task = {.run = serve, .arg = (void *)fd, .cleanup = hang_up};
        if (fd < 0 && errno == EAGAIN)
            fx_wait_fd(listener, POLLIN, FX_FOREVER);
        else if (fd < 0)
            fx_sleep(FX_MS(10)); /* perhaps out of descriptors, until a client leaves */
        else if (fx_executor_execute_task(fibers, &task) != 0)
            hang_up(task.arg);
    }
    return 0;
}

/* ---- Trying it out */

static void require(bool condition, const char *what) {
    if (!condition) {
        perror(what);
        exit(1);
    }
}

/* Both ends of each connection are in this process. */
static int fit_descriptor_limit(int count) {
    struct rlimit limit;
    require(getrlimit(RLIMIT_NOFILE, &limit) == 0, "getrlimit");
    limit.rlim_cur = limit.rlim_max;
    require(setrlimit(RLIMIT_NOFILE, &limit) == 0, "setrlimit");
    long most = ((long)limit.rlim_max - 3L * fx_cpu_count() - 32) / 2;
    return count < most ? count : (int)most;
}

static void run_clients(const struct sockaddr *address, socklen_t size, int count) {
    int *clients = calloc((size_t)count, sizeof *clients);
    require(clients, "calloc");
    for (int i = 0; i < count; i++) {
        clients[i] = socket(AF_INET, SOCK_STREAM, 0);
        require(connect(clients[i], address, size) == 0, "connect");
        require(send(clients[i], &i, sizeof i, 0) == sizeof i, "send");
    }
    for (int i = 0, answer; i < count; i++) {
        require(recv(clients[i], &answer, sizeof answer, MSG_WAITALL) == sizeof answer, "recv");
        require(answer == i, "wrong echo");
    }
    fx_executor_stats stats;
    fx_executor_get_stats(fibers, &stats);
    printf("%d echoes from %ld fibers on %d threads\n", count, (long)stats.active, stats.pool_size);
    for (int i = 0; i < count; i++)
        close(clients[i]);
    free(clients);
}

int main(int argc, char **argv) {
    int count = fit_descriptor_limit(argc > 1 ? atoi(argv[1]) : 5000);
    if (count < 1) {
        fprintf(stderr, "usage: %s [CONNECTIONS]\n", argv[0]);
        return 2;
    }
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *address = (struct sockaddr *)&loopback;
    socklen_t size = sizeof loopback;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    require(bind(listener, address, size) == 0 && listen(listener, SOMAXCONN) == 0, "listen");
    require(getsockname(listener, address, &size) == 0, "getsockname");

    int error = fx_executor_create_fibers(&fibers, NULL);
    if (!error)
        error = fx_executor_execute(fibers, accept_connections, &listener);
    if (error) {
        fprintf(stderr, "%s\n", fx_strerror(error));
        return 1;
    }
    run_clients(address, size, count);
    fx_executor_shutdown_now(fibers, NULL, NULL); /* ends every wait with -EINTR */
    return fx_executor_destroy(fibers);
}
