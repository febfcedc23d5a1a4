/* The HTTP backend. libcurl says which socket it is waiting for, and the fiber does the waiting.
 * One transfer to a numeric address has one socket at a time. */
#include "gateway.h"

#include <stdio.h>
#include <string.h>

static int note_socket(CURL *transfer, curl_socket_t fd, int wanted, void *arg, void *unused) {
    (void)transfer;
    (void)unused;
    struct pollfd *socket = arg;
    short events = (wanted & CURL_POLL_IN ? POLLIN : 0) | (wanted & CURL_POLL_OUT ? POLLOUT : 0);
    if (wanted != CURL_POLL_REMOVE)
        *socket = (struct pollfd){.fd = fd, .events = events};
    else if (fd == socket->fd)
        socket->fd = -1;
    return 0;
}

static bool backend_open(backend *self) {
    self->socket.fd = -1;
    self->multi = curl_multi_init();
    return self->multi && !curl_multi_setopt(self->multi, CURLMOPT_SOCKETFUNCTION, note_socket) &&
           !curl_multi_setopt(self->multi, CURLMOPT_SOCKETDATA, &self->socket);
}

void backend_close(backend *self) {
    curl_multi_cleanup(self->multi);
}

static size_t append(char *bytes, size_t one, size_t size, void *arg) {
    (void)one;
    page *into = arg;
    if (size > sizeof into->text - into->size)
        return 0; /* fails the transfer */
    memcpy(into->text + into->size, bytes, size);
    into->size += size;
    return size;
}

static bool set_up(CURL *transfer, const char *url, struct curl_slist *headers, page *into) {
    return !curl_easy_setopt(transfer, CURLOPT_URL, url) &&
           !curl_easy_setopt(transfer, CURLOPT_PROXY, "") && /* whatever the environment says */
           !curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L) &&
           !curl_easy_setopt(transfer, CURLOPT_FAILONERROR, 1L) &&
           !curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, headers) &&
           !curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, append) &&
           !curl_easy_setopt(transfer, CURLOPT_WRITEDATA, into);
}

static int run_to_end(backend *self) {
    for (int running = 1; running;) {
        long milliseconds = -1;
        curl_multi_timeout(self->multi, &milliseconds);
        int ready = fx_poll(&self->socket, 1, milliseconds < 0 ? FX_FOREVER : FX_MS(milliseconds));
        if (ready < 0 && ready != -ETIMEDOUT)
            return ready;
        curl_socket_t fd = ready > 0 ? self->socket.fd : CURL_SOCKET_TIMEOUT;
        if (curl_multi_socket_action(self->multi, fd, 0, &running) != CURLM_OK)
            return -EIO;
    }
    return 0;
}

static int perform(backend *self, CURL *transfer) {
    if (curl_multi_add_handle(self->multi, transfer) != CURLM_OK)
        return -ENOMEM;
    int left, error = run_to_end(self);
    CURLcode result = error ? CURLE_OK : curl_multi_info_read(self->multi, &left)->data.result;
    curl_multi_remove_handle(self->multi, transfer);
    if (error || result)
        log_line("backend: %s", error ? fx_strerror(error) : curl_easy_strerror(result));
    return result ? -EIO : error;
}

int backend_fetch(backend *self, const char *name, page *into) {
    char url[128], id[64];
    snprintf(url, sizeof url, "http://127.0.0.1:%d/%s", self->port, name);
    snprintf(id, sizeof id, "X-Request-Id: %lu", request_id());
    struct curl_slist *headers = curl_slist_append(NULL, id);
    CURL *transfer = curl_easy_init();
    bool is_ready = headers && transfer && (self->multi || backend_open(self)) &&
                    set_up(transfer, url, headers, into);
    int error = is_ready ? perform(self, transfer) : -ENOMEM;
    curl_easy_cleanup(transfer);
    curl_slist_free_all(headers);
    return error;
}
