/* Rows of results, one for each scenario and metric. docs/benchmarking.md gives their fields. */
#ifndef BENCH_HARNESS_RESULTS_H
#define BENCH_HARNESS_RESULTS_H

#include "bench/harness/plan.h"

/* Appends the step's rows, made from what measure() returned, with their targets judged. */
void results_add(json_t *rows, const bench_step *step, const json_t *finishers, double other_load);

/* The row's contender with the least median among those `against` means (see bench_target). */
json_t *row_best(const json_t *row, const char *against);

/* Whether the rows are of one scenario with the same parameters. */
bool rows_share_step(const json_t *row, const json_t *other);

#endif
