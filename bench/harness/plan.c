#include "bench/harness/plan.h"

#include "bench/harness/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_SCENARIOS = 512,
    USUAL_ROUNDS = 9,
    DEMO_ROUNDS = 5
};

/* How long the tasks of one trial may keep each worker busy when the user sets their length. */
static const double WORK_PER_TRIAL_NS = 100e6;

static bench_scenario scenarios[MAX_SCENARIOS];
static size_t scenario_count;

const char *bench_format(char text[static BENCH_TEXT_SIZE], const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    BENCH_REQUIRE(vsnprintf(text, BENCH_TEXT_SIZE, format, arguments) < BENCH_TEXT_SIZE);
    va_end(arguments);
    return text;
}

static const char *copy_or(const char *text, const char *fallback) {
    if (!text)
        return fallback;
    size_t size = strlen(text) + 1;
    return memcpy(bench_alloc(size, 1), text, size);
}

void bench_add_scenario(const bench_scenario *scenario) {
    BENCH_REQUIRE(scenario_count < MAX_SCENARIOS && scenario->name && scenario->workload);
    bench_scenario *copy = &scenarios[scenario_count++];
    *copy = *scenario;
    copy->name = copy_or(scenario->name, NULL);
    copy->summary = copy_or(scenario->summary, "");
    copy->workload = copy_or(scenario->workload, NULL);
    copy->only = copy_or(scenario->only, "*");
    copy->without = copy_or(scenario->without, "");
    copy->params = copy_or(scenario->params, "");
    copy->metrics = copy_or(scenario->metrics, "time");
}

static bool filter_selects(const char *filter, const bench_scenario *scenario,
                           const bench_options *options) {
    if (strcmp(filter, scenario->name) == 0)
        return true;
    if (options->demo && scenario->tier != BENCH_DEMO)
        return false;
    if (scenario->tier == BENCH_LARGE && !options->all && !options->list)
        return false;
    /* A whole name means that scenario alone: loop/1000 is not loop/10000. */
    for (size_t i = 0; i < scenario_count; i++)
        if (strcmp(filter, scenarios[i].name) == 0)
            return false;
    bool is_pattern = strpbrk(filter, "*?[") != NULL;
    return matches_any(is_pattern ? filter : label_of("%s*", filter).text, scenario->name);
}

static bool is_selected(const bench_scenario *scenario, const bench_options *options) {
    for (char **filter = options->words; *filter; filter++)
        if (filter_selects(*filter, scenario, options))
            return true;
    return !options->words[0] && filter_selects("*", scenario, options);
}

static void check_filters(const bench_options *options) {
    for (char **filter = options->words; *filter; filter++) {
        size_t i = 0;
        while (i < scenario_count && !filter_selects(*filter, &scenarios[i], options))
            i++;
        if (i == scenario_count)
            bench_fail("no scenario matches '%s'; see fxbench --list (large ones need --all)",
                       *filter);
    }
}

static void resize(json_t *params, const bench_options *options) {
    if (!json_object_get(params, "n"))
        return;
    double size = number_at(params, "n");
    double task = number_at(params, "task_ns");
    if (task > 0 && json_object_get(options->overrides, "task_ns") &&
        !json_object_get(options->overrides, "n"))
        size = fmin(size, ceil(WORK_PER_TRIAL_NS / task) * number_at(params, "workers"));
    json_object_set_new(params, "n", json_sprintf("%.0f", fmax(1, size * options->scale)));
}

static bench_step make_step(const bench_scenario *scenario, const bench_options *options,
                            json_t *workers) {
    json_auto_t *declared = split_pairs(scenario->params);
    json_object_update_missing_new(declared, split_pairs("workers=2 pinning=default"));

    json_t *params = json_copy(declared);
    json_object_update_existing(params, options->overrides);
    if (workers)
        json_object_set(params, "workers", workers);
    resize(params, options);

    int rounds = scenario->rounds ? scenario->rounds : USUAL_ROUNDS;
    json_t *metrics = split_words(scenario->metrics);
    if (options->demo) {
        rounds = DEMO_ROUNDS;
        while (json_array_size(metrics) > 1)
            json_array_remove(metrics, 1);
    }
    return (bench_step){.scenario = scenario,
                        .params = params,
                        .metrics = metrics,
                        .rounds = options->rounds ? options->rounds : rounds,
                        .as_declared = json_equal(params, declared)};
}

static void check_overrides(const bench_plan *plan, json_t *overrides) {
    for (void *at = json_object_iter(overrides); at; at = json_object_iter_next(overrides, at)) {
        const char *key = json_object_iter_key(at);
        size_t i = 0;
        while (i < plan->count && !json_object_get(plan->steps[i].params, key))
            i++;
        if (i == plan->count)
            bench_fail("no chosen scenario has the parameter '%s'; see fxbench --list", key);
    }
}

bench_plan plan_make(const bench_options *options) {
    check_filters(options);
    size_t variants = options->workers ? json_array_size(options->workers) : 1;
    bench_plan plan = {.steps = bench_alloc(scenario_count * variants, sizeof(bench_step))};
    for (size_t i = 0; i < scenario_count; i++)
        for (size_t v = 0; v < variants && is_selected(&scenarios[i], options); v++)
            plan.steps[plan.count++] =
                make_step(&scenarios[i], options, json_array_get(options->workers, v));
    check_overrides(&plan, options->overrides);
    return plan;
}

void plan_free(bench_plan *plan) {
    for (size_t i = 0; i < plan->count; i++) {
        json_decref(plan->steps[i].params);
        json_decref(plan->steps[i].metrics);
    }
    free(plan->steps);
}
