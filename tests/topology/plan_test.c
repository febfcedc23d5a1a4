/* Placement and steal order on machines that hwloc makes up. */
#include "tests/support/check.h"
#include "topology/plan.h"

#include <errno.h>
#include <fastexec/pinning.h>
#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Siblings are adjacent: CPUs 0 and 1 share a core, and 0 to 7 a socket. */
#define TWO_SOCKETS "pack:2 [numa] l3:1 core:4 pu:2"
/* 8 CPUs to an L3, 32 to a NUMA node and 64 to a socket. */
#define MANY_CACHES "pack:2 group:2 [numa] l3:4 core:4 pu:2"

static fx_machine *machine;
static fx_cpu_mask allowed;
static unsigned quota, machine_requests;
static fx_plan plan;

static unsigned give_quota(void) {
    return quota;
}

static int give_machine(const fx_machine **result) {
    machine_requests++;
    *result = machine;
    return machine ? 0 : -EIO;
}

static void allow(unsigned first, unsigned last) {
    allowed = (fx_cpu_mask){0};
    for (unsigned cpu = first; cpu <= last; cpu++)
        fx__mask_add(&allowed, cpu);
}

static void load(const char *variable, const char *value, unsigned cpus) {
    setenv(variable, value, 1);
    assert_int_equal(fx__machine_load(&machine), 0);
    unsetenv(variable);
    assert_int_equal(machine->count, cpus); /* hwloc gives the real machine for a bad value */
    allow(0, cpus - 1);
    quota = FX_MAX_CPUS;
    machine_requests = 0;
}

static void load_synthetic(const char *description, unsigned cpus) {
    load("HWLOC_SYNTHETIC", description, cpus);
}

/* Slow cores 0, 2, 4 and 6 of one thread each, then fast cores 8-9 and 10-11. */
static void load_hybrid(void) {
    hwloc_topology_t topology;
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    hwloc_topology_init(&topology);
    hwloc_topology_set_synthetic(topology, "pack:1 l2:3 core:2 pu:2");
    hwloc_topology_load(topology);
    hwloc_bitmap_list_sscanf(set, "0,2,4,6,8-11");
    assert_int_equal(hwloc_topology_restrict(topology, set, 0), 0);
    const char *kinds[] = {"0,2,4,6", "8-11"};
    for (int speed = 0; speed < 2; speed++) {
        hwloc_bitmap_list_sscanf(set, kinds[speed]);
        assert_int_equal(hwloc_cpukinds_register(topology, set, speed, 0, NULL, 0), 0);
    }
    char path[] = "/tmp/fastexec-hybrid-XXXXXX";
    close(mkstemp(path));
    assert_int_equal(hwloc_topology_export_xml(topology, path, 0), 0);
    hwloc_bitmap_free(set);
    hwloc_topology_destroy(topology);
    load("HWLOC_XMLFILE", path, 12);
    unlink(path);
    allow(8, 11);
    for (unsigned cpu = 0; cpu < 8; cpu += 2)
        fx__mask_add(&allowed, cpu);
}

static int unload(void **state) {
    fx__plan_free(&plan);
    plan = (fx_plan){0};
    free(machine);
    machine = NULL;
    return 0;
}

static int try_plan(const char *pinning, unsigned workers) {
    fx_host host = {.allowed = &allowed, .quota = give_quota, .machine = give_machine};
    fx_plan made;
    char why[200];
    int error = fx__plan_make(&made, &host, pinning, workers, why, sizeof why);
    if (!error) {
        fx__plan_free(&plan);
        plan = made;
    }
    return error;
}

/* The workers' CPUs as text, which is empty if they are not pinned. */
static const char *placed(const char *pinning, unsigned workers) {
    static char text[1024];
    assert_int_equal(try_plan(pinning, workers), 0);
    char *end = text;
    *end = '\0';
    for (unsigned i = 0; plan.cpus && i < workers; i++)
        end += sprintf(end, i ? " %u" : "%u", plan.cpus[i % plan.cpu_count]);
    return text;
}

static void compact_takes_every_core_before_any_sibling(void **state) {
    load_synthetic(TWO_SOCKETS, 16);
    assert_string_equal(placed(FX_PIN_COMPACT, 17), "0 2 4 6 8 10 12 14 1 3 5 7 9 11 13 15 0");
}

static void spread_alternates_sockets(void **state) {
    load_synthetic(TWO_SOCKETS, 16);
    assert_string_equal(placed(FX_PIN_SPREAD, 16), "0 8 2 10 4 12 6 14 1 9 3 11 5 13 7 15");
}

static void spread_uses_every_node_then_every_cache(void **state) {
    load_synthetic(MANY_CACHES, 128);
    assert_string_equal(placed(FX_PIN_SPREAD, 17),
                        "0 64 32 96 8 72 40 104 16 80 48 112 24 88 56 120 2");
}

static void order_follows_the_hardware_not_the_cpu_numbers(void **state) {
    load_synthetic("pack:2 core:2 pu:2(indexes=0,4,2,6,1,5,3,7)", 8);
    assert_string_equal(placed(FX_PIN_COMPACT, 8), "0 2 1 3 4 6 5 7");
    assert_string_equal(placed(FX_PIN_SPREAD, 8), "0 1 2 3 4 5 6 7");
}

static void fast_cores_come_first_then_slow_then_siblings(void **state) {
    load_hybrid();
    assert_string_equal(placed(FX_PIN_COMPACT, 8), "8 10 0 2 4 6 9 11");
    assert_string_equal(placed(FX_PIN_SPREAD, 8), "8 10 0 4 2 6 9 11");
}

