/* Pinning on the machine that runs the test. */
#include "tests/support/check.h"
#include "topology/cpus.h"
#include "topology/machine.h"
#include "topology/placement.h"
#include "topology/quota.h"

#include <errno.h>
#include <fastexec/pinning.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static fx_cpu_mask whole;
static unsigned last_cpu;
static char why[200];

static fx_cpu_mask own_mask(void) {
    fx_cpu_mask mask = {0};
    CHECK(sched_getaffinity(0, sizeof mask, mask.bits) == 0);
    return mask;
}

static fx_cpu_mask only(unsigned cpu) {
    fx_cpu_mask mask = {0};
    fx__mask_add(&mask, cpu);
    return mask;
}

static void confine_to(fx_cpu_mask mask) {
    CHECK(sched_setaffinity(0, sizeof mask, mask.bits) == 0);
}

static bool same(fx_cpu_mask a, fx_cpu_mask b) {
    return CPU_EQUAL_S(sizeof a, a.bits, b.bits);
}

static int note_mask(void **state) {
    whole = own_mask();
    for (unsigned cpu = 0; cpu < FX_MAX_CPUS; cpu++)
        if (fx__mask_has(&whole, cpu))
            last_cpu = cpu;
    return 0;
}

static int restore_mask(void **state) {
    confine_to(whole);
    return 0;
}

static fx_placement *place(const char *pinning, unsigned workers) {
    fx_placement *placement;
    CHECK(fx__placement_create(&placement, pinning, workers, false, why, sizeof why) == 0);
    return placement;
}

/* What a worker saw. */
typedef struct {
    const fx_placement *placement;
    bool makes_a_pool;
    fx_cpu_mask mask, inner_mask;
    int cpu_count;
} worker;

static worker run_worker(const fx_placement *placement, unsigned index, bool makes_a_pool);

static void *look_around(void *arg) {
    worker *self = arg;
    fx__placement_enter(self->placement);
    self->mask = own_mask();
    self->cpu_count = fx_cpu_count();
    if (self->makes_a_pool) {
        fx_placement *inner = place(FX_PIN_NONE, 1);
        self->inner_mask = run_worker(inner, 0, false).mask;
        fx__placement_destroy(inner);
    }
    return NULL;
}

static worker run_worker(const fx_placement *placement, unsigned index, bool makes_a_pool) {
    worker self = {.placement = placement, .makes_a_pool = makes_a_pool};
    pthread_attr_t attr;
    pthread_t thread;
    pthread_attr_init(&attr);
    CHECK(fx__placement_bind(placement, index, &attr) == 0);
    CHECK(pthread_create(&thread, &attr, look_around, &self) == 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attr);
    return self;
}

static pthread_barrier_t forking;
static atomic_bool loaded;

/* The sanitizers hold locks of their own while a thread starts or ends, so no fork overlaps that.
 */
static void *load_machine(void *machine) {
    pthread_barrier_wait(&forking);
    CHECK(fx__machine_shared(machine) == 0);
    loaded = true;
    pthread_barrier_wait(&forking);
    return NULL;
}

/* This runs first, while the machine is still to be loaded. */
static void a_child_forked_while_the_machine_loads_can_pin(void **state) {
    const fx_machine *first, *second;
    pthread_t loader;
    pthread_barrier_init(&forking, NULL, 2);
    assert_int_equal(pthread_create(&loader, NULL, load_machine, &first), 0);
    pthread_barrier_wait(&forking);
    do {
        pid_t child = fork();
        if (child == 0) {
            alarm(30);
            fx__placement_destroy(place(FX_PIN_SPREAD, 3));
            _exit(0);
        }
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    } while (!loaded);
    pthread_barrier_wait(&forking);
    pthread_join(loader, NULL);
    assert_int_equal(fx__machine_shared(&second), 0);
    assert_ptr_equal(first, second);
}

