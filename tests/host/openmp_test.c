/* A program whose main thread libgomp binds before main(). It runs itself again to get that. */
#include "tests/host/kit.h"
#include "topology/quota.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

int omp_get_num_places(void);

static int check_pools(int started_with) {
    cpu_set_t bound = own_cpus();
    CHECK(omp_get_num_places() == started_with && CPU_COUNT(&bound) == 1);
    CHECK(fx_cpu_count() == MIN(started_with, (int)fx__quota()));
    CHECK(fx_forkjoin_parallelism(NULL) == fx_cpu_count());
    traits seen;
    FOR_EACH_KIND(kind) {
        CHECK(run_in_new(kind, (pool_settings){0}, read_traits, &seen) == 0);
        CHECK(CPU_COUNT(&seen.cpus) == started_with);
    }
    run_on_timer(NULL, read_traits, &seen);
    CHECK(CPU_COUNT(&seen.cpus) == started_with);
    cpu_set_t after = own_cpus();
    CHECK(CPU_EQUAL(&after, &bound));
    return 0;
}

static void run_again_bound(void) {
    cpu_set_t cpus = own_cpus();
    char count[16];
    snprintf(count, sizeof count, "%d", CPU_COUNT(&cpus));
    setenv("OMP_PROC_BIND", "true", 1);
    setenv("OMP_PLACES", "threads", 1);
    CHECK(execl("/proc/self/exe", "openmp_test", count, NULL) == 0);
}

static void run_again_confined(void) {
    confine_to_one_cpu();
    run_again_bound();
}

TEST(pools_get_the_cpus_that_the_process_started_with) {
    in_own_process(run_again_bound);
}

TEST(a_mask_from_outside_still_confines_them) {
    in_own_process(run_again_confined);
}

int main(int argc, char **argv) {
    if (argc > 1)
        return check_pools((int)strtol(argv[1], NULL, 10));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pools_get_the_cpus_that_the_process_started_with),
        cmocka_unit_test(a_mask_from_outside_still_confines_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
