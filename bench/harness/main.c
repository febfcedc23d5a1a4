/* fxbench: measures libfastexec beside its baselines and peers. See docs/benchmarking.md. */
#include "bench/harness/chart.h"
#include "bench/harness/compare.h"
#include "bench/harness/machine.h"
#include "bench/harness/measure.h"
#include "bench/harness/progress.h"
#include "bench/harness/report.h"
#include "bench/harness/results.h"
#include "bench/harness/roster.h"
#include "bench/harness/saved.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static void list_scenarios(const bench_plan *plan, const json_t *roster) {
    for (const bench_step *step = plan->steps; step < plan->steps + plan->count; step++) {
        const bench_scenario *scenario = step->scenario;
        printf("%s: %s%s\n  %s\n ", scenario->name, scenario->summary,
               scenario->tier == BENCH_LARGE ? " (large)" : "", params_label(step->params).text);
        json_auto_t *entrants = roster_select(roster, scenario);
        for (size_t i = 0; i < json_array_size(entrants); i++)
            printf(" %s", text_at(json_array_get(entrants, i), "name"));
        putchar('\n');
    }
}

static void run_plan(json_t *document, const bench_plan *plan, const json_t *roster,
                     const bench_options *options) {
    json_t *rows = json_object_get(document, "results");
    report_heading(document, options->format);
    fflush(stdout);
    for (size_t i = 0; i < plan->count; i++) {
        const bench_step *step = &plan->steps[i];
        progress_begin(step->scenario->name, i, plan->count);
        json_auto_t *entrants = roster_select(roster, step->scenario);
        machine_load before = machine_load_now();
        json_auto_t *finishers =
            measure(step, entrants, options, json_object_get(document, "failures"));
        progress_clear();
        size_t first = json_array_size(rows);
        if (json_array_size(finishers) > 0)
            results_add(rows, step, finishers, machine_share_of_others(before));
        report_rows(rows, first, options->format);
    }
    report_ending(document, options->format);
}

/* Finds out now, not after minutes of measuring, and leaves earlier results there until then. */
static void check_writable(const char *path) {
    FILE *file = fopen(path, "a");
    if (!file)
        bench_fail("cannot write %s: %s", path, strerror(errno));
    fclose(file);
}

static int run_and_save(const bench_plan *plan, const json_t *roster,
                        const bench_options *options) {
    if (options->save)
        check_writable(options->save);
    json_auto_t *document = json_pack(
        "{si so so s[] s[]}", "fxbench", SAVED_FORMAT, "machine", machine_describe(), "skipped",
        options->peers ? roster_skipped() : json_array(), "failures", "results");
    run_plan(document, plan, roster, options);
    if (options->save && json_dump_file(document, options->save, JSON_REAL_PRECISION(6)) != 0)
        bench_fail("cannot write %s: %s", options->save, strerror(errno));
    return json_array_size(json_object_get(document, "failures")) > 0;
}

static int run_scenarios(const bench_options *options) {
    bench_plan plan = plan_make(options);
    json_auto_t *roster = roster_load(options);
    int status = 0;
    if (options->list)
        list_scenarios(&plan, roster);
    else
        status = run_and_save(&plan, roster, options);
    plan_free(&plan);
    return status;
}

static int run_command(const bench_options *options) {
    const char *command = options->words[0] ? options->words[0] : "";
    if (strcmp(command, "report") == 0)
        return report_saved(options->words + 1, options->format);
    if (strcmp(command, "compare") == 0)
        return compare_saved(options->words + 1);
    if (strcmp(command, "chart") == 0)
        return chart_saved(options->words + 1);
    return run_scenarios(options);
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], SERVE_FLAG) == 0)
        return bench_serve(argv + 2);
    while (argc > 1 && strcmp(argv[1], SPIN_FLAG) == 0)
        bench_spin(1000000000);

    /* A driver that dies is reported when we next read from it. */
    signal(SIGPIPE, SIG_IGN);
    bench_options options = options_parse(argc, argv);
    int status = run_command(&options);
    options_free(&options);
    return status;
}
