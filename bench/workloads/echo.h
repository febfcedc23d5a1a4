/* Connections over loopback TCP. Each end is non-blocking, and messages are never split. */
#ifndef BENCH_WORKLOADS_ECHO_H
#define BENCH_WORKLOADS_ECHO_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t number;
    char padding[56];
} echo_message;

typedef struct {
    int client, server;
} echo_connection;

echo_connection *echo_connect(long count);

void echo_send(int fd, const echo_message *message);

/* False if there is nothing to read. */
bool echo_receive(int fd, echo_message *message);

#endif
