/* The fiber executor's scenarios. */
#include "bench/scenario.h"

static uint64_t sum_up_to(const char *param) {
    uint64_t last = (uint64_t)bench_param(param);
    return last * (last + 1) / 2;
}

static uint64_t each_task_once(void) {
    return sum_up_to("n");
}

static uint64_t each_step_once(void) {
    return (uint64_t)bench_param("fibers") * sum_up_to("n");
}

/* clang-format off */
#define SLEEP(scenario, own_params, ...) \
    BENCH_SCENARIO(.name = (scenario), .workload = "fiber-sleep", .expect = each_task_once, \
                   .params = "sleep_ns=50000000 " own_params, .metrics = "time beyond", __VA_ARGS__)
#define STEPS(scenario, job, ...) \
    BENCH_SCENARIO(.name = (scenario), .workload = (job), .expect = each_step_once, __VA_ARGS__)
#define TIMES_GO(factor) .targets = {{.against = "go", .ratio = (factor)}}

SLEEP("fiber/sleep-cold", "n=5000 cold=1", .rounds = 5,
      .summary = "5,000 tasks that sleep 50 ms, in a new process",
      .targets = {{.absolute = true, .limit = 80e6}})
SLEEP("fiber/sleep", "n=5000", .summary = "5,000 tasks that sleep 50 ms",
      .targets = {{.against = BENCH_BEST_PEER, .ratio = 1}})
SLEEP("fiber/sleep-many", "n=100000", .summary = "100,000 tasks that sleep 50 ms",
      .targets = {{.metric = "beyond", .against = "go", .ratio = 2}})

BENCH_SCENARIO(.name = "fiber/start", .summary = "Start and finish a task that never waits",
               .workload = "fiber-start", .params = "n=300000", .expect = each_task_once,
               TIMES_GO(4))
BENCH_SCENARIO(.name = "fiber/start-wait", .workload = "fiber-start-wait", .expect = each_task_once,
               .summary = "Start and finish fibers that each wait once, 1,000 at a time",
               .params = "n=100000 group=1000", TIMES_GO(4))
STEPS("fiber/yield", "fiber-yield", .summary = "Yield, among 100 fibers",
      .params = "fibers=100 n=5000", TIMES_GO(4))
STEPS("fiber/yield-few", "fiber-yield", .summary = "Yield, among 4 fibers",
      .params = "fibers=4 n=125000", TIMES_GO(4))
STEPS("fiber/child", "fiber-child", .summary = "100 fibers that each start a task and wait for it",
      .params = "fibers=100 n=1000", TIMES_GO(2))
STEPS("fiber/semaphore", "fiber-semaphore", .params = "fibers=100 n=1000 permits=10",
      .summary = "100 fibers that yield while holding one of 10 permits", TIMES_GO(2))

BENCH_SCENARIO(.name = "fiber/parked", .summary = "A million parked fibers; needs Linux 6.13",
               .workload = "fiber-park", .params = "n=1000000 cold=1", .expect = each_task_once,
               .metrics = "fiber_bytes page_table_bytes time", .rounds = 1, .tier = BENCH_LARGE,
               .targets = {{.absolute = true, .limit = 6 << 10}})
/* clang-format on */
