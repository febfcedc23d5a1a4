/* Controlling the shared fork-join pool. Each case needs a process that has not used it yet. */
#include "forkjoin/pool.h"
#include "forkjoin/worker.h"
#include "tests/host/kit.h"
#include "tests/support/forkjoin_kit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define MEBIBYTE ((size_t)1 << 20)

/* ThreadSanitizer would sleep for a second at the end of each process. */
const char *__tsan_default_options(void) { /* NOLINT(bugprone-reserved-identifier,cert-*) */
    return "atexit_sleep_ms=0";
}

/* What a process found out about its shared pool and one of the workers. */
typedef struct {
    meeting place;
    int threads, cpus;
    size_t stack;
    char complaints[1024];
} findings;

static void inspect_worker(size_t begin, size_t end, void *arg) {
    findings *found = arg;
    meet(&found->place);
    if (fx_forkjoin_index() != 1)
        return;
    pthread_attr_t attributes;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    CHECK(pthread_attr_getstacksize(&attributes, &found->stack) == 0);
    pthread_attr_destroy(&attributes);
    cpu_set_t cpus = own_cpus();
    found->cpus = CPU_COUNT(&cpus);
}

static findings *found;
static char *const *assignments;
static void (*preparation)(void);

static void inspect(void) {
    found->threads = found->place.expected = fx_forkjoin_parallelism(NULL);
    CHECK(fx_parallel_for(NULL, 0, (size_t)found->threads, 1, inspect_worker, found) == 0);
}

static void prepare_and_inspect(void) {
    int own_stderr = dup(STDERR_FILENO), log = memfd_create("stderr", 0);
    CHECK(clearenv() == 0 && dup2(log, STDERR_FILENO) >= 0);
    for (char *const *next = assignments; *next; next++)
        CHECK(putenv(*next) == 0);
    if (preparation)
        preparation();
    else
        inspect();
    CHECK(dup2(own_stderr, STDERR_FILENO) >= 0);
    CHECK(pread(log, found->complaints, sizeof found->complaints - 1, 0) >= 0);
}

/* Runs `first`, or else inspect(), in a new process whose environment is the other arguments. */
#define RUN_WITH(first, ...) run_with(first, (char *[]){__VA_ARGS__, NULL})
static findings run_with(void (*first)(void), char *const *environment) {
    found = mmap(NULL, sizeof *found, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(found != MAP_FAILED);
    assignments = environment;
    preparation = first;
    in_own_process(prepare_and_inspect);
    findings copy = *found;
    munmap(found, sizeof *found);
    return copy;
}

#define EXPECT_THREADS(count, ...) expect_threads(count, RUN_WITH(NULL, __VA_ARGS__))
static void expect_threads(int count, findings result) {
    assert_string_equal(result.complaints, "");
    assert_int_equal(result.threads, count);
}

TEST(the_environment_sets_the_threads) {
    EXPECT_THREADS(5, "FX_NUM_THREADS=5");
    EXPECT_THREADS(1, "FX_NUM_THREADS= 1\r\n");
    EXPECT_THREADS(3, "OMP_NUM_THREADS=3");
    EXPECT_THREADS(3, "OMP_NUM_THREADS= 3 , 2");
    EXPECT_THREADS(5, "FX_NUM_THREADS=5", "OMP_NUM_THREADS=many");
    EXPECT_THREADS(3, "FX_NUM_THREADS= ", "OMP_NUM_THREADS=3");
    EXPECT_THREADS(fx_cpu_count(), "FX_NUM_THREADS=Auto", "OMP_NUM_THREADS=7");
}

TEST(the_environment_sets_the_stack) {
    char *const sizes[] = {"FX_STACK_SIZE=24M", "FX_STACK_SIZE= 24 mib ", "FX_STACK_SIZE=24576kB",
                           "FX_STACK_SIZE=25165824", "FX_STACK_SIZE=0.0234375G"};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        findings result = RUN_WITH(NULL, "FX_NUM_THREADS=2", sizes[i]);
        assert_string_equal(result.complaints, "");
        assert_in_range(result.stack, 24 * MEBIBYTE, 28 * MEBIBYTE);
    }
}

