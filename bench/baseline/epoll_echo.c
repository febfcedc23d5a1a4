/* Echo with no scheduler: a thread for each worker, each with a level-triggered epoll loop. An
 * event costs one recv() and one send(). The two ends of a connection are dealt out independently.
 */
#include "bench/driver/driver.h"
#include "bench/workloads/echo.h"

#include <pthread.h>
#include <sys/epoll.h>

enum {
    MOST_EVENTS = 256
};

#define IS_CLIENT (UINT64_C(1) << 32)

typedef struct {
    pthread_t thread;
    int epoll;
    int *clients;
    long client_count, end_count;
    uint64_t sum;
} loop;

static void *run_loop(void *arg) {
    loop *self = arg;
    uint64_t trips = (uint64_t)bench_param("trips");
    echo_message message = {.number = 1};
    uint64_t sum = 0;
    for (long i = 0; i < self->client_count; i++)
        echo_send(self->clients[i], &message);
    for (uint64_t left = trips * (uint64_t)self->end_count; left > 0;) {
        struct epoll_event events[MOST_EVENTS];
        int count = epoll_wait(self->epoll, events, MOST_EVENTS, -1);
        for (int i = 0; i < count; i++, left--) {
            int fd = (int)(events[i].data.u64 % IS_CLIENT);
            BENCH_REQUIRE(echo_receive(fd, &message));
            if (events[i].data.u64 & IS_CLIENT)
                sum += message.number++;
            if (message.number <= trips)
                echo_send(fd, &message);
        }
    }
    self->sum = sum;
    return NULL;
}

static void add_end(loop *to, int fd, uint64_t role) {
    struct epoll_event event = {EPOLLIN, {.u64 = role | (uint64_t)fd}};
    BENCH_REQUIRE(epoll_ctl(to->epoll, EPOLL_CTL_ADD, fd, &event) == 0);
    to->end_count++;
    if (role == IS_CLIENT)
        to->clients[to->client_count++] = fd;
}

static void echo_in_loops(void) {
    long workers = bench_param("workers");
    long count = bench_param("connections");
    echo_connection *connections = echo_connect(count);
    loop *loops = bench_alloc((size_t)workers, sizeof *loops);
    for (long i = 0; i < workers; i++)
        loops[i] =
            (loop){.epoll = epoll_create1(0), .clients = bench_alloc((size_t)count, sizeof(int))};
    for (long i = 0; i < count; i++) {
        add_end(&loops[i % workers], connections[i].client, IS_CLIENT);
        add_end(&loops[i / workers % workers], connections[i].server, 0);
    }
    while (bench_next()) {
        uint64_t sum = 0;
        bench_start();
        for (long i = 0; i < workers; i++)
            BENCH_REQUIRE(pthread_create(&loops[i].thread, NULL, run_loop, &loops[i]) == 0);
        for (long i = 0; i < workers; i++) {
            pthread_join(loops[i].thread, NULL);
            sum += loops[i].sum;
        }
        bench_stop(count * bench_param("trips"));
        bench_result(sum);
    }
}
BENCH_CONTENDER("fiber-echo", "epoll", echo_in_loops)
