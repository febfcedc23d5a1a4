/* One line on stderr that says how far the run is. Silent unless stderr is a terminal. */
#ifndef BENCH_HARNESS_PROGRESS_H
#define BENCH_HARNESS_PROGRESS_H

#include <stddef.h>

void progress_begin(const char *scenario, size_t index, size_t count);
void progress_show(const char *contender, int round, int rounds);
void progress_clear(void);

#endif