TEST(the_environment_sets_the_pinning) {
    cpu_set_t cpus = own_cpus();
    assert_int_equal(RUN_WITH(NULL, "FX_NUM_THREADS=2", "FX_PINNING= Spread").cpus, 1);
    assert_int_equal(RUN_WITH(NULL, "FX_NUM_THREADS=2", "FX_PINNING=").cpus, CPU_COUNT(&cpus));
}

static int64_t expected_spin;

static void check_spin(void) {
    CHECK(fx__forkjoin_spin(fx__shared_pool()) == expected_spin);
}

TEST(the_environment_sets_the_spin) {
    const struct {
        char *assignment;
        int64_t spin;
    } cases[] = {
        {"FX_SPIN=0", 0},           {"FX_SPIN=350us", 350000}, {"FX_SPIN=350 \u00b5s", 350000},
        {"FX_SPIN=1.5MS", 1500000}, {"FX_SPIN=0 s", 0},        {"FX_SPIN=AUTO", FX_SERIAL_SECTION}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        expected_spin = cases[i].spin;
        assert_string_equal(RUN_WITH(check_spin, cases[i].assignment).complaints, "");
    }
}

static void expect_one_line(const char *complaints, const char *assignment) {
    char start[64];
    snprintf(start, sizeof start, "fastexec: ignoring %.*s=\"", (int)strcspn(assignment, "="),
             assignment);
    assert_memory_equal(complaints, start, strlen(start));
    assert_string_equal(strchr(complaints, '\n'), "\n");
}

TEST(a_bad_value_gets_one_line_and_leaves_the_others_in_force) {
    char *const bad[] = {"FX_NUM_THREADS=0",
                         "FX_NUM_THREADS=-2",
                         "FX_NUM_THREADS=2.5",
                         "FX_NUM_THREADS=4,2",
                         "FX_NUM_THREADS=4294967298",
                         "FX_NUM_THREADS=4\nfastexec: %s%n",
                         "FX_PINNING=tight",
                         "FX_PINNING=0",
                         "FX_PINNING=9999",
                         "FX_STACK_SIZE=65536",
                         "FX_STACK_SIZE=1k",
                         "FX_STACK_SIZE=900G",
                         "FX_STACK_SIZE=unlimited",
                         "FX_SPIN=200",
                         "FX_SPIN=-1us",
                         "FX_SPIN=1,5ms"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        findings result = RUN_WITH(NULL, bad[i], "OMP_NUM_THREADS=3");
        expect_one_line(result.complaints, bad[i]);
        assert_int_equal(result.threads, 3);
    }
    findings result = RUN_WITH(NULL, "OMP_NUM_THREADS=,2");
    expect_one_line(result.complaints, "OMP_NUM_THREADS");
    assert_int_equal(result.threads, fx_cpu_count());
}

/* Those allow neither a limit on address space nor threads in the child of a threaded process. */
static void skip_if_emulated_or_sanitized(void) {
#if defined(UNDER_QEMU) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip();
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
    skip();
#endif
#endif
}

static void inspect_with_little_memory(void) {
    rlim_t most = (rlim_t)3 << 30;
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = 2;
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){most, most}) == 0);
    CHECK(fx_forkjoin_start_shared(&config) == 0);
    inspect();
}

TEST(so_does_a_value_that_the_system_refuses) {
    skip_if_emulated_or_sanitized();
    findings result = RUN_WITH(inspect_with_little_memory, "FX_STACK_SIZE=4G");
    expect_one_line(result.complaints, "FX_STACK_SIZE");
    assert_int_equal(result.threads, 2);
}

