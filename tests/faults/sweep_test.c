/* Runs each scenario with its Nth request refused, for every N, and under real limits. Each trial
 * has a process of its own, so that what the library does only once is also made to fail. */
#include "core/task/cache.h"
#include "tests/faults/inject.h"
#include "tests/faults/scenarios.h"
#include "tests/support/executor_kit.h"
#include "topology/machine.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct trial {
    const scenario *scenario;
    void (*begin_shortage)(const struct trial *); /* NULL for none */
    resource kind;
    persistence how;
    long n;
} trial;

/* What a trial's process tells us. */
typedef struct {
    long faults, errors;
    long held[RESOURCES];
} outcome;

static outcome *told;

/* ThreadSanitizer would sleep for a second in each trial that ends with the shared pool alive. */
const char *__tsan_default_options(void) {
    return "atexit_sleep_ms=0";
}

/* ---- Shortages */

static int capped = -1;
static struct rlimit uncapped;

static void refuse_nth(const trial *t) {
    inject_fault(t->kind, t->n, t->how);
}

static void cap(int limit, rlim_t value) {
    CHECK(getrlimit(limit, &uncapped) == 0);
    CHECK(setrlimit(limit, &(struct rlimit){value, uncapped.rlim_max}) == 0);
    capped = limit;
}

static void leave_n_bytes(const trial *t) {
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%ld", &pages) == 1 && fclose(file) == 0);
    cap(RLIMIT_AS, (rlim_t)(pages * getpagesize() + t->n));
}

static void leave_n_descriptors(const trial *t) {
    int first_free = dup(STDERR_FILENO);
    CHECK(first_free >= 0 && close(first_free) == 0);
    cap(RLIMIT_NOFILE, (rlim_t)(first_free + t->n));
}

static void end_shortage(void) {
    inject_nothing();
    CHECK(capped < 0 || setrlimit(capped, &uncapped) == 0);
}

void recover_from(int error) {
    CHECK(error == -ENOMEM || error == -EAGAIN || error == -EMFILE);
    CHECK(faults_injected() > 0 || capped >= 0);
    told->errors++;
    end_shortage();
}

/* ---- Trials */

/* The second run shows that the library still works, and makes what it keeps for good. */
static void run_here(const trial *t) {
    signal(SIGSEGV, SIG_DFL); /* cmocka would carry on with the next test */
    alarm(100);
    if (t->begin_shortage)
        t->begin_shortage(t);
    t->scenario->run();
    end_shortage();
    told->faults = faults_injected();
    t->scenario->run();
    fx__future_cache_trim();
    for (resource kind = 0; kind < RESOURCES; kind++)
        told->held[kind] = amount_held(kind);
}

static void fail_trial(const trial *t, const char *what) {
    fail_msg("%s: %s, with N = %ld%s", t->scenario->name, what, t->n,
             t->how == FROM_THEN_ON ? " and all after it" : "");
}

static outcome run_apart(const trial *t) {
    *told = (outcome){0};
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        run_here(t);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (status != 0)
        fail_trial(t, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "failed");
    return *told;
}

static outcome run_without_leaks(const trial *t) {
    static const char *const leaks[] = {"leaks memory", "leaks a mapping", "leaks a thread",
                                        "leaks a descriptor"};
    static const scenario *measured;
    static outcome usual;
    if (measured != t->scenario)
        usual = run_apart(&(trial){.scenario = measured = t->scenario});
    outcome result = run_apart(t);
    for (resource kind = 0; kind < RESOURCES; kind++)
        if (result.held[kind] > usual.held[kind])
            fail_trial(t, leaks[kind]);
    return result;
}

static const scenario *next_after(const scenario *previous) {
    static const scenario *const lists[] = {pool_scenarios, service_scenarios, forkjoin_scenarios,
                                            queue_scenarios, dump_scenarios};
    bool found = !previous;
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        for (const scenario *s = lists[i]; s->name; found |= s++ == previous)
            if (found)
                return s;
    return NULL;
}

/* Slow builds fail only a sample of the requests. */
static void refuse_each(resource kind) {
    long stride = kit_rounds(100) == 100 ? 1 : kind == HEAP ? 8 : 2;
    long refused = 0;
    for (const scenario *s = next_after(NULL); s; s = next_after(s))
        for (persistence how = ONCE; how <= FROM_THEN_ON; how++)
            for (trial t = {s, refuse_nth, kind, how, 1 + random() % stride};
                 run_without_leaks(&t).faults; t.n += stride)
                refused++;
    print_message("%ld trials\n", refused);
    assert_true(refused > 0);
}

TEST(any_allocation_may_fail) {
    refuse_each(HEAP);
}

TEST(any_mapping_may_fail) {
    refuse_each(MAPPING);
}

TEST(any_thread_creation_may_fail) {
    refuse_each(THREAD);
}

TEST(any_descriptor_creation_may_fail) {
    refuse_each(DESCRIPTOR);
}

/* Sanitizers and emulators need address space and descriptors of their own. */
static void skip_unless_native(void) {
    if (kit_rounds(100) != 100)
        skip();
}

TEST(address_space_may_run_out) {
    skip_unless_native();
    /* Beforehand, because hwloc does not check all of its allocations. */
    const fx_machine *machine;
    assert_int_equal(fx__machine_shared(&machine), 0);
    long errors = 0;
    for (const scenario *s = next_after(NULL); s; s = next_after(s))
        for (trial t = {.scenario = s, leave_n_bytes}; t.n < 64 << 20; t.n += t.n + (32 << 10))
            errors += run_without_leaks(&t).errors;
    assert_true(errors > 0);
}

TEST(descriptors_may_run_out) {
    skip_unless_native();
    for (const scenario *s = next_after(NULL); s; s = next_after(s))
        for (trial t = {.scenario = s, leave_n_descriptors}; t.n < 8; t.n++)
            run_without_leaks(&t);
}

int main(void) {
    told = mmap(NULL, sizeof *told, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(told != MAP_FAILED);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(any_mapping_may_fail),
        cmocka_unit_test(any_thread_creation_may_fail),
        cmocka_unit_test(any_descriptor_creation_may_fail),
        cmocka_unit_test(descriptors_may_run_out),
        cmocka_unit_test(address_space_may_run_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
