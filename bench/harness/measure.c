#include "bench/harness/measure.h"

#include "bench/harness/child.h"
#include "bench/harness/machine.h"
#include "bench/harness/progress.h"
#include "bench/harness/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum {
    MAX_ARGUMENTS = 64,
    MAX_NEIGHBOURS = 256
};

/* Thawing wakes every thread of a process; this is ample for them to go back to sleep. */
static const int64_t SETTLE_NS = 2000000;

typedef struct {
    const json_t *entry;
    child process;
    json_t *trials; /* NULL once it has failed or withdrawn */
} runner;

typedef struct {
    const bench_step *step;
    json_t *pairs;     /* the parameters as key=value */
    json_t *failures;  /* borrowed */
    label right_check; /* "" until known */
    label witness;     /* who says so */
    int64_t warm_up;
    int64_t timeout;
} contest;

static long setting(const contest *run, const char *key) {
    return (long)number_at(run->step->params, key);
}

static void to_arguments(const json_t *words, char *arguments[static MAX_ARGUMENTS]) {
    BENCH_REQUIRE(json_array_size(words) < MAX_ARGUMENTS);
    for (size_t i = 0; i <= json_array_size(words); i++)
        arguments[i] = (char *)json_string_value(json_array_get(words, i));
}

static void launch(const contest *run, runner *who) {
    json_auto_t *words = json_copy(json_object_get(who->entry, "command"));
    json_array_append(words, json_object_get(who->entry, "workload"));
    json_array_append(words, json_object_get(who->entry, "name"));
    json_array_extend(words, run->pairs);
    char *arguments[MAX_ARGUMENTS];
    to_arguments(words, arguments);
    who->process = child_start(arguments, setting(run, "cpus"));
}

static void withdraw(runner *who) {
    json_decref(who->trials);
    who->trials = NULL;
    if (who->process.pid)
        child_finish(&who->process, 0);
}

static void disqualify(contest *run, runner *who, label cause) {
    json_t *message = json_sprintf("%s: %s %s", run->step->scenario->name,
                                   text_at(who->entry, "name"), cause.text);
    progress_clear();
    fprintf(stderr, "fxbench: %s\n", json_string_value(message));
    json_array_append_new(run->failures, message);
    withdraw(who);
}

static label explain_exit(int status) {
    if (WIFSIGNALED(status))
        return label_of("ended with the signal '%s'", strsignal(WTERMSIG(status)));
    return label_of("ended with status %d", WEXITSTATUS(status));
}

static void retire(contest *run, runner *who) {
    int status = child_finish(&who->process, run->timeout);
    if (status != 0)
        disqualify(run, who, explain_exit(status));
}

/* What is wrong with a trial's report, or "". */
static label find_fault(contest *run, const runner *who, const json_t *reply) {
    const char *check = text_at(reply, "check");
    if (!*check || !*text_at(reply, "ns") || number_at(reply, "ops") <= 0)
        return label_of("did not report all of ns, ops and check");
    if (!run->right_check.text[0]) {
        run->right_check = label_of("%s", check);
        run->witness = label_of("%s", text_at(who->entry, "name"));
    }
    if (strcmp(check, run->right_check.text) != 0)
        return label_of("computed %s, but %s has %s", check, run->witness.text,
                        run->right_check.text);
    return (label){""};
}

static json_t *to_metrics(json_t *reply, int64_t cpu_time, pid_t pid) {
    double operations = number_at(reply, "ops");
    json_t *metrics =
        json_pack("{sf sf sf}", "time", number_at(reply, "ns") / operations, "cpu",
                  (double)cpu_time / operations, "peak_bytes", bench_status_bytes(pid, "VmHWM"));
    for (void *at = json_object_iter(reply); at; at = json_object_iter_next(reply, at)) {
        const char *key = json_object_iter_key(at);
        json_object_set_new(metrics, key, json_real(number_at(reply, key)));
    }
    return metrics;
}

static void take_reply(contest *run, runner *who, const char *line, int64_t cpu_time, bool counts) {
    json_auto_t *reply = split_pairs(line);
    label fault = find_fault(run, who, reply);
    if (strcmp(line, "skip\n") == 0)
        withdraw(who);
    else if (fault.text[0])
        disqualify(run, who, fault);
    else if (counts)
        json_array_append_new(who->trials, to_metrics(reply, cpu_time, who->process.pid));
}

