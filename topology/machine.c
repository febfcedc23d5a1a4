#include "topology/machine.h"

#include <errno.h>
#include <hwloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/param.h>

static fx_site unknown_site(unsigned cpu) {
    return (fx_site){.path = {UINT16_MAX}, .core = (uint16_t)cpu};
}

fx_site fx__machine_site(const fx_machine *machine, unsigned cpu) {
    return cpu < machine->count ? machine->sites[cpu] : unknown_site(cpu);
}

/* Returns the path's length. NUMA nodes need no care: hwloc gives each a branch of this tree. */
static unsigned trace_path(const struct hwloc_obj *cpu, uint16_t *path) {
    unsigned length = 0;
    for (const struct hwloc_obj *at = cpu; at->parent; at = at->parent)
        length += at->parent->arity > 1;
    unsigned level = length;
    for (const struct hwloc_obj *at = cpu; at->parent; at = at->parent)
        if (at->parent->arity > 1 && --level < FX_MAX_LEVELS)
            path[level] = (uint16_t)at->sibling_rank;
    return MIN(length, FX_MAX_LEVELS);
}

static void add_cpu(fx_machine *machine, hwloc_topology_t topology, hwloc_obj_t cpu) {
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, cpu);
    int kind = hwloc_cpukinds_get_by_cpuset(topology, cpu->cpuset, 0);
    int efficiency = -1;
    if (kind >= 0)
        hwloc_cpukinds_get_info(topology, (unsigned)kind, NULL, &efficiency, NULL, NULL, 0);
    fx_site site = {.core = (uint16_t)hwloc_bitmap_first((core ? core : cpu)->cpuset),
                    .speed = (uint16_t)(efficiency + 1)};
    unsigned length = trace_path(cpu, site.path);
    machine->levels = MAX(machine->levels, length);
    machine->sites[cpu->os_index] = site;
}

static fx_machine *copy_machine(hwloc_topology_t topology) {
    unsigned count = (unsigned)hwloc_bitmap_last(hwloc_topology_get_topology_cpuset(topology)) + 1;
    fx_machine *machine = malloc(sizeof *machine + count * sizeof(fx_site));
    if (!machine)
        return NULL;
    machine->levels = 1;
    machine->count = count;
    for (unsigned cpu = 0; cpu < count; cpu++)
        machine->sites[cpu] = unknown_site(cpu);
    for (hwloc_obj_t cpu = NULL; (cpu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, cpu));)
        add_cpu(machine, topology, cpu);
    return machine;
}

int fx__machine_load(fx_machine **machine) {
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return -ENOMEM;
    /* This component would move the calling thread onto each CPU in turn. The call fails where
     * hwloc has no such component, which serves as well. */
    (void)hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    int error = 0;
    errno = 0;
    /* Disallowed CPUs are kept because the cpuset may grow. */
    if (hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) != 0 ||
        hwloc_topology_load(topology) != 0)
        error = errno ? -errno : -EIO;
    else if (!(*machine = copy_machine(topology)))
        error = -ENOMEM;
    hwloc_topology_destroy(topology);
    return error;
}

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

static void lock_loading(void) {
    pthread_mutex_lock(&loading);
}

static void unlock_loading(void) {
    pthread_mutex_unlock(&loading);
}

static bool fork_waits;

/* A child forked in the middle of a load would inherit our lock and hwloc's, both held. */
__attribute__((constructor(101))) static void make_fork_wait_for_loading(void) {
    fork_waits = pthread_atfork(lock_loading, unlock_loading, unlock_loading) == 0;
}

int fx__machine_shared(const fx_machine **machine) {
    static fx_machine *shared;
    if (!fork_waits)
        return -ENOMEM;
    /* hwloc reads files, where a pending pthread_cancel would end the thread with the lock held. */
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    lock_loading();
    int error = shared ? 0 : fx__machine_load(&shared);
    *machine = shared;
    unlock_loading();
    pthread_setcancelstate(cancel_state, NULL);
    return error;
}
