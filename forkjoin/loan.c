#include "forkjoin/loan.h"

#include "core/base/waiter.h"
#include "forkjoin/vacancy.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static fx_forkjoin_worker *thief_of(fx_forkjoin *pool, const fx_frame *frame) {
    for (unsigned index = 1; index < pool->parallelism; index++) {
        fx_seat *seat = fx__seat_in_use(pool, index);
        if (seat && fx__seat_heritage(seat).parent == frame)
            return &pool->workers[index];
    }
    return NULL;
}

/* Its clock of CPU time stands still. */
static bool is_off_cpu(const fx_forkjoin_worker *worker) {
    clockid_t clock;
    struct timespec first, second;
    return pthread_getcpuclockid(worker->thread, &clock) == 0 &&
           clock_gettime(clock, &first) == 0 && clock_gettime(clock, &second) == 0 &&
           first.tv_nsec == second.tv_nsec;
}

/* Empty on failure. A join must not become a cancellation point. */
static void read_start(const char *path, char *text, size_t size) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    ssize_t length = 0;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        length = read(file, text, size - 1);
        close(file);
    }
    text[MAX(length, 0)] = '\0';
    pthread_setcancelstate(cancel_state, NULL);
}

/* The file starts "id (name) state", and the name may hold anything. */
static bool is_runnable(const fx_forkjoin_worker *worker) {
    char path[64], text[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", worker->id);
    read_start(path, text, sizeof text);
    const char *name_end = strrchr(text, ')');
    return name_end && strncmp(name_end, ") R", 3) == 0;
}

static bool borrow_cpu(fx_forkjoin *pool, fx_forkjoin_worker *worker) {
    int cpu = sched_getcpu();
    return cpu >= 0 && cpu != worker->cpu && fx__placement_allows(pool->placement, (unsigned)cpu) &&
           fx__move_worker(worker, cpu);
}

fx_forkjoin_worker *fx__lend_cpu(fx_forkjoin *pool, const fx_frame *frame) {
    /* A fiber leaves its CPU to other fibers. */
    if (!pool->moves_workers || fx__waiter()->parker.ops)
        return NULL;
    fx_forkjoin_worker *worker = thief_of(pool, frame);
    if (!worker || !is_off_cpu(worker) || !is_runnable(worker) || !fx__hold_worker(worker))
        return NULL;
    if (borrow_cpu(pool, worker))
        return worker;
    fx__release_worker(worker);
    return NULL;
}

void fx__end_loan(fx_forkjoin_worker *borrower) {
    if (!borrower)
        return;
    fx__move_worker(borrower, borrower->cpu);
    fx__release_worker(borrower);
}
