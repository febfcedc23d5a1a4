/* The C++ header, beside the C calls that it wraps and beside other libraries' lambdas. */
#include "bench/scenario.h"

/* clang-format off */
#define AS_C {.against = "fastexec-c", .ratio = BENCH_WITHIN(10)}
#define TWICE_C {.against = "fastexec-c", .ratio = BENCH_WITHIN(100)}

#define BOTH_SIZES(scenario, job, own_params, described) \
    BENCH_SCENARIO(.name = "lambda/" scenario, .workload = "lambda/" job, \
                   .params = own_params " large=0", .targets = {AS_C, BENCH_TWICE_PEERS}, \
                   .summary = described ", with one word of captures") \
    BENCH_SCENARIO(.name = "lambda/" scenario "-large", .workload = "lambda/" job, \
                   .params = own_params " large=1", .targets = {TWICE_C, BENCH_TWICE_PEERS}, \
                   .summary = described ", with six words of captures")

BOTH_SIZES("execute", "execute", "n=300000 producers=1 capacity=1024 task_ns=0 sleep_ns=0",
           "Execute empty lambdas from one thread")
BOTH_SIZES("nested", "nested", "n=500000 chains=64 fanout=1 capacity=1024 task_ns=0",
           "Lambdas that execute others")
BOTH_SIZES("submit", "submit", "n=50000 window=256 capacity=1024",
           "Submit 256 lambdas, then get their results")
BOTH_SIZES("group", "group", "depth=9", "A tree of groups of four lambdas")

BENCH_SCENARIO(.name = "lambda/invoke", .workload = "lambda/invoke", .params = "depth=28",
               .summary = "Fibonacci by a two-way invoke", .targets = {AS_C, BENCH_TWICE_PEERS})
BENCH_SCENARIO(.name = "lambda/loop", .workload = "lambda/loop", .params = "n=5000 length=1000",
               .summary = "A loop that adds 1 to 1,000 numbers",
               .targets = {AS_C, BENCH_TWICE_PEERS})
BENCH_SCENARIO(.name = "lambda/throw", .workload = "lambda/throw", .params = "n=5000",
               .summary = "Submit a lambda that throws, and catch that from the get")
/* clang-format on */
