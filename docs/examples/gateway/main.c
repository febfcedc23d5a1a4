/* An HTTP gateway on loopback, with a fiber for each connection.
 *
 *     gateway PORT REDIS_PORT BACKEND_PORT        a PORT of 0 picks a free one
 *     GET /NAME                                   200; 502 if a downstream fails; 504 after a
 * second
 *
 * A request counts a visit in Redis and fetches /NAME from the backend, both at once. SIGTERM or
 * SIGINT starts a drain: no more connections are taken, and each ends after its next answer. */
#include "gateway.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

enum {
    CLIENTS = 32
};

gateway_state gateway;

static void require(int error, const char *what) {
    if (error) {
        fprintf(stderr, "gateway: %s: %s\n", what, fx_strerror(error));
        exit(1);
    }
}

static int require_call(int result, const char *what) {
    require(result < 0 ? -errno : 0, what);
    return result;
}

static int parse_port(const char *text) {
    char *end;
    long port = strtol(text, &end, 10);
    if (end == text || *end || port < 0 || port > UINT16_MAX) {
        fprintf(stderr, "gateway: a port is a number from 0 to 65535\n");
        exit(2);
    }
    return (int)port;
}

/* Before any thread starts, so that all have them blocked. */
static int open_signals(void) {
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    require_call(sigprocmask(SIG_BLOCK, &stops, NULL), "sigprocmask");
    return require_call(signalfd(-1, &stops, SFD_CLOEXEC), "signalfd");
}

static int open_listener(int port) {
    struct sockaddr_in address = loopback(port);
    socklen_t size = sizeof address;
    int fd = require_call(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "socket");
    require_call(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)), "setsockopt");
    require_call(bind(fd, (struct sockaddr *)&address, size), "bind");
    require_call(listen(fd, SOMAXCONN), "listen");
    require_call(getsockname(fd, (struct sockaddr *)&address, &size), "getsockname");
    printf("listening on 127.0.0.1:%d\n", ntohs(address.sin_port));
    fflush(stdout);
    return fd;
}

static void log_failure(const fx_failure *failure, void *unused) {
    (void)unused;
    log_line("a task failed: %s", fx_strerror(failure->error));
}

static void open_gateway(int redis_port, int backend_port) {
    static clients all[CLIENTS];
    fx_fiber_config config = FX_FIBER_CONFIG_INIT;
    config.name = "gateway";
    config.on_failure = log_failure;
    require(curl_global_init(CURL_GLOBAL_DEFAULT) ? -EIO : 0, "libcurl");
    require(fx_executor_create_fibers(&gateway.fibers, &config), "fibers");
    require(fx_channel_create(&gateway.idle_clients, sizeof(clients *), CLIENTS), "channel");
    gateway.drain_bell = require_call(eventfd(0, EFD_CLOEXEC), "eventfd");
    for (clients *each = all; each < all + CLIENTS; each++) {
        *each = (clients){.store.port = redis_port, .backend.port = backend_port};
        require(fx_channel_send(gateway.idle_clients, &each, 0), "channel");
    }
}

/* As the task's cleanup, this runs even if the task never does. */
static void hang_up(void *fd) {
    fx_close((int)(intptr_t)fd);
}

static void accept_waiting(int listener) {
    intptr_t fd;
    while ((fd = fx_accept(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) >= 0) {
        fx_task task = {.run = serve_connection, .arg = (void *)fd, .cleanup = hang_up};
        if (fx_executor_execute_task(gateway.fibers, &task) != 0)
            hang_up(task.arg);
    }
    if (fd != -ETIMEDOUT) {
        log_line("accept: %s", fx_strerror((int)fd));
        fx_sleep(FX_MS(100)); /* perhaps out of descriptors, until a client leaves */
    }
}

static void accept_until_signalled(int listener, int signals) {
    struct pollfd either[] = {{listener, POLLIN, 0}, {signals, POLLIN, 0}};
    while (!either[1].revents && fx_poll(either, 2, FX_FOREVER) > 0)
        accept_waiting(listener);
    fx_close(listener);
}

/* Destroy refuses new tasks and waits for the rest, which may still fork into their scopes. */
static int drain(void) {
    atomic_store(&gateway.draining, true);
    require_call(eventfd_write(gateway.drain_bell, 1), "eventfd");
    log_line("draining");
    int error = fx_executor_destroy(gateway.fibers);
    for (clients *each; fx_channel_receive(gateway.idle_clients, &each, 0) == 0;) {
        store_close(&each->store);
        backend_close(&each->backend);
    }
    fx_channel_destroy(gateway.idle_clients);
    curl_global_cleanup();
    return error;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fprintf(stderr, "usage: gateway PORT REDIS_PORT BACKEND_PORT\n");
        return 2;
    }
    int port = parse_port(argv[1]), signals = open_signals();
    open_gateway(parse_port(argv[2]), parse_port(argv[3]));
    accept_until_signalled(open_listener(port), signals);
    return drain() != 0;
}
