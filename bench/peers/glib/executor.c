/* GLib's GThreadPool, with threads of its own. Its queue has no bound. */
#include "bench/workloads/pool.h"

#include <glib.h>

static GThreadPool *pool;
static bench_task_fn task;

static void run(gpointer arg, G_GNUC_UNUSED gpointer context) {
    task(arg);
}

static void create(size_t workers, G_GNUC_UNUSED size_t capacity, bench_task_fn function) {
    task = function;
    pool = g_thread_pool_new(run, NULL, (gint)workers, TRUE, NULL);
    BENCH_REQUIRE(pool);
}

static void execute(void *arg) {
    BENCH_REQUIRE(g_thread_pool_push(pool, arg, NULL));
}

static void destroy(void) {
    g_thread_pool_free(pool, FALSE, TRUE);
}

static const bench_pool glib = {.create = create, .execute = execute, .destroy = destroy};
BENCH_POOL("glib", glib)
