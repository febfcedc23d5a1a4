#include "bench/harness/options.h"

#include "bench/driver/driver.h"
#include "bench/harness/text.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char usage[] =
    "Usage: fxbench [FLAGS] [SCENARIO...]     measure; a SCENARIO is a name, prefix or pattern\n"
    "       fxbench report FILE...            print saved results; later files update earlier\n"
    "       fxbench compare OLD NEW           mark the changes that are beyond the noise\n"
    "       fxbench chart FILE [SCENARIO...]  draw an SVG chart on stdout, with gnuplot\n"
    "\n"
    "What to run\n"
    "  --list             name the scenarios and their contenders\n"
    "  --demo             a few scenarios against the mutex baseline, briefly\n"
    "  --all              include the large scenarios\n"
    "  --peers            include the other libraries (see bench/peers/setup)\n"
    "  --only NAMES       only these contenders, such as fastexec,mutex or 'jdk*'\n"
    "  --rounds N         trials of each contender (default 9)\n"
    "  --warm-up TIME     repeat the first, discarded trial for this long (default 100ms)\n"
    "  --timeout TIME     give up on a trial after this long (default 60s)\n"
    "\n"
    "Your own load\n"
    "  --workers N[,N..]  threads in the pool (default 2); also --threads\n"
    "  --producers N      threads that submit\n"
    "  --capacity N       bound on the queue\n"
    "  --task TIME        length of a task, such as 0, 500ns, 10us or 1.5ms\n"
    "  --pinning HOW      none, auto, compact, spread or a CPU list such as 0-3,8\n"
    "  --scale X          multiply the size of each scenario\n"
    "  --set KEY=VALUE    any other parameter that --list shows\n"
    "\n"
    "Output\n"
    "  --brief            one line for each scenario\n"
    "  --markdown         the same, as a Markdown table\n"
    "  --json             everything, with the machine and each sample\n"
    "  --save FILE        also write the JSON to FILE\n";

static const struct option flags[] = {
    {"help", no_argument, NULL, 'h'},
    {"list", no_argument, NULL, 'l'},
    {"demo", no_argument, NULL, 'd'},
    {"all", no_argument, NULL, 'a'},
    {"peers", no_argument, NULL, 'e'},
    {"only", required_argument, NULL, 'o'},
    {"rounds", required_argument, NULL, 'r'},
    {"warm-up", required_argument, NULL, 'W'},
    {"warmup", required_argument, NULL, 'W'},
    {"timeout", required_argument, NULL, 'T'},
    {"workers", required_argument, NULL, 'w'},
    {"threads", required_argument, NULL, 'w'},
    {"producers", required_argument, NULL, 'p'},
    {"capacity", required_argument, NULL, 'c'},
    {"task", required_argument, NULL, 't'},
    {"pinning", required_argument, NULL, 'P'},
    {"scale", required_argument, NULL, 'x'},
    {"set", required_argument, NULL, 's'},
    {"brief", no_argument, NULL, 'b'},
    {"markdown", no_argument, NULL, 'm'},
    {"json", no_argument, NULL, 'j'},
    {"save", required_argument, NULL, 'S'},
    {0},
};

enum {
    MAX_THREADS = 4096,
    MAX_ROUNDS = 1000,
    MAX_CAPACITY = 1 << 28,
    MAX_SCALE = 1000
};

static const long MAX_SIZE = 1000000000000;

static long parse_count(const char *flag, const char *text, long most) {
    char *end;
    double value = strtod(text, &end);
    if (*end || !(value >= 1 && value <= (double)most) || value != floor(value))
        bench_fail("%s takes a whole number from 1 to %ld, not '%s'", flag, most, text);
    return (long)value;
}

static int64_t parse_time(const char *flag, const char *text) {
    static const struct {
        const char *name;
        double nanoseconds;
    } units[] = {{"ns", 1}, {"us", 1e3}, {"µs", 1e3}, {"μs", 1e3}, {"ms", 1e6}, {"s", 1e9}};
    char *unit;
    double value = strtod(text, &unit);
    if (unit != text && value >= 0) {
        unit += strspn(unit, " ");
        if (value == 0 && !*unit)
            return 0;
        for (size_t i = 0; i < sizeof units / sizeof *units; i++)
            if (strcasecmp(unit, units[i].name) == 0 && value * units[i].nanoseconds <= 3600e9)
                return llround(value * units[i].nanoseconds);
    }
    bench_fail("%s takes a time of up to an hour with its unit (ns, us, ms or s), not '%s'", flag,
               text);
}