static void start_with_three(void) {
    char name[] = "solver";
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.name = name;
    config.parallelism = 0;
    CHECK(fx_forkjoin_start_shared(&config) == -EINVAL);
    config.parallelism = 3;
    CHECK(fx_forkjoin_start_shared(&config) == 0);
    CHECK(fx_forkjoin_start_shared(NULL) == -EBUSY);
}

static void start_then_inspect(void) {
    start_with_three();
    inspect();
}

TEST(the_program_overrides_the_environment_for_what_it_sets) {
    findings result = RUN_WITH(start_then_inspect, "FX_NUM_THREADS=5", "FX_STACK_SIZE=24M");
    expect_threads(3, result);
    assert_in_range(result.stack, 24 * MEBIBYTE, 28 * MEBIBYTE);
}

static void start_too_late(void) {
    inspect();
    CHECK(fx_forkjoin_start_shared(NULL) == -EBUSY);
}

TEST(the_call_is_refused_after_first_use) {
    expect_threads(2, RUN_WITH(start_too_late, "FX_NUM_THREADS=2"));
}

static void start_then_fork(void) {
    start_with_three();
    in_own_process(inspect);
}

TEST(a_forked_child_gets_the_same_settings) {
    skip_if_emulated_or_sanitized();
    expect_threads(3, RUN_WITH(start_then_fork, "FX_NUM_THREADS=5"));
}

static void inspect_own_pool(void) {
    fx_forkjoin *pool;
    CHECK(fx_forkjoin_create(&pool, NULL) == 0);
    found->threads = fx_forkjoin_parallelism(pool);
    CHECK(fx_forkjoin_destroy(pool) == 0);
}

TEST(other_pools_ignore_the_environment) {
    expect_threads(fx_cpu_count(), RUN_WITH(inspect_own_pool, "FX_NUM_THREADS=37", "FX_SPIN=x"));
}

enum {
    RACERS = 16
};

typedef struct {
    side_thread thread;
    pthread_barrier_t *start;
    fx_executor *seen;
} racer;

static atomic_int threads_started;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-*): the linker's --wrap chooses these names. */
int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*fn)(void *),
                          void *arg) {
    threads_started++;
    return __real_pthread_create(thread, attributes, fn, arg);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-*) */

static int use_shared_pool(void *arg) {
    racer *self = arg;
    pthread_barrier_wait(self->start);
    self->seen = fx_forkjoin_executor(NULL);
    return FX_RUN(NULL, fib, 10) != plain_fib(10);
}

static void race_to_first_use(void) {
    racer racers[RACERS];
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, RACERS);
    for (int i = 0; i < RACERS; i++) {
        racers[i].start = &start;
        side_start(&racers[i].thread, use_shared_pool, &racers[i]);
    }
    for (int i = 0; i < RACERS; i++)
        CHECK(side_join(&racers[i].thread) == 0 && racers[i].seen == fx_forkjoin_executor(NULL));
    CHECK(threads_started == RACERS + fx_forkjoin_parallelism(NULL) - 1);
    inspect();
}

TEST(racing_first_callers_make_one_pool) {
    expect_threads(8, RUN_WITH(race_to_first_use, "FX_NUM_THREADS=8"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_environment_sets_the_threads),
        cmocka_unit_test(the_environment_sets_the_stack),
        cmocka_unit_test(the_environment_sets_the_pinning),
        cmocka_unit_test(the_environment_sets_the_spin),
        cmocka_unit_test(a_bad_value_gets_one_line_and_leaves_the_others_in_force),
        cmocka_unit_test(so_does_a_value_that_the_system_refuses),
        cmocka_unit_test(the_program_overrides_the_environment_for_what_it_sets),
        cmocka_unit_test(the_call_is_refused_after_first_use),
        cmocka_unit_test(a_forked_child_gets_the_same_settings),
        cmocka_unit_test(other_pools_ignore_the_environment),
        cmocka_unit_test(racing_first_callers_make_one_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
