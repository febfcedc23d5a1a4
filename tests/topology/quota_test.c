#include "tests/support/check.h"
#include "topology/cpus.h"
#include "topology/quota.h"

#include <string.h>

#define GROUPS "/proc/self/cgroup"
#define MOUNTS "/proc/self/mountinfo"
#define V2_MOUNT "30 24 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define V1_MOUNTS                                                                                  \
    "24 1 8:1 / / rw - ext4 /dev/sda1 rw\n"                                                        \
    "31 24 0:27 / /cpuset rw - cgroup cgroup rw,cpuset\n"                                          \
    "32 24 0:28 / /cpu rw shared:9 master:2 - cgroup cgroup rw,cpu,cpuacct\n"

enum {
    NO_QUOTA = FX_MAX_CPUS
};

typedef struct {
    const char *path, *text;
} fixture;

static const fixture *files;

static FILE *open_fixture(const char *path) {
    for (const fixture *file = files; file->path; file++)
        if (strcmp(file->path, path) == 0)
            return fmemopen((void *)file->text, strlen(file->text), "r");
    return NULL;
}

static unsigned quota_of(const fixture *fixtures) {
    files = fixtures;
    unsigned quota = fx__quota_read(open_fixture);
    files = NULL;
    return quota;
}

#define QUOTA(...) quota_of((const fixture[]){__VA_ARGS__, {NULL, NULL}})

static unsigned quota_of_cpu_max(const char *text) {
    return QUOTA({GROUPS, "0::/\n"}, {MOUNTS, V2_MOUNT}, {"/cg/cpu.max", text});
}

static void a_quota_is_rounded_up_to_whole_cpus(void **state) {
    assert_int_equal(quota_of_cpu_max("1000 100000\n"), 1);
    assert_int_equal(quota_of_cpu_max("200000 100000\n"), 2);
    assert_int_equal(quota_of_cpu_max("200001 100000\n"), 3);
}

static void unlimited_and_senseless_values_are_no_quota(void **state) {
    const char *texts[] = {"max 100000\n", "\n", "5\n", "5 0\n", "0 5\n", "9223372036854775807 1"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        assert_int_equal(quota_of_cpu_max(texts[i]), NO_QUOTA);
}

static void a_v2_quota_on_a_parent_counts(void **state) {
    assert_int_equal(QUOTA({GROUPS, "0::/pods/a:b/app\n"}, {MOUNTS, V2_MOUNT},
                           {"/cg/pods/a:b/app/cpu.max", "max 100000\n"},
                           {"/cg/pods/a:b/cpu.max", "150000 100000\n"},
                           {"/cg/pods/cpu.max", "800000 100000\n"}),
                     2);
}

static void a_v1_quota_on_a_parent_counts(void **state) {
    assert_int_equal(QUOTA({GROUPS, "5:cpuset:/other\n4:cpu,cpuacct:/pod/app\n3:memory:/\n"},
                           {MOUNTS, V1_MOUNTS}, {"/cpu/pod/app/cpu.cfs_quota_us", "-1\n"},
                           {"/cpu/pod/app/cpu.cfs_period_us", "100000\n"},
                           {"/cpu/pod/cpu.cfs_quota_us", "75000\n"},
                           {"/cpu/pod/cpu.cfs_period_us", "50000\n"}),
                     2);
}

static void the_hierarchy_with_the_cpu_controller_decides(void **state) {
    const char *groups[] = {"4:cpu:/\n0::/\n", "0::/\n4:cpu:/\n", "4:cpuacct:/\n0::/\n"};
    const unsigned expected[] = {3, 3, 1};
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(QUOTA({GROUPS, groups[i]}, {MOUNTS, V2_MOUNT V1_MOUNTS},
                               {"/cg/cpu.max", "1 1\n"}, {"/cpu/cpu.cfs_quota_us", "3000\n"},
                               {"/cpu/cpu.cfs_period_us", "1000\n"}),
                         expected[i]);
}

static unsigned quota_in_container(const char *group) {
    return QUOTA({GROUPS, group}, {MOUNTS, "9 8 0:2 /my\\040box /c\\134g ro - cgroup2 cgroup rw\n"},
                 {"/c\\g/cpu.max", "4 1\n"}, {"/c\\g/job/cpu.max", "3 1\n"});
}

static void a_container_that_mounts_only_its_own_group_finds_it(void **state) {
    assert_int_equal(quota_in_container("0::/my box\n"), 4);
    assert_int_equal(quota_in_container("0::/my box/job\n"), 3);
}

static void the_quota_of_a_group_we_are_not_in_is_ignored(void **state) {
    assert_int_equal(quota_in_container("0::/my box2\n"), NO_QUOTA);
    assert_int_equal(quota_in_container("0::/\n"), NO_QUOTA);
    assert_int_equal(QUOTA({GROUPS, "0::/../out\n"}, {MOUNTS, V2_MOUNT}, {"/cg/cpu.max", "1 1\n"}),
                     NO_QUOTA);
}

static void missing_or_cut_files_are_no_quota(void **state) {
    assert_int_equal(QUOTA({MOUNTS, V2_MOUNT}), NO_QUOTA);
    assert_int_equal(QUOTA({GROUPS, "0::/\n"}), NO_QUOTA);
    assert_int_equal(QUOTA({GROUPS, "0:\n0::/\n"}, {MOUNTS, "30 24 0:26 /\n"}), NO_QUOTA);
}

static FILE *open_real(const char *path) {
    return fopen(path, "r");
}

static void the_cached_quota_is_that_of_the_real_files(void **state) {
    unsigned real = fx__quota_read(open_real);
    assert_int_equal(fx__quota(), real);
    assert_int_equal(fx__quota(), real);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quota_is_rounded_up_to_whole_cpus),
        cmocka_unit_test(unlimited_and_senseless_values_are_no_quota),
        cmocka_unit_test(a_v2_quota_on_a_parent_counts),
        cmocka_unit_test(a_v1_quota_on_a_parent_counts),
        cmocka_unit_test(the_hierarchy_with_the_cpu_controller_decides),
        cmocka_unit_test(a_container_that_mounts_only_its_own_group_finds_it),
        cmocka_unit_test(the_quota_of_a_group_we_are_not_in_is_ignored),
        cmocka_unit_test(missing_or_cut_files_are_no_quota),
        cmocka_unit_test(the_cached_quota_is_that_of_the_real_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
