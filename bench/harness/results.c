#include "bench/harness/results.h"

#include "bench/harness/targets.h"
#include "bench/harness/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double quantile(const double *sorted, size_t count, double fraction) {
    double position = fraction * (double)(count - 1);
    double below = sorted[(size_t)floor(position)];
    return below + (sorted[(size_t)ceil(position)] - below) * (position - floor(position));
}

/* NULL if the contender did not report this metric. */
static json_t *summarise(const json_t *finisher, const char *metric) {
    const json_t *trials = json_object_get(finisher, "trials");
    json_auto_t *samples = json_array();
    for (size_t i = 0; i < json_array_size(trials); i++)
        json_array_append(samples, json_object_get(json_array_get(trials, i), metric));
    size_t count = json_array_size(samples);
    if (count == 0)
        return NULL;

    double *sorted = bench_alloc(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = json_number_value(json_array_get(samples, i));
    qsort(sorted, count, sizeof *sorted, compare_doubles);
    json_t *summary = json_pack("{ss sO sf sf sf sO}", "name", text_at(finisher, "name"), "peer",
                                json_object_get(finisher, "peer"), "median",
                                quantile(sorted, count, 0.5), "low", quantile(sorted, count, 0.25),
                                "high", quantile(sorted, count, 0.75), "samples", samples);
    free(sorted);
    return summary;
}

static bool is_meant(const json_t *contender, const char *against) {
    const char *name = text_at(contender, "name");
    if (strcmp(against, BENCH_BEST_PEER) == 0)
        return json_is_true(json_object_get(contender, "peer"));
    if (strcmp(against, BENCH_BEST_RIVAL) == 0)
        return !matches_any("fastexec*", name);
    return matches_any(against, name);
}

json_t *row_best(const json_t *row, const char *against) {
    const json_t *contenders = json_object_get(row, "contenders");
    json_t *best = NULL;
    for (size_t i = 0; i < json_array_size(contenders); i++) {
        json_t *next = json_array_get(contenders, i);
        if (is_meant(next, against) &&
            (!best || number_at(next, "median") < number_at(best, "median")))
            best = next;
    }
    return best;
}

static void add_ratios(const json_t *row) {
    double ours = number_at(row_best(row, "fastexec"), "median");
    const json_t *contenders = json_object_get(row, "contenders");
    for (size_t i = 0; ours > 0 && i < json_array_size(contenders); i++) {
        json_t *contender = json_array_get(contenders, i);
        json_object_set_new(contender, "ratio", json_real(number_at(contender, "median") / ours));
    }
}

static const char *unit_of(const char *metric) {
    if (matches_any("*_bytes", metric))
        return "bytes";
    return matches_any("*_count", metric) ? "count" : "ns";
}

static json_t *make_row(const bench_step *step, const char *metric, const json_t *finishers) {
    json_t *contenders = json_array();
    for (size_t i = 0; i < json_array_size(finishers); i++)
        json_array_append_new(contenders, summarise(json_array_get(finishers, i), metric));
    json_t *row = json_pack("{ss ss sO ss ss so s[]}", "scenario", step->scenario->name, "summary",
                            step->scenario->summary, "parameters", step->params, "metric", metric,
                            "unit", unit_of(metric), "contenders", contenders, "targets");
    add_ratios(row);
    return row;
}

void results_add(json_t *rows, const bench_step *step, const json_t *finishers, double other_load) {
    const json_t *metrics = step->metrics;
    for (size_t i = 0; i < json_array_size(metrics); i++) {
        json_t *row = make_row(step, json_string_value(json_array_get(metrics, i)), finishers);
        json_object_set_new(row, "other_load", json_real(other_load));
        if (step->as_declared)
            targets_judge(row, step->scenario, i == 0);
        json_array_append_new(rows, row);
    }
}

bool rows_share_step(const json_t *row, const json_t *other) {
    return json_equal(json_object_get(row, "scenario"), json_object_get(other, "scenario")) &&
           json_equal(json_object_get(row, "parameters"), json_object_get(other, "parameters"));
}
