#include "bench/harness/report.h"

#include "bench/harness/results.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

label params_label(json_t *params) {
    label all = {""};
    for (void *at = json_object_iter(params); at; at = json_object_iter_next(params, at)) {
        const char *key = json_object_iter_key(at);
        if (strcmp(text_at(params, key), "default") != 0)
            all =
                label_of("%s%s%s=%s", all.text, all.text[0] ? " " : "", key, text_at(params, key));
    }
    return all;
}

label row_label(const json_t *row) {
    const char *metric = text_at(row, "metric");
    if (strcmp(metric, "time") == 0)
        return label_of("%s", text_at(row, "scenario"));
    return label_of("%s %s", text_at(row, "scenario"), metric);
}

static label median_label(const json_t *row, const json_t *contender) {
    if (!contender)
        return (label){""};
    return quantity_label(number_at(contender, "median"), text_at(row, "unit"));
}

static label spread_label(const json_t *contender) {
    double median = fabs(number_at(contender, "median"));
    double half_range = (number_at(contender, "high") - number_at(contender, "low")) / 2;
    return median > 0 ? label_of("±%.0f%%", 100 * half_range / median) : (label){""};
}

static label lead_label(const json_t *contender) {
    if (!json_object_get(contender, "ratio") || strcmp(text_at(contender, "name"), "fastexec") == 0)
        return (label){""};
    return ratio_label(number_at(contender, "ratio"));
}

static bool is_met(const json_t *target) {
    return json_is_true(json_object_get(target, "met"));
}

static void print_full_row(const json_t *row, const json_t *previous) {
    if (!rows_share_step(row, previous))
        printf("\n%s: %s\n  %s\n", text_at(row, "scenario"), text_at(row, "summary"),
               params_label(json_object_get(row, "parameters")).text);
    const json_t *contenders = json_object_get(row, "contenders");
    for (size_t i = 0; i < json_array_size(contenders); i++) {
        const json_t *contender = json_array_get(contenders, i);
        printf("  %-14s %-22s %10s %7s %8s\n", i ? "" : text_at(row, "metric"),
               text_at(contender, "name"), median_label(row, contender).text,
               spread_label(contender).text, lead_label(contender).text);
    }
    const json_t *targets = json_object_get(row, "targets");
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        printf("  %14s %s: %s\n", is_met(target) ? "met" : "MISSED", text_at(target, "goal"),
               text_at(target, "measured"));
    }
}

static const json_t *best_baseline(const json_t *row) {
    const json_t *contenders = json_object_get(row, "contenders");
    json_auto_t *own = json_pack("{s[]}", "contenders");
    for (size_t i = 0; i < json_array_size(contenders); i++)
        if (!json_is_true(json_object_get(json_array_get(contenders, i), "peer")))
            json_array_append(json_object_get(own, "contenders"), json_array_get(contenders, i));
    const json_t *rival = row_best(own, BENCH_BEST_RIVAL);
    return rival ? rival : row_best(own, "fastexec?*");
}

static void print_brief_row(const json_t *row) {
    const json_t *rival = row_best(row, BENCH_BEST_RIVAL);
    if (!rival)
        rival = best_baseline(row);
    printf("%-34s %7s %10s   ", row_label(row).text,
           text_at(json_object_get(row, "parameters"), "workers"),
           median_label(row, row_best(row, "fastexec")).text);
    if (rival)
        printf("%-18s %10s %8s\n", text_at(rival, "name"), median_label(row, rival).text,
               lead_label(rival).text);
    else
        printf("(%s)\n", text_at(row, "summary"));
}

static void print_markdown_rival(const json_t *row, const json_t *rival) {
    label lead = lead_label(rival);
    if (rival)
        printf(" %s %s", text_at(rival, "name"), median_label(row, rival).text);
    if (lead.text[0])
        printf(" (%s)", lead.text);
    printf(" |");
}

