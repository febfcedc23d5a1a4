/* Counts finished tasks on each thread's own cache line, so that counting is not the cost. */
#ifndef BENCH_WORKLOADS_TALLY_H
#define BENCH_WORKLOADS_TALLY_H

#include <stdint.h>

void tally_add(uint64_t number);

/*
 * Waits for `count` more tasks than the last call saw, and returns the sum of their numbers.
 * Each look takes CPU from the workers, so it sleeps for a quarter of the time that seems to be
 * left; but for at least 1/256, and at most a quarter, of the time since `started`.
 */
uint64_t tally_await(long count, int64_t started);

#endif