static void the_cpu_count_follows_the_mask_and_the_quota(void **state) {
    unsigned cpus = fx__mask_count(&whole), quota = fx__quota();
    assert_int_equal(fx_cpu_count(), cpus < quota ? cpus : quota);
    confine_to(only(last_cpu));
    assert_int_equal(fx_cpu_count(), 1);
}

static void pinned_workers_each_get_their_own_cpu_and_the_caller_is_left_alone(void **state) {
    const char *pinnings[] = {FX_PIN_COMPACT, FX_PIN_SPREAD};
    unsigned workers = fx__mask_count(&whole);
    for (int i = 0; i < 2; i++) {
        fx_placement *placement = place(pinnings[i], workers);
        fx_cpu_mask used = {0};
        for (unsigned index = 0; index < workers; index++) {
            fx_cpu_mask mask = run_worker(placement, index, false).mask;
            assert_int_equal(fx__mask_count(&mask), 1);
            assert_true(same(mask, run_worker(placement, index + workers, false).mask));
            CPU_OR_S(sizeof used, used.bits, used.bits, mask.bits);
        }
        assert_true(same(used, whole));
        assert_true(same(own_mask(), whole));
        fx__placement_destroy(placement);
    }
}

static void a_list_pins_to_the_cpu_it_names(void **state) {
    char list[16];
    snprintf(list, sizeof list, "%u\n", last_cpu);
    fx_placement *placement = place(list, 2);
    assert_true(same(run_worker(placement, 1, false).mask, only(last_cpu)));
    assert_int_equal(fx__placement_victim(placement, 1, 0, 2), 0);
    fx__placement_destroy(placement);
}

static void under_a_mask_without_cpu_0_only_allowed_cpus_are_used(void **state) {
    if (last_cpu == 0)
        skip();
    confine_to(only(last_cpu));
    const char *pinnings[] = {FX_PIN_NONE, FX_PIN_AUTO, FX_PIN_COMPACT, FX_PIN_SPREAD};
    for (int i = 0; i < 4; i++) {
        fx_placement *placement = place(pinnings[i], 3);
        for (unsigned index = 0; index < 3; index++)
            assert_true(same(run_worker(placement, index, false).mask, only(last_cpu)));
        fx__placement_destroy(placement);
    }
    fx_placement *refused = NULL;
    assert_int_equal(fx__placement_create(&refused, "0", 1, false, why, sizeof why), -EINVAL);
    assert_non_null(strstr(why, "CPU 0 "));
    assert_null(refused);
}

static void a_worker_started_by_a_pinned_thread_has_the_pools_mask(void **state) {
    fx_placement *placement = place(NULL, 2);
    confine_to(only(last_cpu));
    assert_true(same(run_worker(placement, 1, false).mask, whole));
    fx__placement_destroy(placement);
}

static void a_pool_made_on_a_pinned_worker_gets_the_mask_it_was_pinned_from(void **state) {
    fx_placement *placement = place(FX_PIN_COMPACT, 1);
    worker pinned = run_worker(placement, 0, true);
    assert_int_equal(pinned.cpu_count, fx_cpu_count());
    assert_true(same(pinned.inner_mask, whole));
    fx__placement_destroy(placement);
}

#define TEST(name) cmocka_unit_test_teardown(name, restore_mask)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_child_forked_while_the_machine_loads_can_pin),
        TEST(the_cpu_count_follows_the_mask_and_the_quota),
        TEST(pinned_workers_each_get_their_own_cpu_and_the_caller_is_left_alone),
        TEST(a_list_pins_to_the_cpu_it_names),
        TEST(under_a_mask_without_cpu_0_only_allowed_cpus_are_used),
        TEST(a_worker_started_by_a_pinned_thread_has_the_pools_mask),
        TEST(a_pool_made_on_a_pinned_worker_gets_the_mask_it_was_pinned_from),
    };
    return cmocka_run_group_tests(tests, note_mask, NULL);
}
