/* Where and with what the figures were measured. */
#ifndef BENCH_HARNESS_MACHINE_H
#define BENCH_HARNESS_MACHINE_H

#include <jansson.h>

/* A new object: processor, topology, kernel, compiler and library version. */
json_t *machine_describe(void);

/* How many steps of bench_compute() take a microsecond here. Measured once. */
long machine_steps_per_us(void);

/* A reading of the clock and of the CPU time that is idle or ours, in seconds. */
typedef struct {
    double wall;
    double idle_or_ours;
} machine_load;

machine_load machine_load_now(void);

/* The share of all CPUs that others have used since then. Our children must have been reaped. */
double machine_share_of_others(machine_load since);

#endif
