/* libdispatch's serial queues. They have no bound. */
#include "bench/workloads/serial.h"

/* Its headers take clang for granted. */
#ifndef __has_feature
#define __has_feature(name) 0
#define __has_extension(name) 0
#endif

#include <dispatch/dispatch.h>
#include <unistd.h>

/* Its shared queue has a thread for each CPU, and no other number can be asked for. */
static void start(size_t workers) {
    if (workers != (size_t)sysconf(_SC_NPROCESSORS_ONLN))
        bench_skip();
}

/* With no target, each queue that has work would get a thread of its own. */
static void *new_queue(void) {
    return dispatch_queue_create_with_target(
        NULL, DISPATCH_QUEUE_SERIAL, dispatch_get_global_queue(DISPATCH_QUEUE_PRIORITY_DEFAULT, 0));
}

static void post(void *queue, void *arg) {
    dispatch_async_f(queue, arg, bench_serial_task);
}

static void run(void) {
    bench_run_serial(&(bench_serial){start, new_queue, post});
}
BENCH_CONTENDER("serial", "libdispatch", run)
