/* The command line. */
#ifndef BENCH_HARNESS_OPTIONS_H
#define BENCH_HARNESS_OPTIONS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    FORMAT_TABLE,
    FORMAT_BRIEF,
    FORMAT_MARKDOWN,
    FORMAT_JSON,
} output_format;

typedef struct {
    char **words;      /* what is left after the flags; ends with NULL */
    json_t *overrides; /* parameter name to value, both text */
    json_t *workers;   /* worker counts as text, or NULL for each scenario's own */
    const char *only;  /* patterns for contenders, or NULL */
    const char *save;  /* file for the JSON results, or NULL */
    double scale;
    int rounds; /* 0 for each scenario's own */
    int64_t warm_up;
    int64_t timeout;
    output_format format;
    bool list;
    bool demo;
    bool all;
    bool peers;
} bench_options;

/* Exits on --help, and on a mistake, which it explains. */
bench_options options_parse(int argc, char **argv);

void options_free(bench_options *options);

#endif