static void run_trial(contest *run, runner *who, bool counts) {
    if (!who->process.pid)
        launch(run, who);
    child *process = &who->process;
    child_thaw(process);
    bench_sleep_until(bench_now() + SETTLE_NS);

    int64_t cpu_before = child_cpu_time(process);
    fputs("run\n", process->input);
    fflush(process->input);
    char line[1024];
    if (!child_read_line(process, line, sizeof line, run->timeout)) {
        disqualify(run, who,
                   feof(process->output) ? explain_exit(child_finish(process, run->timeout))
                                         : label_of("did not finish a trial within --timeout"));
        return;
    }
    child_freeze(process);

    take_reply(run, who, line, child_cpu_time(process) - cpu_before, counts);
}

/*
 * By time, not by count: new threads take a while to spread over the CPUs, and a contender with
 * short trials would otherwise be measured before they have.
 */
static void warm_up(contest *run, runner *who) {
    int64_t deadline = bench_now() + run->warm_up;
    do
        run_trial(run, who, false);
    while (who->trials && bench_now() < deadline);
}

/* Round 0 warms up. Each round starts one contender later, so that none always goes first. */
static void run_rounds(contest *run, runner *runners, size_t count) {
    bool cold = setting(run, "cold") != 0;
    int last = run->step->rounds;
    for (int round = cold; round <= last; round++) {
        for (size_t turn = 0; turn < count; turn++) {
            runner *who = &runners[(turn + (size_t)round) % count];
            if (!who->trials)
                continue;
            progress_show(text_at(who->entry, "name"), round, last);
            if (round == 0)
                warm_up(run, who);
            else
                run_trial(run, who, true);
            if (who->trials && (cold || round == last))
                retire(run, who);
        }
    }
}

static void run_beside_neighbours(contest *run, runner *runners, size_t count) {
    child neighbours[MAX_NEIGHBOURS];
    long wanted = setting(run, "neighbours");
    if (wanted > MAX_NEIGHBOURS)
        bench_fail("neighbours must be at most %d", MAX_NEIGHBOURS);
    for (long i = 0; i < wanted; i++)
        neighbours[i] =
            child_start((char *[]){"/proc/self/exe", SPIN_FLAG, NULL}, setting(run, "cpus"));
    run_rounds(run, runners, count);
    for (long i = 0; i < wanted; i++)
        child_finish(&neighbours[i], 0);
}

static void prepare(contest *run) {
    json_t *params = run->step->params;
    for (void *at = json_object_iter(params); at; at = json_object_iter_next(params, at)) {
        const char *key = json_object_iter_key(at);
        json_array_append_new(run->pairs, json_sprintf("%s=%s", key, text_at(params, key)));
    }
    json_array_append_new(run->pairs, json_sprintf("steps_per_us=%ld", machine_steps_per_us()));
    if (!run->step->scenario->expect)
        return;
    char *arguments[MAX_ARGUMENTS];
    to_arguments(run->pairs, arguments);
    bench_use_params(arguments);
    run->right_check = label_of("%" PRIu64, run->step->scenario->expect());
    run->witness = label_of("the scenario");
    bench_use_params(NULL);
}

json_t *measure(const bench_step *step, const json_t *entrants, const bench_options *options,
                json_t *failures) {
    json_auto_t *pairs = json_array();
    contest run = {.step = step,
                   .pairs = pairs,
                   .failures = failures,
                   .warm_up = options->warm_up,
                   .timeout = options->timeout};
    prepare(&run);

    size_t count = json_array_size(entrants);
    runner *runners = bench_alloc(count, sizeof *runners);
    for (size_t i = 0; i < count; i++)
        runners[i] = (runner){.entry = json_array_get(entrants, i), .trials = json_array()};
    run_beside_neighbours(&run, runners, count);

    json_t *finishers = json_array();
    for (const runner *who = runners; who < runners + count; who++)
        if (who->trials)
            json_array_append_new(
                finishers, json_pack("{ss sO so}", "name", text_at(who->entry, "name"), "peer",
                                     json_object_get(who->entry, "peer"), "trials", who->trials));
    free(runners);
    return finishers;
}
