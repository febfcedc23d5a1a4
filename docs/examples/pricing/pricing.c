/* An HTTP service on loopback. One libevent thread reads and answers; a bounded pool does the work.
 *
 *     pricing [PORT]                              the default is 8080; 0 picks a free one
 *     GET /price?quantity=3[&backend_ms=5]        200; 503 if saturated; 504 after a second
 *     GET /metrics
 *
 * SIGTERM or SIGINT stops it in two phases: accepted requests get half a second to finish, and
 * those that are left are interrupted and answered with 503. */
#include <fastexec/fastexec.h>

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>

enum {
    THREADS = 4,
    QUEUE_CAPACITY = 16,
    MOST_REQUEST_BYTES = 8192,
    GATEWAY_TIMEOUT = 504
};

#define REQUEST_TIMEOUT FX_SEC(1)
static const struct timeval grace = {0, 500000};
static const struct timeval time_to_flush = {0, 100000};

/* Only the event loop's thread touches this. */
static struct {
    fx_executor *pool;
    fx_completion_queue *done;
    struct event_base *loop;
    struct evhttp *http;
    struct evhttp_bound_socket *listener; /* NULL once it is draining */
    unsigned long offered, accepted, unanswered;
} server;

/* ---- On the pool. The task owns its order, so a request that times out can be answered at once.
 */

typedef struct {
    long quantity, backend_ms;
    long cents;
} order;

static int price(void *arg, void **result) {
    order *o = arg;
    int error = fx_sleep(FX_MS(o->backend_ms)); /* stands for a database call */
    if (error)
        return error;
    o->cents = o->quantity * (o->quantity >= 100 ? 225 : 250);
    *result = o;
    return 0;
}

/* ---- On the event loop */

static void reply(struct evhttp_request *request, int status, const char *text) {
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", "text/plain");
    evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", text);
    evhttp_send_reply(request, status, NULL, NULL);
}

/* -1 unless the text is a number from 0 to `most`. */
static long number(const char *text, long most) {
    char *end;
    long value = strtol(text, &end, 10);
    return end == text || *end || value < 0 || value > most ? -1 : value;
}

static bool parse_order(struct evhttp_request *request, order *o) {
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
    struct evkeyvalq fields;
    if (evhttp_parse_query_str(query ? query : "", &fields) != 0)
        return false;
    const char *quantity = evhttp_find_header(&fields, "quantity");
    const char *backend_ms = evhttp_find_header(&fields, "backend_ms");
    o->quantity = quantity ? number(quantity, 1000000) : 1;
    o->backend_ms = backend_ms ? number(backend_ms, 1000000) : 5;
    evhttp_clear_headers(&fields);
    return o->quantity >= 0 && o->backend_ms >= 0;
}

static int submit_order(order wanted, fx_future **future) {
    order *own = malloc(sizeof *own);
    if (!own)
        return -ENOMEM;
    *own = wanted;
    fx_task task = {.call = price, .arg = own, .cleanup = free, .name = "price"};
    int error = fx_executor_submit_task(server.pool, &task, future);
    if (error)
        free(own);
    return error;
}

static int start_order(struct evhttp_request *request, order wanted) {
    fx_future *future;
    server.offered++;
    int error = submit_order(wanted, &future);
    if (error)
        return error;
    server.accepted++;
    error = fx_future_cancel_after(future, REQUEST_TIMEOUT);
    if (error || (error = fx_completion_queue_add(server.done, future, request)))
        fx_future_cancel(future, true);
    else
        server.unanswered++;
    fx_future_release(future);
    return error;
}

static void on_price(struct evhttp_request *request, void *unused) {
    (void)unused;
    order wanted = {0};
    if (!parse_order(request, &wanted)) {
        reply(request, HTTP_BADREQUEST, "quantity and backend_ms are numbers up to 1000000");
        return;
    }
    int error = start_order(request, wanted);
    if (error)
        reply(request, HTTP_SERVUNAVAIL, fx_strerror(error));
}

static void answer(struct evhttp_request *request, fx_future *future) {
    void *result;
    int outcome = fx_future_get(future, 0, &result);
    if (outcome == 0) {
        char text[32];
        long cents = ((order *)result)->cents;
        snprintf(text, sizeof text, "%ld.%02ld", cents / 100, cents % 100);
        reply(request, HTTP_OK, text);
    } else if (fx_executor_state(server.pool) >= FX_EXECUTOR_STOPPING) {
        reply(request, HTTP_SERVUNAVAIL, "shutting down");
    } else if (outcome == -ECANCELED) {
        reply(request, GATEWAY_TIMEOUT, "timed out");
    } else {
        reply(request, HTTP_INTERNAL, fx_strerror(fx_future_error(future)));
    }
}

