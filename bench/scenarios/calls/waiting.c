/* Locks and waits on ordinary threads, beside libc's, and the fiber calls that involve threads. */
#include "bench/scenarios/calls/call.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    RIVALS = 4,
    NAP_NS = 100000
};

/* ---- Mutexes */

typedef struct {
    fx_mutex *ours;
    pthread_mutex_t theirs;
    long turns; /* for each thread */
    long counter;
} contest;

static void *take_turns(void *arg) {
    contest *shared = arg;
    fx_mutex *mutex = shared->ours;
    for (long left = shared->turns; left > 0; left--) {
        BENCH_OK(fx_mutex_lock(mutex, FX_FOREVER));
        shared->counter++;
        BENCH_OK(fx_mutex_unlock(mutex));
    }
    return arg;
}

static void *take_turns_pthread(void *arg) {
    contest *shared = arg;
    for (long left = shared->turns; left > 0; left--) {
        BENCH_OK(pthread_mutex_lock(&shared->theirs));
        shared->counter++;
        BENCH_OK(pthread_mutex_unlock(&shared->theirs));
    }
    return arg;
}

/* The caller takes the turns that the other threads leave. */
static long compete(long count, long threads, void *(*body)(void *)) {
    contest shared = {.theirs = PTHREAD_MUTEX_INITIALIZER, .turns = threads ? count / threads : 0};
    BENCH_OK(fx_mutex_create(&shared.ours));
    call_on_threads(threads, body, &shared);
    shared.turns = count - shared.turns * threads;
    body(&shared);
    fx_mutex_destroy(shared.ours);
    return shared.counter;
}

static long lock_alone(long count) {
    return compete(count, 0, take_turns);
}

static long lock_alone_pthread(long count) {
    return compete(count, 0, take_turns_pthread);
}

static long lock_contended(long count) {
    return compete(count, RIVALS, take_turns);
}

static long lock_contended_pthread(long count) {
    return compete(count, RIVALS, take_turns_pthread);
}

/* ---- Semaphores and latches */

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
    {"call/mutex", "Lock and unlock a free mutex",
     lock_alone, .n = 1000000, .baseline = "pthread", lock_alone_pthread},
    {"call/mutex-contended", "Lock and unlock one mutex from 4 threads",
     lock_contended, .n = 100000, .baseline = "pthread", lock_contended_pthread},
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
