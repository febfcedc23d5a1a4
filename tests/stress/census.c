/* With a CPU for each thread, the writes that move a cache line would number between the handovers,
 * which long time slices make rare, and the shared writes, which count a line as shared for good.
 */
#include "tests/stress/census.h"

#include "core/sched/sched.h"
#include "tests/stress/steps.h"
#include "tests/support/check.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    CPUS = 128,
    LINE_BYTES = 64,
    LINES = 1 << 18
};

void pretend_machine(void) {
    setenv("HWLOC_SYNTHETIC", "pack:2 group:2 [numa] l3:4 core:4 pu:2", 1);
}

int __wrap_sched_getaffinity(pid_t thread, size_t size, cpu_set_t *set) {
    CPU_ZERO_S(size, set);
    for (size_t cpu = 0; cpu < CPUS; cpu++)
        CPU_SET_S(cpu, size, set);
    return 0;
}

int __wrap_pthread_attr_setaffinity_np(pthread_attr_t *attr, size_t size, const cpu_set_t *set) {
    return 0;
}

typedef struct {
    atomic_uintptr_t number;
    _Atomic(pthread_t) last_writer;
    atomic_long writes, own_writes, handovers;
} line;

static line lines[LINES];
static atomic_long by_kind[STEP_MEMBARRIER + 1];

static line *line_of(const volatile void *address) {
    uintptr_t number = (uintptr_t)address / LINE_BYTES;
    uint64_t start = number * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    for (uint64_t probe = 0;; probe++) {
        CHECK(probe < LINES);
        line *l = &lines[(start + probe) % LINES];
        uintptr_t found = l->number;
        if (found == 0 && atomic_compare_exchange_strong(&l->number, &found, number))
            return l;
        if (found == number)
            return l;
    }
}

/* One steal makes a deque's line shared, but it stays with its owner between steals. */
static bool is_own_worker(const volatile void *address) {
    fx_worker *worker = fx__current ? fx__current->worker : NULL;
    return worker && (uintptr_t)address - (uintptr_t)worker < sizeof *worker;
}

static void watch(const step *s) {
    by_kind[s->kind]++;
    /* A ring is wiped to leave a producer behind, which a CPU for each thread would make rare. */
    if (s->kind != STEP_WRITE || strcmp(s->function, "wipe") == 0)
        return;
    line *l = line_of(s->address);
    pthread_t last = atomic_exchange(&l->last_writer, pthread_self());
    l->handovers += last && !pthread_equal(last, pthread_self());
    l->writes++;
    l->own_writes += is_own_worker(s->address);
}

void census_begin(void) {
    for (line *l = lines; l < lines + LINES; l++)
        if (l->number)
            *l = (line){0};
    for (int kind = 0; kind <= STEP_MEMBARRIER; kind++)
        by_kind[kind] = 0;
    steps_watch(watch);
}

census census_end(void) {
    steps_watch(NULL);
    census result = {by_kind[STEP_WAKE], by_kind[STEP_MEMBARRIER], 0, 0, by_kind[STEP_READ], 0};
    for (line *l = lines; l < lines + LINES; l++) {
        result.shared_writes += l->handovers ? l->writes : 0;
        result.hottest = MAX(result.hottest, l->handovers ? l->writes - l->own_writes : 0);
        result.handovers += l->handovers;
    }
    return result;
}
