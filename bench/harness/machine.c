#include "bench/harness/machine.h"

#include "bench/driver/driver.h"

#include <hwloc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/utsname.h>
#include <unistd.h>

long machine_steps_per_us(void) {
    enum {
        STEPS = 100000,
        ATTEMPTS = 30
    };
    static int64_t fastest = INT64_MAX;
    static int attempts;
    for (; attempts < ATTEMPTS; attempts++) {
        int64_t start = bench_now();
        bench_compute(STEPS);
        int64_t elapsed = bench_now() - start;
        fastest = elapsed < fastest ? elapsed : fastest;
    }
    return STEPS * 1000L / fastest;
}

static double cpu_seconds(int who) {
    struct rusage usage;
    struct timeval total;
    BENCH_REQUIRE(getrusage(who, &usage) == 0);
    timeradd(&usage.ru_utime, &usage.ru_stime, &total);
    return (double)total.tv_sec + (double)total.tv_usec / 1e6;
}

machine_load machine_load_now(void) {
    const char *uptime = bench_proc_field("/proc/uptime", "");
    double idle = strtod(uptime + strcspn(uptime, " "), NULL);
    return (machine_load){.wall = (double)bench_now() / 1e9,
                          .idle_or_ours =
                              idle + cpu_seconds(RUSAGE_SELF) + cpu_seconds(RUSAGE_CHILDREN)};
}

double machine_share_of_others(machine_load since) {
    const double resolution = 0.02; /* of the difference between two readings of idle time */
    machine_load now = machine_load_now();
    double capacity = (now.wall - since.wall) * (double)sysconf(_SC_NPROCESSORS_ONLN);
    return fmax(0, 1 - (now.idle_or_ours - since.idle_or_ours + resolution) / capacity);
}

static json_t *describe_topology(void) {
    static const struct {
        const char *name;
        hwloc_obj_type_t type;
    } levels[] = {{"packages", HWLOC_OBJ_PACKAGE},
                  {"numa_nodes", HWLOC_OBJ_NUMANODE},
                  {"l3_caches", HWLOC_OBJ_L3CACHE},
                  {"cores", HWLOC_OBJ_CORE},
                  {"cpus", HWLOC_OBJ_PU}};
    hwloc_topology_t topology;
    BENCH_REQUIRE(hwloc_topology_init(&topology) == 0);
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING |
                                           HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM |
                                           HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING);
    BENCH_REQUIRE(hwloc_topology_load(topology) == 0);
    json_t *counts = json_object();
    for (size_t i = 0; i < sizeof levels / sizeof *levels; i++)
        json_object_set_new(counts, levels[i].name,
                            json_integer(hwloc_get_nbobjs_by_type(topology, levels[i].type)));
    hwloc_topology_destroy(topology);
    return counts;
}

/* A virtual machine may give only the brand as the name, and then the numbers tell the model. */
static json_t *describe_processor(const char *architecture) {
    long family = strtol(bench_proc_field("/proc/cpuinfo", "cpu family"), NULL, 10);
    long model = strtol(bench_proc_field("/proc/cpuinfo", "model"), NULL, 10);
    const char *name = bench_proc_field("/proc/cpuinfo", "model name");
    return family ? json_sprintf("%s, family %ld model %ld", name, family, model)
                  : json_string(name[0] ? name : architecture);
}

json_t *machine_describe(void) {
    struct utsname system;
    BENCH_REQUIRE(uname(&system) == 0);
    return json_pack("{so ss so ss ss ss ss}", "processor", describe_processor(system.machine),
                     "architecture", system.machine, "topology", describe_topology(), "kernel",
                     system.release, "compiler", FXBENCH_COMPILER, "flags", FXBENCH_FLAGS,
                     "fastexec", FXBENCH_VERSION);
}
