/* The command "fxbench compare OLD NEW". */
#ifndef BENCH_HARNESS_COMPARE_H
#define BENCH_HARNESS_COMPARE_H

int compare_saved(char *const *paths);

#endif
