#include "bench/harness/compare.h"

#include "bench/harness/report.h"
#include "bench/harness/results.h"
#include "bench/harness/saved.h"

#include <math.h>
#include <stdio.h>

/* Two runs of one build differ by about this much, however steady each is within itself. */
static const double LEAST_CHANGE = 0.05;

/* Standard deviations that leave 1% of a normal distribution in its two tails. */
static const double CRITICAL_SCORE = 2.576;

typedef enum {
    SAME,
    BETTER,
    WORSE,
    VERDICT_COUNT
} verdict;

/* The Mann-Whitney test: it assumes nothing about the shape of the noise. */
static bool samples_differ(const json_t *before, const json_t *after) {
    double wins = 0;
    for (size_t i = 0; i < json_array_size(before); i++) {
        for (size_t j = 0; j < json_array_size(after); j++) {
            double gap = json_number_value(json_array_get(after, j)) -
                         json_number_value(json_array_get(before, i));
            wins += gap > 0 ? 1 : gap == 0 ? 0.5 : 0;
        }
    }
    double m = (double)json_array_size(before);
    double n = (double)json_array_size(after);
    return fabs(wins - m * n / 2) > CRITICAL_SCORE * sqrt(m * n * (m + n + 1) / 12);
}

static verdict compare_contender(const json_t *row, const json_t *before, const json_t *after) {
    static const char *const marks[] = {[SAME] = "", [BETTER] = "better", [WORSE] = "WORSE"};
    double old = number_at(before, "median");
    double new = number_at(after, "median");
    verdict outcome = SAME;
    if (fabs(new - old) > LEAST_CHANGE * fabs(old) &&
        samples_differ(json_object_get(before, "samples"), json_object_get(after, "samples")))
        outcome = new < old ? BETTER : WORSE;
    const char *unit = text_at(row, "unit");
    printf("%-34s %7s %-18s %10s %10s %8s %s\n", row_label(row).text,
           text_at(json_object_get(row, "parameters"), "workers"), text_at(after, "name"),
           quantity_label(old, unit).text, quantity_label(new, unit).text,
           old > 0 ? label_of("%+.1f%%", 100 * (new / old - 1)).text : "", marks[outcome]);
    return outcome;
}

static void compare_row(const json_t *old_row, const json_t *row, size_t tally[VERDICT_COUNT]) {
    const json_t *contenders = json_object_get(row, "contenders");
    for (size_t i = 0; i < json_array_size(contenders); i++) {
        const json_t *after = json_array_get(contenders, i);
        const json_t *before = row_best(old_row, text_at(after, "name"));
        if (before)
            tally[compare_contender(row, before, after)]++;
    }
}

int compare_saved(char *const *paths) {
    if (!paths[0] || !paths[1] || paths[2])
        bench_fail("compare takes two files written by --save: the old, then the new");
    json_auto_t *old = saved_load(paths[0]);
    json_auto_t *new = saved_load(paths[1]);
    if (!json_equal(json_object_get(old, "machine"), json_object_get(new, "machine")))
        printf("These results come from different machines or builds.\n\n");

    const json_t *old_rows = json_object_get(old, "results");
    const json_t *rows = json_object_get(new, "results");
    size_t tally[VERDICT_COUNT] = {0};
    size_t shared = 0;
    printf("%-34s %7s %-18s %10s %10s %8s\n", "scenario", "workers", "contender", "old", "new",
           "change");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const json_t *old_row = json_array_get(old_rows, saved_find(old_rows, row));
        shared += old_row != NULL;
        compare_row(old_row, row, tally);
    }
    if (shared == 0)
        bench_fail("%s and %s share no scenario with the same parameters", paths[0], paths[1]);
    printf("\n%zu better, %zu worse, %zu within the noise. Rows in only one file: %zu.\n",
           tally[BETTER], tally[WORSE], tally[SAME],
           json_array_size(old_rows) + json_array_size(rows) - 2 * shared);
    return 0;
}
