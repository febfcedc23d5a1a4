/* Chains of inline steps on a promise. */
#include "bench/scenario.h"
#include "bench/scenarios/setup.h"

#include <fastexec/fastexec.h>

static uint64_t run_chain(long length) {
    fx_promise *promise;
    fx_future *end;
    BENCH_OK(fx_promise_create(&promise, &end));
    for (long i = 0; i < length; i++) {
        fx_future *source = end;
        BENCH_OK(fx_future_then(source, bench_add_one, NULL, &end));
        fx_future_release(source);
    }
    fx_promise_complete(promise, NULL);
    fx_promise_release(promise);
    return (uint64_t)bench_collect(end);
}

static void chains_fastexec(void) {
    long length = bench_param("length");
    long chains = (bench_param("n") + length - 1) / length;
    while (bench_next()) {
        uint64_t sum = 0;
        bench_start();
        for (long i = 0; i < chains; i++)
            sum += run_chain(length);
        bench_stop(chains * length);
        bench_result(sum);
    }
}
BENCH_CONTENDER("chain", "fastexec", chains_fastexec)

BENCH_SCENARIO(.name = "then/5", .summary = "Build and complete chains of 5 inline steps",
               .workload = "chain", .params = "length=5 n=200000")
BENCH_SCENARIO(.name = "then/100k", .summary = "Build and complete a chain of 100,000 inline steps",
               .workload = "chain", .params = "length=100000 n=200000")
