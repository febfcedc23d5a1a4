/* The parts of the gateway. main.c says what it does. */
#ifndef GATEWAY_H
#define GATEWAY_H

#include <fastexec/fastexec.h>

#include <curl/curl.h>
#include <hiredis/hiredis.h>
#include <netinet/in.h>
#include <stdatomic.h>

static inline struct sockaddr_in loopback(int port) {
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

/* ---- The log (log.c) */

/* Gives the running task a new id, which all that it forks will share. */
int begin_request(void);

/* 0 outside a request. */
unsigned long request_id(void);

/* Writes one line to standard error, with the request's id. */
__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

/* ---- The downstreams (store.c, backend.c). Their calls have no timeouts, since the request's
 * scope interrupts them. Each connects when it needs to, and starts zeroed but for the port. */

typedef struct {
    int port;
    int fd;
    redisReader *reader; /* NULL while there is no connection */
} store;

int store_count_visit(store *self, const char *name, long long *visits);
void store_close(store *self);

typedef struct {
    int port;
    CURLM *multi;         /* keeps the connection between transfers */
    struct pollfd socket; /* what libcurl is waiting for */
} backend;

typedef struct {
    size_t size;
    char text[4096];
} page;

int backend_fetch(backend *self, const char *name, page *into);
void backend_close(backend *self);

/* What one request needs. They are shared through a channel, which bounds the downstreams' load. */
typedef struct {
    store store;
    backend backend;
} clients;

/* ---- Serving (connection.c) */

typedef struct {
    fx_executor *fibers;
    fx_channel *idle_clients; /* of pointers */
    atomic_bool draining;
    int drain_bell; /* an eventfd that is readable from then on */
} gateway_state;

extern gateway_state gateway;

/* A task that serves the descriptor in `arg`. */
int serve_connection(void *arg);

#endif
