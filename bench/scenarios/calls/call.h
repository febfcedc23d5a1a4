/* The scenarios call/...: one for each public call, or few related calls, that no other times. */
#ifndef BENCH_SCENARIOS_CALLS_CALL_H
#define BENCH_SCENARIOS_CALLS_CALL_H

#include "bench/scenarios/setup.h"
#include "bench/workloads/pool.h"

#include <fastexec/fastexec.h>

/*
 * Does `count` operations, and returns how many of them had the right effect. It is timed, except
 * from a bench_stop(0) of its own until the next bench_start(). No `count` is above the first.
 */
typedef long (*call_fn)(long count);

typedef struct {
    const char *name;
    const char *summary;
    call_fn run;
    long n; /* operations in a trial */
    /* If set, `run` is given `size` operations at a time, and as fastexec-small `small`. */
    long size, small;
    const char *baseline; /* the name of the contender `run_baseline`; optional */
    call_fn run_baseline;
} call_row;

void call_add_rows(const call_row *rows, size_t count);

#define CALL_ROWS(...)                                                                             \
    BENCH_AT_START {                                                                               \
        static const call_row rows[] = {__VA_ARGS__};                                              \
        call_add_rows(rows, sizeof rows / sizeof *rows);                                           \
    }

/* The usual sizes of a call that takes a batch. */
#define CALL_BATCHES .n = 100000, .size = 100000, .small = 10

/* An hour, for timers that are not meant to fire. */
#define CALL_NEVER FX_SEC(3600)

/* As an argument of bench_echo(), it makes the sum of the results their count. */
#define CALL_ONE bench_pointer(1)

/* Set up before the first trial. The pool and the arrays have room for `size` operations. */
extern fx_executor *call_pool;
extern fx_future **call_futures;
extern fx_promise **call_promises;

/* Fills the first `count` of call_promises and call_futures. */
void call_make_promises(long count);

/* Completes a promise and releases it; or the first `count` of call_promises, with CALL_ONE. */
void call_fulfil(fx_promise *promise, void *result);
void call_fulfil_all(long count);

/* bench_collect() on the first `count` of call_futures; returns the sum. */
long call_collect_all(long count);

/* Cancels a future and releases it. Returns whether it was pending. */
bool call_cancel(fx_future *future);

/* A pool of one worker, which is in a task that lasts until fx_executor_shutdown_now(). */
fx_executor *call_new_stalled_pool(long queue_capacity);

/* One such pool, made by the first call. */
fx_executor *call_stalled_pool(long queue_capacity);

/* A task that does nothing; a task and a cleanup that add 1 to the `long` that they are given. */
int call_nothing(void *unused);
int call_increment(void *counter);
void call_count_cleanup(void *counter);

/* The baseline of starting a pool: starts `count` threads that do nothing, then joins them. */
long call_start_threads(long count);

#endif
