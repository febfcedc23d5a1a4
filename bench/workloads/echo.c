#include "bench/workloads/echo.h"

#include "bench/driver/driver.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/socket.h>

static void allow_descriptors(long count) {
    struct rlimit limit;
    BENCH_REQUIRE(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    if (limit.rlim_max < (rlim_t)count)
        bench_fail("this needs %ld descriptors; raise ulimit -Hn", count);
    limit.rlim_cur = limit.rlim_max;
    BENCH_REQUIRE(setrlimit(RLIMIT_NOFILE, &limit) == 0);
}

static int prepared(int fd) {
    int on = 1;
    BENCH_REQUIRE(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0);
    BENCH_REQUIRE(fcntl(fd, F_SETFL, O_NONBLOCK) == 0);
    return fd;
}

echo_connection *echo_connect(long count) {
    allow_descriptors(2 * count + 64);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *any = (struct sockaddr *)&address;
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    BENCH_REQUIRE(bind(listener, any, size) == 0 && listen(listener, 1) == 0);
    BENCH_REQUIRE(getsockname(listener, any, &size) == 0);
    echo_connection *connections = bench_alloc((size_t)count, sizeof *connections);
    for (long i = 0; i < count; i++) {
        int client = socket(AF_INET, SOCK_STREAM, 0);
        BENCH_REQUIRE(connect(client, any, size) == 0);
        connections[i].client = prepared(client);
        connections[i].server = prepared(accept(listener, NULL, NULL));
    }
    return connections;
}

void echo_send(int fd, const echo_message *message) {
    BENCH_REQUIRE(send(fd, message, sizeof *message, 0) == sizeof *message);
}

bool echo_receive(int fd, echo_message *message) {
    ssize_t size = recv(fd, message, sizeof *message, 0);
    BENCH_REQUIRE(size == sizeof *message || (size < 0 && errno == EAGAIN));
    return size > 0;
}
