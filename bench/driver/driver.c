#include "bench/driver/driver.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_CONTENDERS = 512
};

static struct {
    const char *workload;
    const char *name;
    void (*function)(void);
} contenders[MAX_CONTENDERS];
static size_t contender_count;

static const char *current_workload;
static char *const *parameters;

static struct {
    bool open;
    int64_t started;
    int64_t elapsed;
    long operations;
} trial;

void bench_add_contender(const char *workload, const char *name, void (*function)(void)) {
    BENCH_REQUIRE(contender_count < MAX_CONTENDERS);
    contenders[contender_count].workload = workload;
    contenders[contender_count].name = name;
    contenders[contender_count++].function = function;
}

void bench_use_params(char *const *params) {
    parameters = params;
}

const char *bench_text_param(const char *key) {
    size_t length = strlen(key);
    for (char *const *param = parameters; *param; param++)
        if (strncmp(*param, key, length) == 0 && (*param)[length] == '=')
            return *param + length + 1;
    bench_fail("the scenario has no parameter '%s'", key);
}

long bench_param(const char *key) {
    const char *text = bench_text_param(key);
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end)
        bench_fail("%s must be a whole number, not '%s'", key, text);
    return value;
}

const char *bench_workload(void) {
    return current_workload;
}

void bench_skip(void) {
    puts("skip");
    _Exit(fflush(stdout) != 0);
}

bool bench_next(void) {
    if (trial.open) {
        printf("ns=%" PRId64 " ops=%ld\n", trial.elapsed, trial.operations);
        BENCH_REQUIRE(fflush(stdout) == 0);
    }
    char request[16];
    trial.open = fgets(request, sizeof request, stdin) != NULL;
    trial.elapsed = 0;
    trial.operations = 0;
    return trial.open;
}

void bench_start(void) {
    trial.started = bench_now();
}

void bench_stop(long operations) {
    trial.elapsed += bench_now() - trial.started;
    trial.operations += operations;
}

void bench_result(uint64_t check) {
    printf("check=%" PRIu64 " ", check);
}

void bench_report(const char *metric, double value) {
    printf("%s=%.17g ", metric, value);
}

static int compare_times(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

void bench_report_percentiles(int64_t *times, size_t count) {
    qsort(times, count, sizeof *times, compare_times);
    int64_t median = times[count / 2];
    int64_t tail = times[count * 99 / 100];
    int64_t far_tail = times[count * 999 / 1000];
    bench_report("p50", (double)median);
    bench_report("p99", (double)tail);
    bench_report("p99.9", (double)far_tail);
}

int bench_serve(char *const *arguments) {
    if (arguments[0] && strcmp(arguments[0], "--list") == 0) {
        for (size_t i = 0; i < contender_count; i++)
            printf("%s %s\n", contenders[i].workload, contenders[i].name);
        return 0;
    }
    if (!arguments[0] || !arguments[1])
        bench_fail("a driver takes --list, or WORKLOAD CONTENDER key=value...");
    current_workload = arguments[0];
    bench_use_params(arguments + 2);
    for (size_t i = 0; i < contender_count; i++) {
        if (strcmp(contenders[i].workload, arguments[0]) == 0 &&
            strcmp(contenders[i].name, arguments[1]) == 0) {
            contenders[i].function();
            return 0;
        }
    }
    bench_fail("no contender '%s' for the workload '%s'", arguments[1], arguments[0]);
}
