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
    SCENARIO(scenario, "paced", .rounds = 31,                                                      \
             .params = "capacity=4096 load=0 burst=1 gap_ns=0 long_every=0 long_ns=0 " own_params, \
             __VA_ARGS__)

/* clang-format off */
#define TIMES_MUTEX(factor) {.against = "mutex", .ratio = (factor)}
/* Where both sides are bound by the tasks themselves, a tie must not be a coin toss. */
#define LEVEL_WITH_MUTEX {.against = "mutex", .ratio = BENCH_WITHIN(2)}
#define LEVEL_WITH_PEERS(of) {.metric = (of), .against = BENCH_BEST_PEER, .ratio = BENCH_WITHIN(5)}
#define LATENCY .without = "fastexec-unsampled", .metrics = "p50 p99 p99.9", \
    .targets = {LEVEL_WITH_PEERS("p50"), LEVEL_WITH_PEERS("p99")}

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
        .summary = "Execute empty tasks, all threads on one CPU")
EXECUTE("execute/neighbour", "n=200000 neighbours=1",
        .summary = "Execute empty tasks beside a busy process", .targets = {BENCH_TWICE_PEERS})

EXECUTE("execute/task-250ns", "n=150000 task_ns=250", .summary = "Execute tasks of 250 ns",
        .targets = {LEVEL_WITH_PEERS("time")})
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
         .params = "n=1000000 producers=1 capacity=1024 task_ns=0 sleep_ns=0")
SCENARIO("execute/backlog", "backlog", .without = "fastexec-*", .rounds = 3,
         .summary = "Queue tasks behind blocked workers, then run them",
         .params = "n=500000 cold=1", .metrics = "time task_bytes", .targets = {BENCH_TWICE_PEERS})

/* A tree would fill the bounded queues of the peers that it leaves out. */
#define TREE .without = "fastexec-* go-channel jdk-threadpool", .params = "chains=1 fanout=2"
#define CHAINS(own_params) .without = "fastexec-*", .params = "fanout=1 capacity=1024 " own_params
#define NESTED(scenario, shape, described) \
    SCENARIO(scenario, "nested", shape " n=500000 task_ns=0", \
             .summary = "Empty tasks that execute others: " described, \
             .targets = {{.absolute = true, .limit = 7}, \
                         {.against = "jdk-forkjoin*", .ratio = 3}, BENCH_TWICE_PEERS}) \
    SCENARIO(scenario "-250ns", "nested", shape " n=150000 task_ns=250", \
             .summary = "Tasks of 250 ns that execute others: " described, \
             .targets = {LEVEL_WITH_PEERS("time")})

NESTED("nested/tree", TREE, "a binary tree")
NESTED("nested/chains-2", CHAINS("chains=2"), "2 chains")
NESTED("nested/chains-64", CHAINS("chains=64"), "64 chains")

SCENARIO("submit/round-trip", "submit", .without = "fastexec-*", .tier = BENCH_DEMO,
         .summary = "Submit a task, then get its result",
         .params = "n=2000 window=1 capacity=1024", .targets = {TIMES_MUTEX(10)})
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

PACED("pool/trickle", "n=100 task_ns=0 gap_ns=1000000", .metrics = "cpu", .without = "fastexec-*",
      .summary = "CPU time for one empty task a millisecond",
      .targets = {{.against = "mutex", .ratio = BENCH_WITHIN(25)}, LEVEL_WITH_PEERS("cpu")})
#define STEADY(scenario, described, own_params) \
    SCENARIO(scenario, "steady", .only = "fastexec mutex", .metrics = "pool_cpu", \
             .summary = "CPU time for each of " described " empty tasks a second", \
             .params = "capacity=4096 " own_params, \
             .targets = {{.against = "mutex", .ratio = BENCH_WITHIN(100)}})
STEADY("pool/rate-1k", "1,000", "rate=1000 n=50")
STEADY("pool/rate-5k", "5,000", "rate=5000 n=250")
STEADY("pool/rate-10k", "10,000", "rate=10000 n=500")
STEADY("pool/rate-50k", "50,000", "rate=50000 n=2500")
STEADY("pool/rate-200k", "200,000", "rate=200000 n=10000")
SCENARIO("pool/idle", "idle", .without = "fastexec-*", .rounds = 1,
         .summary = "Wake-ups of an idle pool in 250 ms", .metrics = "wakeup_count",
         .params = "n=10000 capacity=1024 settle_ns=50000000 idle_ns=250000000",
         .targets = {{.absolute = true, .limit = 0}})
SCENARIO("pool/lifecycle", "lifecycle", .without = "fastexec-*",
         .summary = "Create a pool, run a task for each worker, destroy it",
         .params = "n=100 capacity=4096", .targets = {LEVEL_WITH_PEERS("time")})
/* clang-format on */
