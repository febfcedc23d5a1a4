/* Results that an earlier run wrote as JSON. */
#ifndef BENCH_HARNESS_SAVED_H
#define BENCH_HARNESS_SAVED_H

#include "bench/harness/options.h"

enum {
    SAVED_FORMAT = 1
};

/* A new document. Fatal if the file is not one of ours. */
json_t *saved_load(const char *path);

/* The index of the row with the same scenario, parameters and metric, or the number of rows. */
size_t saved_find(const json_t *rows, const json_t *row);

/* The command "fxbench report FILE...". */
int report_saved(char *const *paths, output_format format);

#endif
