/* The I/O calls on fibers: the scenarios, and libfastexec's part in them. */
#include "bench/scenario.h"
#include "bench/scenarios/setup.h"
#include "bench/workloads/echo.h"

#include <fastexec/fastexec.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

static _Atomic(uint64_t) total;

static fx_executor *create_fibers(void) {
    fx_fiber_config config = FX_FIBER_CONFIG_INIT;
    config.carriers = (int)bench_param("workers");
    config.force_epoll = bench_param("force_epoll");
    return bench_fibers(config);
}

/* ---- Echo. Each end keeps its fiber from one trial to the next. */

static fx_semaphore *permits;
static fx_latch *latch;

static void receive(int fd, echo_message *message) {
    BENCH_REQUIRE(fx_read(fd, message, sizeof *message, FX_FOREVER) == sizeof *message);
}

static void transmit(int fd, const echo_message *message) {
    BENCH_REQUIRE(fx_write(fd, message, sizeof *message, FX_FOREVER) == sizeof *message);
}

static int serve(void *arg) {
    int fd = *(int *)arg;
    for (echo_message message;;) {
        receive(fd, &message);
        transmit(fd, &message);
    }
    return 0;
}

static int call(void *arg) {
    int fd = *(int *)arg;
    uint64_t trips = (uint64_t)bench_param("trips");
    while (fx_semaphore_acquire(permits, FX_FOREVER) == 0) {
        uint64_t sum = 0;
        for (echo_message message = {.number = 1}; message.number <= trips;) {
            transmit(fd, &message);
            receive(fd, &message);
            sum += message.number++;
        }
        atomic_fetch_add(&total, sum);
        fx_latch_count_down(latch);
    }
    return 0;
}

/* Carriers take new fibers by turn, so any regular order would decide which ends share a carrier.
 * After this about half of the connections have both on one, as in the bare loop. */
static void shuffle_clients(echo_connection *connections, long count) {
    unsigned seed = 1;
    for (long i = count - 1; i > 0; i--) {
        echo_connection *other = &connections[rand_r(&seed) % (i + 1)];
        int client = connections[i].client;
        connections[i].client = other->client;
        other->client = client;
    }
}

static void echo_on_fibers(void) {
    long count = bench_param("connections");
    echo_connection *connections = echo_connect(count);
    shuffle_clients(connections, count);
    fx_executor *fibers = create_fibers();
    BENCH_OK(fx_semaphore_create(&permits, 0));
    for (long i = 0; i < count; i++)
        BENCH_OK(fx_executor_execute(fibers, serve, &connections[i].server));
    for (long i = 0; i < count; i++)
        BENCH_OK(fx_executor_execute(fibers, call, &connections[i].client));
    while (bench_next()) {
        BENCH_OK(fx_latch_create(&latch, count));
        bench_start();
        for (long i = 0; i < count; i++)
            fx_semaphore_release(permits);
        fx_latch_wait(latch, FX_FOREVER);
        bench_stop(count * bench_param("trips"));
        bench_result(atomic_exchange(&total, 0));
        fx_latch_destroy(latch);
    }
}
BENCH_CONTENDER("fiber-echo", "fastexec", echo_on_fibers)

static uint64_t each_trip_once(void) {
    uint64_t trips = (uint64_t)bench_param("trips");
    return (uint64_t)bench_param("connections") * trips * (trips + 1) / 2;
}

/* ---- Random reads of a cached file, each block of which starts with its number */

enum {
    BLOCK_WORDS = 512,
    BLOCK_SIZE = BLOCK_WORDS * sizeof(uint64_t)
};

static int file;
static uint64_t blocks, reads;

static void make_file(void) {
    blocks = (uint64_t)bench_param("blocks");
    reads = (uint64_t)bench_param("n");
    char name[] = "/var/tmp/fxbench.XXXXXX"; /* which, unlike /tmp, is on a disk */
    file = mkstemp(name);
    BENCH_REQUIRE(file >= 0 && unlink(name) == 0);
    for (uint64_t block[BLOCK_WORDS] = {0}; block[0] < blocks; block[0]++)
        BENCH_REQUIRE(write(file, block, BLOCK_SIZE) == BLOCK_SIZE);
}

static uint64_t block_for(uint64_t reader, uint64_t step) {
    return ((reader * reads + step) * UINT64_C(0x9e3779b97f4a7c15) >> 32) % blocks;
}

