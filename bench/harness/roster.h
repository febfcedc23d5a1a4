/* Which contenders there are: our own, and those in the folder drivers/ beside this program. */
#ifndef BENCH_HARNESS_ROSTER_H
#define BENCH_HARNESS_ROSTER_H

#include "bench/harness/options.h"
#include "bench/scenario.h"

/* The first argument that makes fxbench act as the driver of its own contenders. */
#define SERVE_FLAG "--serve"

/* A new array of {workload, name, peer, command}. */
json_t *roster_load(const bench_options *options);

/* A new array of the entries that take part in the scenario, with "fastexec" first. */
json_t *roster_select(const json_t *roster, const bench_scenario *scenario);

/* A new array with a line for each peer that could not be built. */
json_t *roster_skipped(void);

#endif
