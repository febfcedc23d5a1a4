/* Decides which of a scenario's targets its results meet. */
#ifndef BENCH_HARNESS_TARGETS_H
#define BENCH_HARNESS_TARGETS_H

#include "bench/scenario.h"

#include <jansson.h>

/*
 * Adds {goal, measured, met} to the row's "targets" for each target on its metric. A target
 * whose other side was not measured is left out.
 */
void targets_judge(json_t *row, const bench_scenario *scenario, bool is_first_metric);

#endif