static void exit_if_drained(void) {
    if (!server.listener && server.unanswered == 0)
        event_base_loopexit(server.loop, &time_to_flush);
}

static void on_done(evutil_socket_t fd, short events, void *unused) {
    (void)fd, (void)events, (void)unused;
    fx_future *future;
    void *request;
    while (fx_completion_queue_take(server.done, 0, &future, &request) == 0) {
        answer(request, future);
        fx_future_release(future);
        server.unanswered--;
    }
    exit_if_drained();
}

static void on_metrics(struct evhttp_request *request, void *unused) {
    (void)unused;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    int error = out ? fx_write_prometheus(out, &server.pool, 1) : -ENOMEM;
    if (error) {
        reply(request, HTTP_INTERNAL, fx_strerror(error));
    } else {
        evbuffer_add_printf(evhttp_request_get_output_buffer(request),
                            "%s"
                            "# HELP pricing_offered_total Valid requests for a price.\n"
                            "# TYPE pricing_offered_total counter\n"
                            "pricing_offered_total %lu\n"
                            "# HELP pricing_accepted_total Those that the pool took.\n"
                            "# TYPE pricing_accepted_total counter\n"
                            "pricing_accepted_total %lu\n",
                            text, server.offered, server.accepted);
        evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                          FX_PROMETHEUS_CONTENT_TYPE);
        evhttp_send_reply(request, HTTP_OK, NULL, NULL);
    }
    if (out)
        fclose(out);
    free(text);
}

static void on_grace_over(evutil_socket_t fd, short events, void *unused) {
    (void)fd, (void)events, (void)unused;
    fx_executor_shutdown_now(server.pool, NULL, NULL);
}

static void on_signal(evutil_socket_t number, short events, void *unused) {
    (void)number, (void)events, (void)unused;
    if (!server.listener)
        return;
    evhttp_del_accept_socket(server.http, server.listener);
    server.listener = NULL;
    fx_executor_shutdown(server.pool);
    event_base_once(server.loop, -1, EV_TIMEOUT, on_grace_over, NULL, &grace);
    exit_if_drained();
}

/* ---- Starting and stopping */

static void require(bool condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "pricing: cannot %s\n", what);
        exit(EXIT_FAILURE);
    }
}

static struct event *watch(evutil_socket_t source, short what, event_callback_fn callback) {
    struct event *event =
        event_new(server.loop, source, (short)(what | EV_PERSIST), callback, NULL);
    require(event && event_add(event, NULL) == 0, "watch for events");
    return event;
}

static void listen_on(long port) {
    server.http = evhttp_new(server.loop);
    require(server.http && evhttp_set_cb(server.http, "/price", on_price, NULL) == 0 &&
                evhttp_set_cb(server.http, "/metrics", on_metrics, NULL) == 0,
            "make the HTTP server");
    evhttp_set_max_headers_size(server.http, MOST_REQUEST_BYTES);
    evhttp_set_max_body_size(server.http, MOST_REQUEST_BYTES);
    evhttp_set_timeout(server.http, 30);
    server.listener = evhttp_bind_socket_with_handle(server.http, "127.0.0.1", (uint16_t)port);
    struct sockaddr_in address = {0};
    require(server.listener &&
                getsockname(evhttp_bound_socket_get_fd(server.listener),
                            (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0,
            "listen on that port; is it in use?");
    printf("listening on 127.0.0.1:%d\n", ntohs(address.sin_port));
    fflush(stdout);
}

int main(int argc, char **argv) {
    long port = argc > 1 ? number(argv[1], UINT16_MAX) : 8080;
    require(argc <= 2 && port >= 0, "read the arguments; usage: pricing [PORT]");
    signal(SIGPIPE, SIG_IGN);

    fx_executor_config config = fx_preset_fixed(THREADS, QUEUE_CAPACITY);
    config.name = "pricing";
    require(fx_executor_create(&server.pool, &config) == 0, "make the pool");
    require(fx_completion_queue_create(&server.done) == 0, "make the completion queue");
    int done_fd = fx_completion_queue_fd(server.done);
    server.loop = event_base_new();
    require(done_fd >= 0 && server.loop, "make the event loop");
    struct event *events[] = {watch(done_fd, EV_READ, on_done),
                              watch(SIGTERM, EV_SIGNAL, on_signal),
                              watch(SIGINT, EV_SIGNAL, on_signal)};
    listen_on(port);

    int status = event_base_dispatch(server.loop);

    fx_executor_destroy(server.pool);
    for (int i = 0; i < 3; i++)
        event_free(events[i]);
    fx_completion_queue_destroy(server.done);
    evhttp_free(server.http);
    event_base_free(server.loop);
    return status < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
