/* The executor's scenarios. bench/workloads/pool.c has their workloads. */
#include "bench/scenario.h"

static uint64_t sum_of_task_numbers(void) {
    uint64_t count = (uint64_t)bench_param("n");
    return count * (count + 1) / 2;
}

#define SCENARIO(scenario, job, ...)                                                               \
    BENCH_SCENARIO(.name = (scenario), .workload = (job), .expect = sum_of_task_numbers,           \
                   __VA_ARGS__)

/* Of two values for one parameter the later holds, so these give each workload's defaults. */
#define EXECUTE(scenario, own_params, ...)                                                         \
    SCENARIO(scenario, "execute", .without = "fastexec-*",                                         \
             .params = "producers=1 capacity=1024 task_ns=0 sleep_ns=0 " own_params, __VA_ARGS__)
#define PACED(scenario, own_params, ...)                                                           \
    SCENARIO(scenario, "paced", .without = "fastexec-*", .rounds = 31,                             \
             .params = "capacity=4096 load=0 burst=1 gap_ns=0 long_every=0 long_ns=0 " own_params, \
             __VA_ARGS__)

/* clang-format off */
#define TIMES_MUTEX(factor) {.against = "mutex", .ratio = (factor)}
/* Where both sides are bound by the tasks themselves, a tie must not be a coin toss. */
#define LEVEL_WITH_MUTEX {.against = "mutex", .ratio = BENCH_WITHIN(2)}
#define LEVEL_WITH_PEERS(of) {.metric = (of), .against = BENCH_BEST_PEER, .ratio = BENCH_WITHIN(5)}
#define LATENCY .metrics = "p50 p99 p99.9", \
    .targets = {LEVEL_WITH_PEERS("p50"), LEVEL_WITH_PEERS("p99"), LEVEL_WITH_PEERS("p99.9")}

EXECUTE("execute/empty", "n=300000", .summary = "Execute empty tasks from one thread",
        .metrics = "time cpu peak_bytes", .tier = BENCH_DEMO,
        .targets = {TIMES_MUTEX(5), BENCH_TWICE_PEERS})
EXECUTE("execute/producers-2", "n=200000 producers=2", .tier = BENCH_LARGE,
        .summary = "Execute empty tasks from 2 threads", .targets = {BENCH_TWICE_PEERS})
EXECUTE("execute/producers-4", "n=200000 producers=4", .tier = BENCH_DEMO,
        .summary = "Execute empty tasks from 4 threads",
        .targets = {TIMES_MUTEX(3), BENCH_TWICE_PEERS})
EXECUTE("execute/producers-8", "n=200000 producers=8", .tier = BENCH_LARGE,
        .summary = "Execute empty tasks from 8 threads", .targets = {BENCH_TWICE_PEERS})
EXECUTE("execute/producers-16", "n=200000 producers=16",
        .summary = "Execute empty tasks from 16 threads", .targets = {BENCH_TWICE_PEERS})
EXECUTE("execute/one-cpu", "n=200000 cpus=1",
        .summary = "Execute empty tasks, all threads on one CPU", .targets = {BENCH_TWICE_PEERS})
EXECUTE("execute/neighbour", "n=200000 neighbours=1",
        .summary = "Execute empty tasks beside a busy process", .targets = {BENCH_TWICE_PEERS})

EXECUTE("execute/task-1us", "n=40000 task_ns=1000", .summary = "Execute tasks of 1 us",
        .targets = {LEVEL_WITH_MUTEX, LEVEL_WITH_PEERS("time")})
EXECUTE("execute/task-10us", "n=5000 task_ns=10000", .summary = "Execute tasks of 10 us",
        .targets = {LEVEL_WITH_MUTEX, LEVEL_WITH_PEERS("time")})
EXECUTE("execute/task-1ms", "n=60 task_ns=1000000", .summary = "Execute tasks of 1 ms",
        .targets = {LEVEL_WITH_MUTEX, LEVEL_WITH_PEERS("time")})
/* A goroutine for each task would not be held to 50 at a time. */
SCENARIO("execute/sleeping", "execute", .without = "fastexec-* go",
         .summary = "Execute tasks that sleep 1 ms, on 50 workers",
         .params = "n=1500 workers=50 producers=1 capacity=1024 task_ns=0 sleep_ns=1000000",
         .targets = {LEVEL_WITH_MUTEX, LEVEL_WITH_PEERS("time")})

SCENARIO("execute/sampling", "execute", .only = "fastexec*", .rounds = 101,
         .summary = "What timing samples cost on empty tasks",
         .params = "n=1000000 producers=1 capacity=1024 task_ns=0 sleep_ns=0",
         .targets = {{.against = "fastexec-unsampled", .ratio = BENCH_WITHIN(5)}})
SCENARIO("execute/nested", "nested", .without = "fastexec-*",
         .summary = "Empty tasks that each execute another",
         .params = "n=200000 chains=64 capacity=1024 task_ns=0", .targets = {BENCH_TWICE_PEERS})
SCENARIO("execute/backlog", "backlog", .without = "fastexec-*", .rounds = 3,
         .summary = "Queue tasks behind blocked workers, then run them",
         .params = "n=500000 cold=1", .metrics = "time task_bytes", .targets = {BENCH_TWICE_PEERS})

SCENARIO("submit/round-trip", "submit", .without = "fastexec-*", .tier = BENCH_DEMO,
         .summary = "Submit a task, then get its result",
         .params = "n=2000 window=1 capacity=1024", .targets = {TIMES_MUTEX(10), BENCH_TWICE_PEERS})
SCENARIO("submit/many", "submit", .without = "fastexec-*",
         .summary = "Submit 256 tasks, then get their results",
         .params = "n=50000 window=256 capacity=1024", .targets = {BENCH_TWICE_PEERS})

PACED("latency/load-10", "n=1000 task_ns=50000 load=10", LATENCY,
      .summary = "Delay before a 50 us task starts, at 10% load")
PACED("latency/load-50", "n=2000 task_ns=50000 load=50", LATENCY,
      .summary = "Delay before a 50 us task starts, at 50% load")
PACED("latency/load-90", "n=1000 task_ns=250000 load=90", LATENCY,
      .summary = "Delay before a 250 us task starts, at 90% load")
PACED("latency/mixed", "n=3000 task_ns=10000 load=50 long_every=100 long_ns=1000000", LATENCY,
      .summary = "Delay with 99% tasks of 10 us and 1% of 1 ms, at 50% load")
PACED("latency/bursts", "n=1280 task_ns=1000 burst=64 gap_ns=5000000", LATENCY,
      .summary = "Delay in bursts of 64 tasks of 1 us, after 5 ms of idleness")

PACED("pool/trickle", "n=100 task_ns=0 gap_ns=1000000", .metrics = "cpu",
      .summary = "CPU time for one empty task a millisecond",
      .targets = {{.against = "mutex", .ratio = BENCH_WITHIN(25)}, LEVEL_WITH_PEERS("cpu")})
SCENARIO("pool/idle", "idle", .without = "fastexec-*", .rounds = 1,
         .summary = "Wake-ups of an idle pool in 250 ms", .metrics = "wakeup_count",
         .params = "n=10000 capacity=1024 settle_ns=50000000 idle_ns=250000000",
         .targets = {{.absolute = true, .limit = 0}})
SCENARIO("pool/lifecycle", "lifecycle", .without = "fastexec-*",
         .summary = "Create a pool, run a task for each worker, destroy it",
         .params = "n=100 capacity=4096", .targets = {LEVEL_WITH_PEERS("time")})
/* clang-format on */
