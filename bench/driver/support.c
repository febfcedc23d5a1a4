/* Time, memory, /proc and failure, for contenders and the harness alike. */
#include "bench/driver/driver.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    SECOND = 1000000000,
    CACHE_LINE = 64
};

int64_t bench_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * SECOND + now.tv_nsec;
}

void bench_spin(int64_t duration) {
    int64_t deadline = bench_now() + duration;
    while (bench_now() < deadline) {
    }
}

void bench_sleep_until(int64_t deadline) {
    struct timespec until = {.tv_sec = deadline / SECOND, .tv_nsec = deadline % SECOND};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) {
    }
}

void bench_compute(long steps) {
    uint64_t state = (uint64_t)steps;
    for (long i = 0; i < steps; i++)
        state = (state ^ state >> 29) * 0x2545F4914F6CDD1D;
    __asm__ volatile("" : : "r"(state));
}

void *bench_alloc(size_t count, size_t size) {
    size_t bytes;
    void *memory;
    if (__builtin_mul_overflow(count, size, &bytes) || posix_memalign(&memory, CACHE_LINE, bytes))
        bench_fail("no memory for %zu items of %zu bytes", count, size);
    return memset(memory, 0, bytes);
}

const char *bench_proc_field(const char *path, const char *key) {
    static char line[256];
    FILE *file = fopen(path, "re");
    if (!file)
        return "";
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, key, strlen(key)) == 0;
    fclose(file);
    if (!found)
        return "";
    line[strcspn(line, "\n")] = '\0';
    const char *value = line + strlen(key);
    return value + strspn(value, " \t:");
}

double bench_status_bytes(int pid, const char *key) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    return strtod(bench_proc_field(path, key), NULL) * 1024;
}

void bench_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _Exit(1);
}
