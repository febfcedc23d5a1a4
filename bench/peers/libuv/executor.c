/* libuv's process-wide pool. Its queue has no bound, and only the loop's thread may submit. */
#include "bench/workloads/pool.h"

#include <stdlib.h>
#include <uv.h>

static bench_task_fn task;

/* Finished requests, linked through their data field, to be used again. */
static uv_work_t *spare;

static void run(uv_work_t *request) {
    task(request->data);
}

static void recycle(uv_work_t *request, int status) {
    BENCH_REQUIRE(status == 0);
    request->data = spare;
    spare = request;
}

static void create(size_t workers, size_t capacity, bench_task_fn function) {
    (void)workers;
    (void)capacity;
    task = function;
    BENCH_REQUIRE(setenv("UV_THREADPOOL_SIZE", bench_text_param("workers"), 1) == 0);
}

static void execute(void *arg) {
    uv_work_t *request = spare ? spare : calloc(1, sizeof *request);
    BENCH_REQUIRE(request);
    spare = request->data;
    request->data = arg;
    BENCH_REQUIRE(uv_queue_work(uv_default_loop(), request, run, recycle) == 0);
}

static void run_loop(void) {
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static const bench_pool libuv = {.create = create, .execute = execute, .run_loop = run_loop};
BENCH_POOL("libuv", libuv)
