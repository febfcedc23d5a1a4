/* One client's connection, from its first request to its last, as plain blocking code. */
#include "gateway.h"

#include <stdio.h>
#include <string.h>

#define DEADLINE FX_SEC(1)
#define IDLE_TIMEOUT FX_SEC(60)
#define CLIENT_TIMEOUT FX_SEC(5) /* to finish sending a request, or to take an answer */
#define LAST_CALL FX_MS(500)     /* in a drain, for a request that is already on its way */

typedef struct {
    int fd;
    size_t size;
    char input[4096]; /* ends with a NUL */
} connection;

typedef struct {
    char name[65];
    bool is_last;
    clients *clients;
    long long visits;
    page page;
} request;

/* ---- Fanning out */

static int count_visit(void *arg, void **result) {
    (void)result;
    request *r = arg;
    return store_count_visit(&r->clients->store, r->name, &r->visits);
}

static int fetch_page(void *arg, void **result) {
    (void)result;
    request *r = arg;
    return backend_fetch(&r->clients->backend, r->name, &r->page);
}

/* A failure of either call, or the timeout, interrupts the other. */
static int ask_both(request *r, int64_t timeout) {
    fx_scope *scope;
    int error = fx_scope_open(&scope, gateway.fibers, FX_SCOPE_ALL_SUCCEED, timeout);
    if (error)
        return error;
    fx_scope_fork(scope, count_visit, r, NULL); /* the join reports a refusal */
    fx_scope_fork(scope, fetch_page, r, NULL);
    error = fx_scope_join(scope, NULL);
    fx_scope_close(scope); /* after which neither touches `r` */
    return error;
}

static const char *handle(request *r) {
    int64_t deadline = fx_now() + DEADLINE;
    if (fx_channel_receive(gateway.idle_clients, &r->clients, DEADLINE) != 0)
        return "503 Service Unavailable";
    int error = ask_both(r, deadline - fx_now());
    fx_channel_send(gateway.idle_clients, &r->clients, 0); /* there is room for all */
    if (error)
        r->page.size = 0;
    return !error ? "200 OK" : error == -ETIMEDOUT ? "504 Gateway Timeout" : "502 Bad Gateway";
}

/* ---- As much HTTP as a GET needs */

static bool await_request(connection *c) {
    struct pollfd either[] = {{c->fd, POLLIN, 0}, {gateway.drain_bell, POLLIN, 0}};
    if (c->size > 0)
        return true;
    return fx_poll(either, 2, IDLE_TIMEOUT) > 0 &&
           (either[0].revents || fx_wait_fd(c->fd, POLLIN, LAST_CALL) == 0);
}

/* Returns the size of the request's head, which then ends with a NUL, or 0 if none came whole. */
static size_t read_head(connection *c) {
    int64_t deadline = fx_now() + CLIENT_TIMEOUT;
    char *end;
    while (!(end = strstr(c->input, "\r\n\r\n"))) {
        size_t room = sizeof c->input - 1 - c->size;
        ssize_t size = room ? fx_read(c->fd, c->input + c->size, room, deadline - fx_now()) : 0;
        if (size <= 0)
            return 0;
        c->size += (size_t)size;
        c->input[c->size] = '\0';
    }
    *end = '\0';
    return (size_t)(end - c->input) + strlen("\r\n\r\n");
}

static bool parse(const char *head, request *r) {
    char minor_version;
    bool is_valid = sscanf(head, "GET /%64[a-zA-Z0-9_-] HTTP/1.%c", r->name, &minor_version) == 2 &&
                    !strcasestr(head, "\nContent-Length:") &&
                    !strcasestr(head, "\nTransfer-Encoding:");
    r->is_last = !is_valid || minor_version == '0' || strcasestr(head, "\nConnection: close");
    return is_valid;
}

static bool answer(connection *c, const request *r, const char *status) {
    char output[sizeof r->page.text + 256];
    size_t size = (size_t)sprintf(
        output,
        "HTTP/1.1 %s\r\nX-Request-Id: %lu\r\nX-Visits: %lld\r\nContent-Length: %zu\r\n%s\r\n",
        status, request_id(), r->visits, r->page.size, r->is_last ? "Connection: close\r\n" : "");
    memcpy(output + size, r->page.text, r->page.size);
    size += r->page.size;
    return fx_write(c->fd, output, size, CLIENT_TIMEOUT) == (ssize_t)size;
}

/* Returns whether another may follow. */
static bool serve_request(connection *c) {
    size_t head = await_request(c) ? read_head(c) : 0;
    if (head == 0 || begin_request() != 0)
        return false;
    request r = {0};
    const char *status = parse(c->input, &r) ? handle(&r) : "400 Bad Request";
    c->size -= head;
    memmove(c->input, c->input + head, c->size + 1);

    /* To close without saying so would race with the client's next request. */
    r.is_last |= atomic_load(&gateway.draining);
    bool answered = answer(c, &r, status);
    log_line("/%s %s%s", r.name, status, !answered ? ", unsent" : r.is_last ? ", last" : "");
    return answered && !r.is_last;
}

int serve_connection(void *arg) {
    connection c = {.fd = (int)(intptr_t)arg};
    while (serve_request(&c))
        continue;
    return 0;
}
