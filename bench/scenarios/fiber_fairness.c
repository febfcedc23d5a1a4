/* How late a fiber's sleeps end, beside neighbours that never have to wait. */
#include "bench/scenario.h"
#include "bench/scenarios/setup.h"
#include "bench/workloads/echo.h"

#include <fastexec/fastexec.h>

#include <stdatomic.h>
#include <sys/socket.h>

enum {
    CHUNK = 16 << 10 /* fits in a socket's buffer */
};

static echo_connection *connections; /* one for each carrier */
static atomic_bool *is_streaming;
static fx_latch *all_streaming;
static atomic_bool ticking;
static uint64_t ticked; /* sleeps that did not end early */

/* It feeds its own socket, which is therefore always ready. */
static int stream(void *unused) {
    (void)unused;
    int carrier = fx_worker_index();
    if (atomic_exchange(&is_streaming[carrier], true))
        return 0;
    fx_latch_count_down(all_streaming);
    echo_connection ends = connections[carrier];
    for (char chunk[CHUNK] = {0}; atomic_load(&ticking);) {
        BENCH_REQUIRE(fx_write(ends.client, chunk, CHUNK, FX_FOREVER) == CHUNK);
        BENCH_REQUIRE(fx_receive(ends.server, chunk, CHUNK, MSG_WAITALL, FX_FOREVER) == CHUNK);
    }
    atomic_store(&is_streaming[carrier], false);
    return 0;
}

static int tick(void *arg) {
    int64_t *delays = arg;
    int64_t period = bench_param("period_ns");
    for (long i = 0, ticks = bench_param("ticks"); i < ticks; i++) {
        int64_t due = bench_now() + period;
        BENCH_OK(fx_sleep(period));
        delays[i] = bench_now() - due;
        ticked += delays[i] >= 0;
    }
    atomic_store(&ticking, false);
    return 0;
}

static void stream_on_every_carrier(fx_executor *fibers, long carriers) {
    BENCH_OK(fx_latch_create(&all_streaming, carriers));
    do
        BENCH_OK(fx_executor_execute(fibers, stream, NULL));
    while (fx_latch_wait(all_streaming, FX_MS(1)) != 0);
}

static void tick_beside_streams(void) {
    long carriers = bench_param("workers"), ticks = bench_param("ticks");
    fx_fiber_config config = FX_FIBER_CONFIG_INIT;
    config.carriers = (int)carriers;
    fx_executor *fibers = bench_fibers(config);
    int64_t *delays = bench_alloc((size_t)ticks, sizeof *delays);
    is_streaming = bench_alloc((size_t)carriers, sizeof *is_streaming);
    connections = echo_connect(carriers);
    while (bench_next()) {
        ticked = 0;
        atomic_store(&ticking, true);
        stream_on_every_carrier(fibers, carriers);
        bench_start();
        BENCH_OK(fx_executor_execute(fibers, tick, delays));
        BENCH_OK(fx_executor_await_idle(fibers, FX_FOREVER));
        bench_stop(ticks);
        bench_result(ticked);
        bench_report_percentiles(delays, (size_t)ticks);
        fx_latch_destroy(all_streaming);
    }
}
BENCH_CONTENDER("fiber-ticker", "fastexec", tick_beside_streams)

static uint64_t every_tick(void) {
    return (uint64_t)bench_param("ticks");
}

BENCH_SCENARIO(.name = "fiber/ticker", .expect = every_tick, .workload = "fiber-ticker",
               .summary = "How late a 1 ms ticker is, beside a fiber that streams a socket",
               .params = "ticks=200 period_ns=1000000", .metrics = "p50 p99", .rounds = 5,
               .targets = {{.metric = "p99", .absolute = true, .limit = 3e6}})