static int64_t parse_timeout(const char *text) {
    int64_t timeout = parse_time("--timeout", text);
    if (timeout < 1000000)
        bench_fail("--timeout must be at least 1ms");
    return timeout;
}

static double parse_scale(const char *text) {
    char *end;
    double scale = strtod(text, &end);
    if ((*end && strcasecmp(end, "x") != 0) || !(scale > 0 && scale <= MAX_SCALE))
        bench_fail("--scale takes a number above 0 and up to %d, not '%s'", MAX_SCALE, text);
    return scale;
}

static json_t *parse_workers(const char *text) {
    json_t *counts = split_words(text);
    if (json_array_size(counts) == 0)
        bench_fail("--workers takes one or more counts, such as 4 or 1,2,4");
    for (size_t i = 0; i < json_array_size(counts); i++) {
        const char *count = json_string_value(json_array_get(counts, i));
        json_array_set_new(counts, i,
                           json_sprintf("%ld", parse_count("--workers", count, MAX_THREADS)));
    }
    return counts;
}

static void override_text(bench_options *options, const char *key, const char *value) {
    if (json_object_set_new(options->overrides, key, json_string(value)) != 0)
        bench_fail("the parameter '%s' and its value must be UTF-8 text", key);
}

static void override_number(bench_options *options, const char *key, long value) {
    override_text(options, key, label_of("%ld", value).text);
}

static void override_pair(bench_options *options, const char *pair) {
    const char *equals = strchr(pair, '=');
    if (!equals || equals == pair || !equals[1])
        bench_fail("--set takes KEY=VALUE, not '%s'", pair);
    label key = label_of("%.*s", (int)(equals - pair), pair);
    const char *value = equals + 1;
    if (strcmp(key.text, "workers") == 0)
        options->workers = parse_workers(value);
    else if (strcmp(key.text, "n") == 0)
        override_number(options, "n", parse_count("n", value, MAX_SIZE));
    else
        override_text(options, key.text, value);
}

static void apply_flag(bench_options *options, int flag, const char *value) {
    switch (flag) {
    case 'h':
        fputs(usage, stdout);
        exit(0);
    case 'l':
        options->list = true;
        break;
    case 'd':
        options->demo = true;
        break;
    case 'a':
        options->all = true;
        break;
    case 'e':
        options->peers = true;
        break;
    case 'o':
        options->only = value;
        break;
    case 'r':
        options->rounds = (int)parse_count("--rounds", value, MAX_ROUNDS);
        break;
    case 'W':
        options->warm_up = parse_time("--warm-up", value);
        break;
    case 'T':
        options->timeout = parse_timeout(value);
        break;
    case 'w':
        options->workers = parse_workers(value);
        break;
    case 'p':
        override_number(options, "producers", parse_count("--producers", value, MAX_THREADS));
        break;
    case 'c':
        override_number(options, "capacity", parse_count("--capacity", value, MAX_CAPACITY));
        break;
    case 't':
        override_number(options, "task_ns", parse_time("--task", value));
        break;
    case 'P':
        override_text(options, "pinning", value);
        break;
    case 'x':
        options->scale = parse_scale(value);
        break;
    case 's':
        override_pair(options, value);
        break;
    case 'b':
        options->format = FORMAT_BRIEF;
        break;
    case 'm':
        options->format = FORMAT_MARKDOWN;
        break;
    case 'j':
        options->format = FORMAT_JSON;
        break;
    case 'S':
        options->save = value;
        break;
    default: /* getopt has named the mistake */
        bench_fail("see fxbench --help");
    }
}

bench_options options_parse(int argc, char **argv) {
    bench_options options = {
        .overrides = json_object(), .scale = 1, .warm_up = 100000000, .timeout = 60000000000};
    for (int flag; (flag = getopt_long(argc, argv, "h", flags, NULL)) != -1;)
        apply_flag(&options, flag, optarg);
    if (options.demo && options.format == FORMAT_TABLE)
        options.format = FORMAT_BRIEF;
    if (options.demo && !options.peers && !options.only)
        options.only = "fastexec,mutex";
    options.words = argv + optind;
    return options;
}

void options_free(bench_options *options) {
    json_decref(options->overrides);
    json_decref(options->workers);
}
