/* The command "fxbench chart FILE [SCENARIO...]": a panel of bars for each row, by gnuplot. */
#ifndef BENCH_HARNESS_CHART_H
#define BENCH_HARNESS_CHART_H

int chart_saved(char *const *words);

#endif