static void print_markdown_scenario(const json_t *row, const json_t *previous) {
    const char *workers = text_at(json_object_get(row, "parameters"), "workers");
    printf("| `%s`", row_label(row).text);
    if (!rows_share_step(row, previous))
        printf("<br>%s", text_at(row, "summary"));
    if (strcmp(workers, "2") != 0)
        printf(" (workers: %s)", workers);
}

static void print_markdown_row(const json_t *row, const json_t *previous) {
    const json_t *ours = row_best(row, "fastexec");
    print_markdown_scenario(row, previous);
    printf(" | %s %s |", median_label(row, ours).text, spread_label(ours).text);
    print_markdown_rival(row, best_baseline(row));
    print_markdown_rival(row, row_best(row, BENCH_BEST_PEER));
    const json_t *targets = json_object_get(row, "targets");
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        printf("%s %s: ", i ? ";" : "", text_at(target, "goal"));
        if (is_met(target))
            printf("met");
        else
            printf("**missed** (%s)", text_at(target, "measured"));
    }
    printf(" |\n");
}

void report_heading(const json_t *document, output_format format) {
    if (format == FORMAT_JSON)
        return;
    const json_t *machine = json_object_get(document, "machine");
    printf("fastexec %s on %s (CPUs: %.0f), Linux %s, %s %s.\n", text_at(machine, "fastexec"),
           text_at(machine, "processor"), number_at(json_object_get(machine, "topology"), "cpus"),
           text_at(machine, "kernel"), text_at(machine, "compiler"), text_at(machine, "flags"));
    printf("Medians for one operation. A ratio above 1x means that fastexec is ahead.\n");
    if (format == FORMAT_BRIEF)
        printf("\n%-34s %7s %10s   %-18s %10s %8s\n", "scenario", "workers", "fastexec", "against",
               "", "ratio");
    if (format == FORMAT_MARKDOWN)
        printf("\n| Scenario | fastexec | Baseline | Best peer | Targets |\n"
               "|---|---|---|---|---|\n");
}

void report_rows(const json_t *rows, size_t first, output_format format) {
    for (size_t i = first; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const json_t *previous = i > 0 ? json_array_get(rows, i - 1) : NULL;
        if (format == FORMAT_TABLE)
            print_full_row(row, previous);
        else if (format == FORMAT_BRIEF)
            print_brief_row(row);
        else if (format == FORMAT_MARKDOWN)
            print_markdown_row(row, previous);
    }
    fflush(stdout);
}

static void print_tally(const json_t *rows) {
    size_t judged = 0;
    size_t met = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *targets = json_object_get(json_array_get(rows, i), "targets");
        for (size_t t = 0; t < json_array_size(targets); t++, judged++)
            met += is_met(json_array_get(targets, t));
    }
    if (judged > 0)
        printf("\nTargets met: %zu of %zu.\n", met, judged);
}

static void print_disturbed(const json_t *rows) {
    const double tolerable_load = 0.15;
    const char *named = "";
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *scenario = text_at(row, "scenario");
        if (number_at(row, "other_load") <= tolerable_load || strcmp(scenario, named) == 0)
            continue;
        printf("%s %s", *named ? "," : "\nThe machine was busy with other work during", scenario);
        named = scenario;
    }
    if (*named)
        printf(". Run those again.\n");
}

static void print_notes(const char *kind, const json_t *notes) {
    for (size_t i = 0; i < json_array_size(notes); i++)
        if (json_is_string(json_array_get(notes, i)))
            printf("\n%s %s\n", kind, json_string_value(json_array_get(notes, i)));
}

void report_ending(const json_t *document, output_format format) {
    if (format == FORMAT_JSON) {
        json_dumpf(document, stdout, JSON_INDENT(1) | JSON_REAL_PRECISION(6));
        putchar('\n');
        return;
    }
    if (format != FORMAT_BRIEF)
        print_tally(json_object_get(document, "results"));
    print_disturbed(json_object_get(document, "results"));
    print_notes("Skipped", json_object_get(document, "skipped"));
    print_notes("Failed", json_object_get(document, "failures"));
}
