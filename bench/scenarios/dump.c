/* A dump of a crowd of parked fibers, at several depths of a handler's calls. */
#include "bench/scenario.h"
#include "bench/scenarios/setup.h"

#include <fastexec/fastexec.h>

#include <sys/mman.h>
#include <unistd.h>

enum {
    DEPTHS = 4
};

static fx_latch *parked, *gate;

__attribute__((noinline)) static int descend(long levels) {
    volatile int error = levels ? descend(levels - 1) : 0;
    if (levels == 0) {
        fx_latch_count_down(parked);
        error = fx_latch_wait(gate, FX_FOREVER);
    }
    return error;
}

static int handle(void *levels) {
    return descend((long)levels);
}

static void dump_fibers(void) {
    long count = bench_param("n");
    fx_fiber_config config = FX_FIBER_CONFIG_INIT;
    config.carriers = (int)bench_param("workers");
    fx_executor *fibers;
    BENCH_OK(fx_executor_create_fibers(&fibers, &config));
    BENCH_OK(fx_latch_create(&parked, count));
    BENCH_OK(fx_latch_create(&gate, 1));
    for (long i = 0; i < count; i++) {
        void *levels = bench_pointer(bench_param("frames") + i % DEPTHS);
        fx_task task = {.run = handle, .arg = levels, .name = "request"};
        BENCH_OK(fx_executor_submit_task(fibers, &task, NULL));
    }
    BENCH_OK(fx_latch_wait(parked, FX_FOREVER));
    while (bench_next()) {
        int fd = memfd_create("dump", 0);
        bench_start();
        BENCH_OK(fx_executor_dump(fibers, fd));
        bench_stop(1);
        bench_result(lseek(fd, 0, SEEK_CUR) > 0);
        close(fd);
    }
    fx_latch_count_down(gate);
    BENCH_OK(fx_executor_destroy(fibers));
}
BENCH_CONTENDER("dump", "fastexec", dump_fibers)

BENCH_SCENARIO(.name = "fiber/dump", .workload = "dump", .params = "n=100000 frames=10",
               .summary = "Dump 100,000 parked fibers, each about 16 calls deep", .rounds = 3,
               .targets = {{.absolute = true, .limit = 1e9}})
