/* Counts finished tasks on each thread's own cache line, so that counting is not the cost. */
#ifndef BENCH_WORKLOADS_TALLY_H
#define BENCH_WORKLOADS_TALLY_H

#include <stdint.h>

void tally_add(uint64_t number);

/*
 * Waits for `count` more tasks than the last call saw, and returns the sum of their numbers.
 * It looks at intervals of 1/256 of the time since `started`, which bounds its error.
 */
uint64_t tally_await(long count, int64_t started);

#endif
