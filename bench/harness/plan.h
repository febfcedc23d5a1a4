/* Turns the registered scenarios and the command line into a list of things to measure. */
#ifndef BENCH_HARNESS_PLAN_H
#define BENCH_HARNESS_PLAN_H

#include "bench/harness/options.h"
#include "bench/scenario.h"

typedef struct {
    const bench_scenario *scenario;
    json_t *params;  /* name to value, both text */
    json_t *metrics; /* names */
    int rounds;
    bool as_declared; /* no parameter was changed, so the scenario's targets apply */
} bench_step;

typedef struct {
    bench_step *steps;
    size_t count;
} bench_plan;

/* Fatal if a filter or an override matches nothing. */
bench_plan plan_make(const bench_options *options);

void plan_free(bench_plan *plan);

#endif
