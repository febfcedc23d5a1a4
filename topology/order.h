/* The order in which workers are given CPUs. */
#ifndef FX_TOPOLOGY_ORDER_H
#define FX_TOPOLOGY_ORDER_H

#include "topology/machine.h"

#include <stdbool.h>

/* Sorts distinct `cpus`, best first: one thread of each core before any sibling, then fast cores
 * before slow, then neighbours together or, to `spread`, each branch of the machine in turn.
 * Returns 0 or -ENOMEM. */
int fx__order_cpus(const fx_machine *machine, bool spread, uint16_t *cpus, unsigned count);

#endif
