/* Runs rounds of the stress test, and names the seed of each that fails. A seed fixes the settings
 * and what each thread tries to do, but not the kernel's schedule. */
#include "tests/stress/round.h"
#include "tests/stress/trees.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    HANG_SECONDS = 100,
    MOST_FAILURES = 5
};

static _Noreturn void usage(FILE *to, int status) {
    fputs("usage: ./run soak [release | clang | asan | tsan] [OPTION...]\n"
          "  --time N[s|m|h]  how long to go on (default 60s)\n"
          "  --seed N         of the first round (default: from the clock)\n"
          "  --repeat         give every round that seed\n"
          "  --only KIND      of round: mix or trees (default: both, for each seed)\n",
          to);
    exit(status);
}

static double parse_seconds(const char *text) {
    char *unit;
    double number = strtod(text, &unit);
    if (unit == text || !(number >= 0) || !strchr("smh", *unit) || strlen(unit) > 1) {
        fprintf(stderr, "--time: '%s' is not a time such as 90s or 20m\n", text);
        exit(2);
    }
    return number * (*unit == 'h' ? 3600 : *unit == 'm' ? 60 : 1);
}

static uint64_t parse_seed(const char *text) {
    char *end;
    uint64_t seed = strtoull(text, &end, 10);
    if (end == text || *end) {
        fprintf(stderr, "--seed: '%s' is not a whole number\n", text);
        exit(2);
    }
    return seed;
}

typedef struct {
    const char *name;
    void (*run)(uint64_t seed);
} round_kind;

static const round_kind kinds[] = {{"mix", run_round}, {"trees", run_trees}};

static const round_kind *parse_kind(const char *text) {
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(text, kinds[i].name) == 0)
            return &kinds[i];
    fprintf(stderr, "--only: '%s' is neither mix nor trees\n", text);
    exit(2);
}

static bool passes(const round_kind *kind, uint64_t seed) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        alarm(HANG_SECONDS);
        kind->run(seed);
        exit(0);
    }
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    if (status != 0)
        printf("FAILED%s; to try again: --only %s --seed %" PRIu64 " --repeat\n",
               WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM ? " by hanging" : "", kind->name,
               seed);
    return status == 0;
}

int main(int argc, char **argv) {
    static const struct option options[] = {
        {"time", required_argument, NULL, 't'}, {"seed", required_argument, NULL, 's'},
        {"repeat", no_argument, NULL, 'r'},     {"only", required_argument, NULL, 'o'},
        {"help", no_argument, NULL, 'h'},       {NULL, 0, NULL, 0}};
    double seconds = 60;
    uint64_t first = (uint64_t)time(NULL) * 1000;
    bool repeat = false;
    const round_kind *only = NULL;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 't')
            seconds = parse_seconds(optarg);
        else if (option == 's')
            first = parse_seed(optarg);
        else if (option == 'r')
            repeat = true;
        else if (option == 'o')
            only = parse_kind(optarg);
        else
            usage(option == 'h' ? stdout : stderr, option == 'h' ? 0 : 2);
    }
    if (optind < argc)
        usage(stderr, 2);

    uint64_t rounds = 0;
    int failures = 0;
    int64_t start = fx_now();
    do {
        for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
            if (!only || only == &kinds[i])
                failures += !passes(&kinds[i], repeat ? first : first + rounds);
        rounds++;
    } while (failures < MOST_FAILURES && fx_now() - start < FX_SEC(seconds));
    printf("%" PRIu64 " rounds from seed %" PRIu64 ", %d failed\n", rounds, first, failures);
    return failures > 0;
}
