/* Redis. hiredis speaks the protocol, and the fiber moves the bytes. */
#include "gateway.h"

void store_close(store *self) {
    if (!self->reader)
        return;
    redisReaderFree(self->reader);
    self->reader = NULL;
    if (self->fd >= 0)
        fx_close(self->fd);
}

static int store_open(store *self) {
    struct sockaddr_in address = loopback(self->port);
    if (!(self->reader = redisReaderCreate()))
        return -ENOMEM;
    if ((self->fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) < 0)
        return -errno;
    return fx_connect(self->fd, (struct sockaddr *)&address, sizeof address, FX_FOREVER);
}

static int send_increment(store *self, const char *name) {
    char *command;
    int size = redisFormatCommand(&command, "INCR visits:%s", name);
    if (size < 0)
        return -ENOMEM;
    ssize_t sent = fx_write(self->fd, command, (size_t)size, FX_FOREVER);
    redisFreeCommand(command);
    return sent < 0 ? (int)sent : sent < size ? -EIO : 0;
}

static int receive_integer(store *self, long long *integer) {
    void *parsed = NULL;
    while (!parsed) {
        char bytes[256];
        ssize_t size = fx_read(self->fd, bytes, sizeof bytes, FX_FOREVER);
        if (size <= 0)
            return size < 0 ? (int)size : -ECONNRESET;
        if (redisReaderFeed(self->reader, bytes, (size_t)size) != REDIS_OK ||
            redisReaderGetReply(self->reader, &parsed) != REDIS_OK)
            return -EPROTO;
    }
    redisReply *reply = parsed;
    int error = reply->type == REDIS_REPLY_INTEGER ? 0 : -EPROTO;
    *integer = reply->integer;
    freeReplyObject(reply);
    return error;
}

int store_count_visit(store *self, const char *name, long long *visits) {
    int error = self->reader ? 0 : store_open(self);
    if (!error)
        error = send_increment(self, name);
    if (!error)
        error = receive_integer(self, visits);
    if (error) {
        store_close(self); /* or a late reply would go to the next request */
        log_line("redis: %s", fx_strerror(error));
    }
    return error;
}
