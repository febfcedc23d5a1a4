/* Turns each row into a scenario and its contenders, and holds what the rows share. */
#include "bench/scenarios/calls/call.h"

#include "bench/scenario.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_ROWS = 128,
    LEAST_CAPACITY = 4096
};

fx_executor *call_pool;
fx_future **call_futures;
fx_promise **call_promises;

static const call_row *all_rows[MAX_ROWS];
static size_t row_count;

/* ---- Contenders */

static const call_row *current_row(void) {
    size_t i = 0;
    while (strcmp(all_rows[i]->name, bench_workload()) != 0)
        i++;
    return all_rows[i];
}

/* Baselines get the pool too: glibc's locks are cheaper in a process that has only one thread. */
static void set_up(long room) {
    call_pool = bench_fixed_executor(MAX(room, LEAST_CAPACITY));
    BENCH_REQUIRE(fx_executor_prestart_all(call_pool) > 0);
    call_futures = bench_alloc((size_t)room, sizeof *call_futures);
    call_promises = bench_alloc((size_t)room, sizeof *call_promises);
}

static void run_trials(call_fn run, const char *size_param) {
    bool is_sized = current_row()->size != 0;
    long total = bench_param("n");
    long size = is_sized ? bench_param(size_param) : total;
    if (size < 1)
        bench_fail("%s must be at least 1", size_param);
    set_up(is_sized ? size : 1);
    while (bench_next()) {
        long right = 0;
        bench_start();
        for (long left = total; left > 0; left -= size)
            right += run(MIN(left, size));
        bench_stop(total);
        bench_result((uint64_t)right);
    }
}

static void run_usual(void) {
    run_trials(current_row()->run, "size");
}

static void run_small(void) {
    run_trials(current_row()->run, "small");
}

static void run_baseline(void) {
    run_trials(current_row()->run_baseline, "size");
}

/* ---- Scenarios */

static uint64_t all_are_right(void) {
    return (uint64_t)bench_param("n");
}

static void add_row(const call_row *row) {
    /* A large batch leaves the caches, so it may cost a few times more. Quadratic costs far more.
     */
    bench_add_scenario(&(bench_scenario){
        .name = row->name,
        .summary = row->summary,
        .workload = row->name,
        .params = row->size ? BENCH_TEXT("n=%ld size=%ld small=%ld", row->n, row->size, row->small)
                            : BENCH_TEXT("n=%ld", row->n),
        .expect = all_are_right,
        .targets = {{.against = row->baseline, .ratio = BENCH_WITHIN(5)}}});
    bench_add_contender(row->name, "fastexec", run_usual);
    if (row->size)
        bench_add_contender(row->name, "fastexec-small", run_small);
    if (row->baseline)
        bench_add_contender(row->name, row->baseline, run_baseline);
}

void call_add_rows(const call_row *rows, size_t count) {
    BENCH_REQUIRE(row_count + count <= MAX_ROWS);
    for (const call_row *row = rows; row < rows + count; row++) {
        all_rows[row_count++] = row;
        add_row(row);
    }
}

/* ---- Helpers */

void call_make_promises(long count) {
    for (long i = 0; i < count; i++)
        BENCH_OK(fx_promise_create(&call_promises[i], &call_futures[i]));
}

void call_fulfil(fx_promise *promise, void *result) {
    BENCH_REQUIRE(fx_promise_complete(promise, result));
    fx_promise_release(promise);
}

void call_fulfil_all(long count) {
    for (long i = 0; i < count; i++)
        call_fulfil(call_promises[i], CALL_ONE);
}

long call_collect_all(long count) {
    long sum = 0;
    for (long i = 0; i < count; i++)
        sum += bench_collect(call_futures[i]);
    return sum;
}

bool call_cancel(fx_future *future) {
    bool was_pending = fx_future_cancel(future, false);
    fx_future_release(future);
    return was_pending;
}

static int stall(void *started) {
    fx_latch_count_down(started);
    return fx_sleep(FX_FOREVER) != -EINTR;
}

fx_executor *call_new_stalled_pool(long queue_capacity) {
    fx_executor *pool = bench_executor(fx_preset_single(queue_capacity));
    fx_latch *started;
    BENCH_OK(fx_latch_create(&started, 1));
    BENCH_OK(fx_executor_execute(pool, stall, started));
    BENCH_OK(fx_latch_wait(started, FX_FOREVER));
    fx_latch_destroy(started);
    return pool;
}

fx_executor *call_stalled_pool(long queue_capacity) {
    static fx_executor *pool;
    if (!pool)
        pool = call_new_stalled_pool(queue_capacity);
    return pool;
}

int call_nothing(void *unused) {
    (void)unused;
    return 0;
}

int call_increment(void *counter) {
    ++*(long *)counter;
    return 0;
}

void call_count_cleanup(void *counter) {
    call_increment(counter);
}

static void *return_at_once(void *arg) {
    return arg;
}

long call_start_threads(long count) {
    pthread_t *threads = bench_alloc((size_t)count, sizeof *threads);
    for (long i = 0; i < count; i++)
        BENCH_OK(pthread_create(&threads[i], NULL, return_at_once, NULL));
    long joined = 0;
    for (long i = 0; i < count; i++)
        joined += pthread_join(threads[i], NULL) == 0;
    free(threads);
    return joined;
}