static void read_blocks(long reader, ssize_t (*read_at)(int, void *, size_t, int64_t, int64_t)) {
    uint64_t block[BLOCK_WORDS], sum = 0;
    for (uint64_t step = 0; step < reads; step++) {
        int64_t offset = (int64_t)(block_for((uint64_t)reader, step) * BLOCK_SIZE);
        BENCH_REQUIRE(read_at(file, block, BLOCK_SIZE, offset, FX_FOREVER) == BLOCK_SIZE);
        sum += block[0];
    }
    atomic_fetch_add(&total, sum);
}

static int read_on_fiber(void *reader) {
    read_blocks((long)reader, fx_pread);
    return 0;
}

/* Times `fibers` tasks that each do `operations`, and add to the total. */
static void time_tasks(fx_run_fn task, long operations) {
    fx_executor *fibers = create_fibers();
    long count = bench_param("fibers");
    while (bench_next()) {
        bench_start();
        for (long i = 0; i < count; i++)
            BENCH_OK(fx_executor_execute(fibers, task, bench_pointer(i)));
        BENCH_OK(fx_executor_await_idle(fibers, FX_FOREVER));
        bench_stop(count * operations);
        bench_result(atomic_exchange(&total, 0));
    }
}

static void read_on_fibers(void) {
    make_file();
    time_tasks(read_on_fiber, (long)reads);
}
BENCH_CONTENDER("fiber-pread", "fastexec", read_on_fibers)

static ssize_t pread_plainly(int fd, void *buffer, size_t size, int64_t offset, int64_t forever) {
    (void)forever;
    return pread(fd, buffer, size, offset);
}

static void *read_on_thread(void *first) {
    for (long reader = (long)first; reader < bench_param("fibers");
         reader += bench_param("workers"))
        read_blocks(reader, pread_plainly);
    return NULL;
}

/* The system calls alone, from a thread for each worker. */
static void read_on_threads(void) {
    make_file();
    long workers = bench_param("workers");
    pthread_t *threads = bench_alloc((size_t)workers, sizeof *threads);
    while (bench_next()) {
        bench_start();
        for (long i = 0; i < workers; i++)
            BENCH_OK(pthread_create(&threads[i], NULL, read_on_thread, bench_pointer(i)));
        for (long i = 0; i < workers; i++)
            pthread_join(threads[i], NULL);
        bench_stop(bench_param("fibers") * (long)reads);
        bench_result(atomic_exchange(&total, 0));
    }
}
BENCH_CONTENDER("fiber-pread", "pread", read_on_threads)

/* ---- Many fibers on one descriptor */

static int time_out(void *unused) {
    (void)unused;
    atomic_fetch_add(&total, fx_wait_fd(file, POLLIN, FX_MS(50)) == -ETIMEDOUT);
    return 0;
}

static void crowd_descriptor(void) {
    file = eventfd(0, EFD_CLOEXEC);
    time_tasks(time_out, 1);
}
BENCH_CONTENDER("fiber-crowd", "fastexec", crowd_descriptor)

static uint64_t each_fiber_once(void) {
    return (uint64_t)bench_param("fibers");
}

/* clang-format off */
#define ECHO(count, own_params, ...) \
    BENCH_SCENARIO(.name = "fiber/echo-" #count, .workload = "fiber-echo", \
                   .summary = "A round trip over loopback TCP, on " #count " connections", \
                   .params = "force_epoll=0 connections=" #count " " own_params, \
                   .targets = {{.against = "go", .ratio = 1.5}}, \
                   .expect = each_trip_once, __VA_ARGS__) \
    BENCH_SCENARIO(.name = "fiber/echo-" #count "-epoll", .workload = "fiber-echo", \
                   .summary = "The same without io_uring", .only = "fastexec epoll", \
                   .params = "force_epoll=1 connections=" #count " " own_params, \
                   .targets = {{.against = "epoll", .ratio = BENCH_WITHIN(10)}}, \
                   .expect = each_trip_once, __VA_ARGS__)

ECHO(100, "trips=100", .rounds = 9)
ECHO(5000, "trips=8", .rounds = 5)

BENCH_SCENARIO(.name = "fiber/pread", .workload = "fiber-pread",
               .summary = "Read a random 4 KiB of a cached 64 MiB file, from 1,000 fibers",
               .params = "force_epoll=0 fibers=1000 n=100 blocks=16384")
BENCH_SCENARIO(.name = "fiber/crowd", .workload = "fiber-crowd", .expect = each_fiber_once,
               .summary = "40,000 fibers wait 50 ms for one descriptor", .rounds = 5,
               .params = "force_epoll=0 fibers=40000")
/* clang-format on */
