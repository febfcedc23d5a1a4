/* Prints results for people. */
#ifndef BENCH_HARNESS_REPORT_H
#define BENCH_HARNESS_REPORT_H

#include "bench/harness/options.h"
#include "bench/harness/text.h"

/* A report is a heading, rows as they become known, then an ending. JSON is all in the ending. */
void report_heading(const json_t *document, output_format format);
void report_rows(const json_t *rows, size_t first, output_format format);
void report_ending(const json_t *document, output_format format);

/* "n=1000 workers=2", leaving out parameters whose value is "default". */
label params_label(json_t *params);

/* The scenario, with the metric unless that is "time". */
label row_label(const json_t *row);

#endif
