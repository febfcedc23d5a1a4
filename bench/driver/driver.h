/* The contender's side of fxbench's protocol, for C and C++. See docs/benchmarking.md. */
#ifndef BENCH_DRIVER_DRIVER_H
#define BENCH_DRIVER_DRIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BENCH_PASTE_(left, right) left##right
#define BENCH_PASTE(left, right) BENCH_PASTE_(left, right)

/* Opens the body of a function that runs before main. */
#define BENCH_AT_START                                                                             \
    __attribute__((constructor)) static void BENCH_PASTE(at_start_, __COUNTER__)(void)

/* Declares that function() is how the named contender does the named workload. */
#define BENCH_CONTENDER(workload, name, function)                                                  \
    BENCH_AT_START {                                                                               \
        bench_add_contender(workload, name, function);                                             \
    }

/* The same for a contender that hands its way of doing the work to a workload: run(function). */
#define BENCH_CONTENDER_VIA(workload, name, run, function)                                         \
    static void enter_##function(void) {                                                           \
        run(function);                                                                             \
    }                                                                                              \
    BENCH_CONTENDER(workload, name, enter_##function)

void bench_add_contender(const char *workload, const char *name, void (*function)(void));

/* The scenario's parameters. Asking for one that it does not have is fatal. */
long bench_param(const char *key);
const char *bench_text_param(const char *key);

const char *bench_workload(void);

/* Withdraws from a scenario whose parameters this contender cannot honour, and exits. */
__attribute__((noreturn)) void bench_skip(void);

/* Sends the last trial's report, then waits. False when no more trials are wanted. */
bool bench_next(void);

/* The timed part of a trial. Several such parts add up, and so do their operations. */
void bench_start(void);
void bench_stop(long operations);

/* What the trial computed. Every trial must give one; fxbench checks it. */
void bench_result(uint64_t check);

/* A further metric of this trial: nanoseconds, unless its name ends in _bytes or _count. */
void bench_report(const char *metric, double value);

/* Reports p50, p99 and p99.9 of these times, which it sorts. */
void bench_report_percentiles(int64_t *times, size_t count);

int64_t bench_now(void);
void bench_spin(int64_t duration);
void bench_sleep_until(int64_t deadline);

/*
 * A chain of dependent arithmetic. Unlike a spin, it makes no progress while preempted.
 * fxbench gives every contender the same measure of it, as the parameter steps_per_us.
 */
void bench_compute(long steps);

/* A number as a task's argument or result. A cast gets it back. */
static inline void *bench_pointer(long number) {
    return (void *)number; /* NOLINT(performance-no-int-to-ptr) */
}

/* Zeroed and aligned to a cache line; give it to free(). Fatal on failure. */
void *bench_alloc(size_t count, size_t size);

/* The value on the first "key: value" line of a file in /proc, or "". The next call overwrites it.
 */
const char *bench_proc_field(const char *path, const char *key);

/* A size in the process's /proc status, such as "VmRSS". */
double bench_status_bytes(int pid, const char *key);

/* Prints the message and ends the process with status 1. */
__attribute__((noreturn, format(printf, 1, 2))) void bench_fail(const char *format, ...);

/* For a function whose inner loop is timed, so that the loop lies the same way in every driver. */
#define BENCH_KERNEL __attribute__((aligned(64)))

#define BENCH_REQUIRE(condition)                                                                   \
    ((condition) ? (void)0 : bench_fail("%s:%d: not true: %s", __FILE__, __LINE__, #condition))

/* Makes bench_param() read this NULL-terminated list of key=value strings. */
void bench_use_params(char *const *params);

/* Answers "--list" or "WORKLOAD CONTENDER key=value...". The list ends with NULL. */
int bench_serve(char *const *arguments);

#ifdef __cplusplus
}
#endif

#endif
