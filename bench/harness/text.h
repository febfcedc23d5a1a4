/* Word lists, quantities and other small jobs on text. */
#ifndef BENCH_HARNESS_TEXT_H
#define BENCH_HARNESS_TEXT_H

#include <jansson.h>
#include <stdbool.h>

/* A short string that can be returned by value. */
typedef struct {
    char text[160];
} label;

__attribute__((format(printf, 1, 2))) label label_of(const char *format, ...);

/* "12.3 us", "4.00 KiB". The unit is "ns", "bytes" or "count". */
label quantity_label(double value, const char *unit);

/* "0.95x", "12.3x". */
label ratio_label(double ratio);

/* A new array of the words of a list separated by white space or commas. */
json_t *split_words(const char *list);

/* A new object from a list of key=value words. */
json_t *split_pairs(const char *list);

/* Whether the name matches any shell pattern in the list, in either case. */
bool matches_any(const char *patterns, const char *name);

/* The member as a string, or "" if it is not one. */
const char *text_at(const json_t *object, const char *key);

/* The member as a number, also if it is written as text; or 0. */
double number_at(const json_t *object, const char *key);

#endif
