/* faults NAME: commits the fault of that name, which a sanitizer must report. */
#include "kit.h"

#include <string.h>

static atomic_int arrivals, departures;
static volatile long contested;

static int race(void *unused) {
    meet(&arrivals);
    contested++;
    meet(&departures);
    return 0;
}

static void race_on(fx_executor *executor) {
    OK(fx_executor_execute(executor, race, NULL));
    OK(fx_executor_execute(executor, race, NULL));
    OK(fx_executor_await_idle(executor, FX_FOREVER));
}

static int overflow(void *unused) {
    char buffer[16], *volatile start = buffer;
    OK(fx_sleep(FX_US(10)));
    start[sizeof buffer] = 1;
    return 0;
}

static int use_after_scope(void *unused) {
    char *volatile kept;
    {
        char buffer[16];
        kept = buffer;
        *kept = 1;
    }
    OK(fx_sleep(FX_US(10)));
    return *kept;
}

static int use_after_free(void *unused) {
    char *volatile memory = malloc(16);
    free(memory);
    OK(fx_sleep(FX_US(10)));
    return *memory; // NOLINT(clang-analyzer-unix.Malloc)
}

static int leak(void *unused) {
    for (int i = 0; i < 10; i++) {
        void *volatile memory = malloc(16);
        CHECK(memory);
    }
    return fx_sleep(FX_US(10));
}

static void run_on_fiber(fx_run_fn fn) {
    fx_executor *fibers = new_fibers(1);
    OK(fx_executor_execute(fibers, fn, NULL));
    OK(fx_executor_destroy(fibers));
}

int main(int argc, char **argv) {
    const char *name = argv[argc - 1];
    if (strcmp(name, "threads") == 0)
        race_on(new_threads());
    else if (strcmp(name, "fibers") == 0)
        race_on(new_fibers(2));
    else if (strcmp(name, "forks") == 0)
        OK(fx_parallel_join(new_forkjoin(), race, NULL, race, NULL));
    else if (strcmp(name, "overflow") == 0)
        run_on_fiber(overflow);
    else if (strcmp(name, "scope") == 0)
        run_on_fiber(use_after_scope);
    else if (strcmp(name, "free") == 0)
        run_on_fiber(use_after_free);
    else if (strcmp(name, "leak") == 0)
        run_on_fiber(leak);
}
