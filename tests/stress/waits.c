/* Waits whose timeouts race with wakes and interrupts, on threads or on fibers. */
#include "tests/stress/round.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    PERMITS = 2
};

static fx_mutex *mutex;
static fx_semaphore *semaphore;
static int descriptor;
static bool mutex_held; /* plain, under the mutex */
static atomic_int permits_held;

void waits_begin(void) {
    CHECK(fx_mutex_create(&mutex) == 0 && fx_semaphore_create(&semaphore, PERMITS) == 0);
    descriptor = eventfd(0, EFD_NONBLOCK);
    CHECK(descriptor >= 0);
}

static bool succeeded(int result) {
    CHECK(result == 0 || result == -ETIMEDOUT || (result == -EINTR && fx_interrupted()));
    return result == 0;
}

static void hold_mutex(int64_t time) {
    /* A task that holds it never runs another, so -EDEADLK would be wrong. */
    if (!succeeded(fx_mutex_lock(mutex, time)))
        return;
    CHECK(!mutex_held);
    mutex_held = true;
    fx_sleep(time / 2);
    mutex_held = false;
    CHECK(fx_mutex_unlock(mutex) == 0);
}

static void hold_permit(int64_t time) {
    if (!succeeded(fx_semaphore_acquire(semaphore, time)))
        return;
    CHECK(atomic_fetch_add_explicit(&permits_held, 1, memory_order_relaxed) < PERMITS);
    fx_sleep(time / 2);
    atomic_fetch_sub_explicit(&permits_held, 1, memory_order_relaxed);
    CHECK(fx_semaphore_release(semaphore) == 0);
}

void wait_somehow(dice *d, int64_t time) {
    eventfd_t count;
    int choice = below(d, 5);
    if (choice == 0)
        hold_mutex(time);
    else if (choice == 1)
        hold_permit(time);
    else if (choice == 2)
        succeeded(fx_sleep(time));
    else if (one_in(d, 3))
        eventfd_write(descriptor, 1);
    else if (succeeded(fx_wait_fd(descriptor, POLLIN, time)))
        eventfd_read(descriptor, &count);
}

void waits_end(void) {
    CHECK(fx_semaphore_available(semaphore) == PERMITS);
    CHECK(fx_mutex_lock(mutex, 0) == 0 && fx_mutex_unlock(mutex) == 0);
    fx_semaphore_destroy(semaphore);
    fx_mutex_destroy(mutex);
    close(descriptor);
}
