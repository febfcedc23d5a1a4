/* The C library and the kernel, as the code under test sees them. The build renames its calls of
 * each NAME to model_NAME. */
#include "tests/model/engine/engine.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#define CALLER __builtin_return_address(0)

enum {
    SECOND = 1000000000,
    LONGEST_TICK = 2000, /* nanoseconds between two readings of the clock */
    SPURIOUS_WAKE_ODDS = 16,
    NO_MEMBARRIER_ODDS = 4,
    REFUSAL_ODDS = 4, /* of each later call, as under a sandbox that starts late */
};

/* ---- Memory */

/* Among the variables that each run starts afresh. */
__attribute__((section("model_data"))) static bool failing_maps;

void model_fail_some_maps(void) {
    failing_maps = true;
}

void *model_malloc(size_t size) {
    return heap_allocate(size, CALLER);
}

void *model_calloc(size_t count, size_t size) {
    return heap_allocate(count * size, CALLER);
}

void *model_aligned_alloc(size_t alignment, size_t size) {
    return heap_allocate(size, CALLER);
}

char *model_strdup(const char *text) {
    size_t size = strlen(text) + 1;
    return memcpy(heap_allocate(size, CALLER), text, size);
}

void model_free(void *block) {
    if (block)
        heap_free(block, CALLER);
}

void *model_mmap(void *hint, size_t size, int protection, int flags, int fd, long offset) {
    bool fails = failing_maps && model_choose(2);
    return fails ? MAP_FAILED : heap_allocate(size, CALLER);
}

int model_munmap(void *pages, size_t size) {
    heap_free(pages, CALLER);
    return 0;
}

/* The library copes without any of its advice. */
int model_madvise(void *pages, size_t size, int advice) {
    return -1;
}

/* Only ever the guard of a fiber's stack. */
int model_mprotect(void *pages, size_t size, int protection) {
    heap_note_stack(pages);
    return 0;
}

void *model_memset(void *to, int byte, size_t size) {
    memory_access_range(to, size, true, CALLER);
    return memset(to, byte, size);
}

void *model_memmove(void *to, const void *from, size_t size) {
    memory_access_range(from, size, false, CALLER);
    memory_access_range(to, size, true, CALLER);
    return memmove(to, from, size);
}

void *model_memcpy(void *to, const void *from, size_t size) __attribute__((alias("model_memmove")));

/* ---- Time */

static int64_t read_clock(void) {
    return schedule_now += 1 + model_choose(LONGEST_TICK);
}

int model_clock_gettime(clockid_t clock, struct timespec *time) {
    int64_t now = read_clock();
    *time = (struct timespec){now / SECOND, now % SECOND};
    return 0;
}

uint64_t model_ticks(void) {
    return (uint64_t)read_clock() * 3;
}

int model_sched_yield(void) {
    model_yield();
    return 0;
}

/* ---- System calls. A futex orders no memory here, though the real one does. */

static void futex_wait(const uint32_t *word, uint32_t expected, const struct timespec *until) {
    memory_access(word, sizeof *word, false, CALLER);
    if (*word == expected && model_choose(SPURIOUS_WAKE_ODDS) != 0)
        schedule_block(word, until ? until->tv_sec * SECOND + until->tv_nsec : MODEL_NO_DEADLINE);
}

static long futex(va_list *args) {
    const uint32_t *word = va_arg(*args, const uint32_t *);
    int operation = va_arg(*args, int);
    uint32_t value = va_arg(*args, uint32_t);
    if (operation == FUTEX_WAIT_BITSET_PRIVATE)
        futex_wait(word, value, va_arg(*args, const struct timespec *));
    else if (operation == FUTEX_WAKE_PRIVATE)
        schedule_wake(word, (int)value);
    else
        model_fail(MODEL_CRASHED, "futex operation %d is not modelled", operation);
    return 0;
}

__attribute__((section("model_data"))) static bool keeps_membarrier;

void model_keep_membarrier(void) {
    keeps_membarrier = true;
}

static long membarrier(int command) {
    if (command == MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)
        return model_choose(NO_MEMBARRIER_ODDS) == 0 ? -1 : 0;
    if (!keeps_membarrier && model_choose(REFUSAL_ODDS) == 0)
        return -1;
    relacy_membarrier();
    return 0;
}

long model_syscall(long number, ...) {
    static const model_site sites[] = {
        {.file = "kernel", .function = "futex", .object = "", .line = 1},
        {.file = "kernel", .function = "membarrier", .object = "", .line = 2},
    };
    if (number != SYS_futex && number != SYS_membarrier)
        model_fail(MODEL_CRASHED, "system call %ld is not modelled", number);
    if (!schedule_now)
        return 0; /* a constructor, before any run */
    const model_site *site = &sites[number == SYS_membarrier];
    schedule_step(site);
    report_step(site, NULL, 0, false);
    va_list args;
    va_start(args, number);
    long result = number == SYS_futex ? futex(&args) : membarrier(va_arg(args, int));
    va_end(args);
    return result;
}
