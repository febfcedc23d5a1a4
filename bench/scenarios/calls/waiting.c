/* Locks and waits on ordinary threads, beside libc's, and the fiber calls that involve threads. */
#include "bench/scenarios/calls/call.h"

#include <semaphore.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

enum {
    NAP_NS = 100000
};

/* ---- A semaphore and a latch that nobody else wants */

static long pass_permit(long count) {
    fx_semaphore *semaphore;
    BENCH_OK(fx_semaphore_create(&semaphore, 1));
    long passed = 0;
    for (long i = 0; i < count; i++)
        passed += !fx_semaphore_acquire(semaphore, FX_FOREVER) && !fx_semaphore_release(semaphore);
    fx_semaphore_destroy(semaphore);
    return passed;
}

static long pass_permit_posix(long count) {
    sem_t semaphore;
    BENCH_OK(sem_init(&semaphore, 0, 1));
    long passed = 0;
    for (long i = 0; i < count; i++)
        passed += !sem_wait(&semaphore) && !sem_post(&semaphore);
    sem_destroy(&semaphore);
    return passed;
}

static long open_latches(long count) {
    long opened = 0;
    for (long i = 0; i < count; i++) {
        fx_latch *latch;
        BENCH_OK(fx_latch_create(&latch, 1));
        opened += !fx_latch_count_down(latch) && !fx_latch_wait(latch, FX_FOREVER);
        fx_latch_destroy(latch);
    }
    return opened;
}

/* ---- Descriptors and sleep */

static long wait_ready_by(long count, int (*wait)(int fd, short events, int64_t timeout)) {
    int fd = eventfd(1, EFD_CLOEXEC);
    long ready = 0;
    for (long i = 0; i < count; i++)
        ready += wait(fd, POLLIN, FX_FOREVER) == 0;
    close(fd);
    return ready;
}

static int poll_one(int fd, short events, int64_t forever) {
    (void)forever;
    return poll(&(struct pollfd){.fd = fd, .events = events}, 1, -1) != 1;
}

static long wait_ready(long count) {
    return wait_ready_by(count, fx_wait_fd);
}

static long wait_ready_poll(long count) {
    return wait_ready_by(count, poll_one);
}

static long nap(long count) {
    long slept = 0;
    for (long i = 0; i < count; i++)
        slept += fx_sleep(NAP_NS) == 0;
    return slept;
}

static long nap_posix(long count) {
    long slept = 0;
    for (long i = 0; i < count; i++)
        slept += nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL) == 0;
    return slept;
}

/* ---- Fibers */

static fx_executor *create_fibers(long carriers) {
    fx_fiber_config config = FX_FIBER_CONFIG_INIT;
    config.carriers = (int)carriers;
    return bench_fibers(config);
}

static long start_carriers(long count) {
    return fx_executor_destroy(create_fibers(count)) == 0 ? count : 0;
}

static int call_out(void *count, void **result) {
    for (long i = 0; i < (long)count; i++) {
        void *input = bench_pointer((long)*result + 1);
        BENCH_OK(fx_call_blocking(call_pool, bench_echo, input, result));
    }
    return 0;
}

static long call_blocking(long count) {
    static fx_executor *fibers;
    if (!fibers)
        fibers = create_fibers(1);
    BENCH_OK(fx_executor_submit(fibers, call_out, bench_pointer(count), call_futures));
    return call_collect_all(1);
}

/* clang-format off */
CALL_ROWS(
    {"call/semaphore", "Acquire and release a free permit",
     pass_permit, .n = 1000000, .baseline = "sem_t", pass_permit_posix},
    {"call/latch", "Create a latch, count it down, wait and destroy it", open_latches, .n = 200000},
    {"call/wait-fd", "Wait on a thread for a descriptor that is ready",
     wait_ready, .n = 50000, .baseline = "poll", wait_ready_poll},
    {"call/sleep", "Sleep 100 us on a thread", nap, .n = 100, .baseline = "nanosleep", nap_posix},
    {"call/fibers-create", "Create and destroy a fiber executor, for each carrier",
     start_carriers, .n = 128, .size = 128, .small = 2, "pthread", call_start_threads},
    {"call/blocking", "From a fiber, call an empty function on a thread pool",
     call_blocking, .n = 2000})
/* clang-format on */
