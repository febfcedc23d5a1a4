/* Steal order for pinned workers: nearest first, in memory linear in their number. */
#ifndef FX_TOPOLOGY_VICTIMS_H
#define FX_TOPOLOGY_VICTIMS_H

#include "topology/machine.h"

typedef struct fx_victims fx_victims;

/* Worker i runs on cpus[i % cpu_count]. Returns NULL without memory; the caller frees it. */
fx_victims *fx__victims_create(const fx_machine *machine, const uint16_t *cpus, unsigned cpu_count,
                               unsigned workers);

/* As fx__placement_victim. With NULL `victims`, all workers are equally near. */
unsigned fx__victims_pick(const fx_victims *victims, unsigned thief, unsigned step, unsigned count);

#endif
