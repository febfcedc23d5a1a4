/* What hwloc knows of each CPU, copied into a plain array. */
#ifndef FX_TOPOLOGY_MACHINE_H
#define FX_TOPOLOGY_MACHINE_H

#include <stdint.h>

/* The most times that a machine divides on the way down to one CPU; finer divisions are ignored. */
enum {
    FX_MAX_LEVELS = 10
};

typedef struct {
    /* The branch taken at each division from the top: socket, NUMA node, caches, core, thread. The
     * longer the prefix that two CPUs share, the nearer they are. */
    uint16_t path[FX_MAX_LEVELS];
    uint16_t core;  /* the lowest CPU number on the same core */
    uint16_t speed; /* higher is faster */
} fx_site;

typedef struct {
    unsigned levels; /* the longest path */
    unsigned count;
    fx_site sites[]; /* by CPU number */
} fx_machine;

/* Asks hwloc, which takes milliseconds. The caller frees the result. Returns 0 or -errno. */
int fx__machine_load(fx_machine **machine);

/* The same, loaded once and kept for the life of the process. */
int fx__machine_shared(const fx_machine **machine);

/* A CPU that came online after the load counts as a slow core, far from the others. */
fx_site fx__machine_site(const fx_machine *machine, unsigned cpu);

/* Orders sites by the first `levels` steps of their paths. */
static inline int fx__site_compare(const fx_site *a, const fx_site *b, unsigned levels) {
    for (unsigned level = 0; level < levels; level++)
        if (a->path[level] != b->path[level])
            return a->path[level] - b->path[level];
    return 0;
}

#endif
