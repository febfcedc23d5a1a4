/* A program with a fiber in each state. One of them then aborts, or with an argument overflows. */
#include <fastexec/fastexec.h>

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

static fx_mutex *mutex;
static fx_latch *started;
static int ends[2];
static volatile int sink;

__attribute__((noinline)) static int query_database(int order) {
    int error = fx_mutex_lock(mutex, FX_FOREVER);
    sink = order;
    return error;
}

static int handle_order(void *order) {
    return query_database((int)(intptr_t)order) != 0;
}

static int read_socket(void *unused) {
    return fx_wait_fd(ends[0], POLLIN, FX_FOREVER) < 0;
}

static int keep_yielding(void *unused) {
    while (!fx_interrupted())
        fx_yield();
    return 0;
}

static int do_nothing(void *unused) {
    return 0;
}

__attribute__((noinline)) static int recurse(int depth) {
    volatile int kept = depth;
    volatile char room[4000];
    room[0] = 0;
    return depth < 0 ? 0 : recurse(depth + 1) + kept + room[0];
}

static int crash(void *overflows) {
    fx_latch_wait(started, FX_FOREVER);
    sink = overflows ? recurse(0) : 0;
    abort();
}

static fx_future *start(fx_executor *executor, const char *name, fx_run_fn fn, void *arg) {
    fx_future *future;
    if (fx_executor_submit_task(executor, &(fx_task){.run = fn, .arg = arg, .name = name}, &future))
        exit(1);
    return future;
}

int main(int argc, char **argv) {
    fx_fiber_config config = FX_FIBER_CONFIG_INIT;
    config.name = "web";
    config.carriers = 1;
    fx_executor *web;
    if (fx_report_stack_overflows() || fx_executor_create_fibers(&web, &config) || pipe(ends) ||
        fx_mutex_create(&mutex) || fx_mutex_lock(mutex, 0) || fx_latch_create(&started, 1))
        return 1;
    start(web, "order", handle_order, (void *)4711);
    start(web, "two\nlines \"é\"", read_socket, NULL);
    start(web, "busy", keep_yielding, NULL);
    start(web, "crash", crash, argv[1]);
    for (int i = 0; i < 100; i++)
        start(web, NULL, handle_order, NULL);
    fx_future_get(start(web, "ended", do_nothing, NULL), FX_FOREVER, NULL);
    fx_latch_count_down(started);
    return fx_sleep(FX_SEC(60));
}
