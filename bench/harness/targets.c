#include "bench/harness/targets.h"

#include "bench/harness/results.h"
#include "bench/harness/text.h"

#include <string.h>

static json_t *verdict(label goal, label measured, bool met) {
    return json_pack("{ss ss sb}", "goal", goal.text, "measured", measured.text, "met", met);
}

static label describe_goal(const bench_target *target, const char *unit) {
    const char *other = target->against;
    label slack = quantity_label(target->slack, unit);
    if (target->ratio == 0)
        return label_of("within %s of %s", slack.text, other);
    label margin = target->slack > 0 ? label_of(" (or within %s)", slack.text) : (label){""};
    if (target->ratio > 1)
        return label_of("%.3gx %s%s", target->ratio, other, margin.text);
    if (target->ratio == 1)
        return label_of("no worse than %s%s", other, margin.text);
    return label_of("within %.0f%% of %s%s", 100 / target->ratio - 100, other, margin.text);
}

/* NULL if either side is missing. */
static json_t *judge(const bench_target *target, const json_t *row) {
    const json_t *fastexec = row_best(row, "fastexec");
    if (!fastexec)
        return NULL;
    const char *unit = text_at(row, "unit");
    double ours = number_at(fastexec, "median");
    if (target->absolute)
        return verdict(label_of("at most %s", quantity_label(target->limit, unit).text),
                       quantity_label(ours, unit), ours <= target->limit);

    const json_t *other = row_best(row, target->against);
    if (!other)
        return NULL;
    double theirs = number_at(other, "median");
    bool by_ratio = target->ratio > 0 && theirs >= ours * target->ratio;
    bool by_slack = target->slack > 0 && ours - theirs <= target->slack;
    label measured = target->ratio > 0 && ours > 0 ? ratio_label(theirs / ours)
                                                   : quantity_label(ours - theirs, unit);
    return verdict(describe_goal(target, unit), measured, by_ratio || by_slack);
}

static json_t *either(const json_t *first, const json_t *second) {
    return verdict(label_of("%s or %s", text_at(first, "goal"), text_at(second, "goal")),
                   label_of("%s, %s", text_at(first, "measured"), text_at(second, "measured")),
                   json_is_true(json_object_get(first, "met")) ||
                       json_is_true(json_object_get(second, "met")));
}

void targets_judge(json_t *row, const bench_scenario *scenario, bool is_first_metric) {
    json_t *verdicts = json_object_get(row, "targets");
    bool judged_previous = false;
    for (size_t i = 0; i < BENCH_MAX_TARGETS; i++) {
        const bench_target *target = &scenario->targets[i];
        bool applies = (target->against || target->absolute) &&
                       (target->metric ? strcmp(target->metric, text_at(row, "metric")) == 0
                                       : is_first_metric);
        json_auto_t *outcome = applies ? judge(target, row) : NULL;
        size_t last = json_array_size(verdicts) - 1;
        if (outcome && target->or_previous && judged_previous)
            json_array_set_new(verdicts, last, either(json_array_get(verdicts, last), outcome));
        else if (outcome)
            json_array_append(verdicts, outcome);
        judged_previous = outcome != NULL;
    }
}