static void a_mask_without_cpu_0_is_honoured(void **state) {
    load_synthetic(TWO_SOCKETS, 16);
    allow(5, 10);
    assert_string_equal(placed(FX_PIN_COMPACT, 6), "5 6 8 10 7 9");
    assert_string_equal(placed(FX_PIN_SPREAD, 6), "5 8 6 10 7 9");
    assert_int_equal(try_plan("0,5", 2), -EINVAL);
}

static void cpus_that_came_online_later_are_used(void **state) {
    load_synthetic("pack:1 core:2 pu:1", 2);
    allow(0, 3);
    assert_string_equal(placed(FX_PIN_SPREAD, 4), "0 1 2 3");
}

static void auto_pins_only_a_pool_that_fills_the_host(void **state) {
    load_synthetic(TWO_SOCKETS, 16);
    allow(0, 3);
    assert_string_equal(placed(FX_PIN_AUTO, 4), "0 2 1 3");
    assert_string_equal(placed(FX_PIN_AUTO, 3), "");
    assert_string_equal(placed(FX_PIN_AUTO, 5), "");
    quota = 3;
    assert_string_equal(placed(FX_PIN_AUTO, 4), "");
}

static void names_may_have_any_case_and_surrounding_space(void **state) {
    load_synthetic(TWO_SOCKETS, 16);
    assert_string_equal(placed(" Spread\n", 2), "0 8");
    assert_string_equal(placed("NONE", 2), "");
    assert_int_equal(try_plan("spreads", 2), -EINVAL);
    assert_int_equal(try_plan("spr", 2), -EINVAL);
}

static void the_machine_is_not_loaded_unless_it_matters(void **state) {
    load_synthetic(TWO_SOCKETS, 16);
    assert_string_equal(placed(NULL, 16), "");
    assert_string_equal(placed(FX_PIN_AUTO, 8), "");
    assert_string_equal(placed("9,3", 2), "9 3");
    allow(2, 3);
    assert_string_equal(placed(FX_PIN_AUTO, 2), "2 3");
    assert_int_equal(machine_requests, 0);
}

static void without_the_machine_only_auto_carries_on(void **state) {
    allow(0, 3);
    assert_int_equal(try_plan(FX_PIN_COMPACT, 4), -EIO);
    assert_string_equal(placed(FX_PIN_AUTO, 4), "");
}

/* On MANY_CACHES. */
static unsigned distance(unsigned worker, unsigned other) {
    unsigned differing = plan.cpus[worker % plan.cpu_count] ^ plan.cpus[other % plan.cpu_count];
    return (differing >= 1) + (differing >= 2) + (differing >= 8) + (differing >= 32) +
           (differing >= 64);
}

static void thieves_try_nearer_workers_first(void **state) {
    load_synthetic(MANY_CACHES, 128);
    const char *pinnings[] = {FX_PIN_COMPACT, FX_PIN_SPREAD, "127,3-90:7,0-9"};
    const unsigned sizes[] = {3, 37, 128, 150};
    for (unsigned run = 0; run < 12; run++) {
        unsigned count = sizes[run % 4];
        assert_int_equal(try_plan(pinnings[run / 4], count), 0);
        for (unsigned thief = 0; thief < count; thief++)
            for (unsigned step = 0, last = 0; step < count - 1; step++) {
                unsigned next = distance(thief, fx__victims_pick(plan.victims, thief, step, count));
                assert_true(next >= last);
                last = next;
            }
    }
}

static void assert_sweep_is_complete(const fx_victims *victims, unsigned thief, unsigned count) {
    bool seen[64] = {false};
    seen[thief] = true;
    for (unsigned step = 0; step < count - 1; step++) {
        unsigned victim = fx__victims_pick(victims, thief, step, count);
        assert_in_range(victim, 0, count - 1);
        assert_false(seen[victim]);
        seen[victim] = true;
    }
}

static void a_sweep_names_each_other_worker_once_at_any_pool_size(void **state) {
    load_synthetic(MANY_CACHES, 128);
    assert_int_equal(try_plan(FX_PIN_SPREAD, 37), 0);
    for (unsigned count = 2; count <= 64; count++)
        for (unsigned thief = 0; thief < count; thief++) {
            assert_sweep_is_complete(plan.victims, thief, count);
            assert_sweep_is_complete(NULL, thief, count);
        }
}

static void thieves_at_the_same_step_choose_different_victims(void **state) {
    load_synthetic(MANY_CACHES, 128);
    assert_int_equal(try_plan(FX_PIN_AUTO, 128), 0);
    for (unsigned step = 0; step < 127; step++) {
        unsigned thieves[128] = {0};
        for (unsigned thief = 0; thief < 128; thief++)
            assert_in_range(++thieves[fx__victims_pick(plan.victims, thief, step, 128)], 1, 2);
    }
}

#define TEST(name) cmocka_unit_test_teardown(name, unload)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(compact_takes_every_core_before_any_sibling),
        TEST(spread_alternates_sockets),
        TEST(spread_uses_every_node_then_every_cache),
        TEST(order_follows_the_hardware_not_the_cpu_numbers),
        TEST(fast_cores_come_first_then_slow_then_siblings),
        TEST(a_mask_without_cpu_0_is_honoured),
        TEST(cpus_that_came_online_later_are_used),
        TEST(auto_pins_only_a_pool_that_fills_the_host),
        TEST(names_may_have_any_case_and_surrounding_space),
        TEST(the_machine_is_not_loaded_unless_it_matters),
        TEST(without_the_machine_only_auto_carries_on),
        TEST(thieves_try_nearer_workers_first),
        TEST(a_sweep_names_each_other_worker_once_at_any_pool_size),
        TEST(thieves_at_the_same_step_choose_different_victims),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
