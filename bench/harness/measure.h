/* Runs one scenario: a process for each contender, taking turns, with every result checked. */
#ifndef BENCH_HARNESS_MEASURE_H
#define BENCH_HARNESS_MEASURE_H

#include "bench/harness/plan.h"

/* The first argument that makes fxbench a busy neighbour. */
#define SPIN_FLAG "--spin"

/*
 * Returns a new array of {name, peer, trials}, where each trial maps metrics to numbers.
 * A contender that fails is left out, and explained on stderr and in `failures`.
 */
json_t *measure(const bench_step *step, const json_t *entrants, const bench_options *options,
                json_t *failures);

#endif
