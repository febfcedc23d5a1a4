/* What a file in bench/scenarios needs to declare a scenario. See docs/benchmarking.md. */
#ifndef BENCH_SCENARIO_H
#define BENCH_SCENARIO_H

#include "bench/driver/driver.h"

/* Values for bench_target.against: the best of several contenders. */
#define BENCH_BEST_PEER "the best peer"   /* of the external drivers */
#define BENCH_BEST_RIVAL "the best rival" /* of all whose name does not begin with fastexec */

/* For bench_target.ratio: at most this many percent more than the other. */
#define BENCH_WITHIN(percent) (100.0 / (100.0 + (percent)))

/* The target wherever scheduling is the cost and there is a peer. */
#define BENCH_TWICE_PEERS                                                                          \
    { .against = BENCH_BEST_PEER, .ratio = 2 }

enum {
    BENCH_TEXT_SIZE = 128,
    BENCH_MAX_TARGETS = 6
};

/* A claim about the median of the contender "fastexec". In every metric, less is better. */
typedef struct {
    const char *metric;  /* default: the scenario's first */
    const char *against; /* a contender, or a pattern for the best of several */
    double ratio;        /* met when theirs / ours is at least this, */
    double slack;        /* or when ours - theirs is at most this, if it is set */
    bool absolute;       /* instead, met when ours is at most `limit` */
    double limit;
    bool or_previous; /* this target and the one before it count as one: either will do */
} bench_target;

typedef enum {
    BENCH_USUAL,
    BENCH_DEMO,  /* also part of --demo */
    BENCH_LARGE, /* runs only with --all, or when named in full */
} bench_tier;

typedef struct {
    const char *name;         /* "group/case" */
    const char *summary;      /* one line, for people */
    const char *workload;     /* every contender that does this workload takes part, */
    const char *only;         /* if it matches one of these patterns (default: all) */
    const char *without;      /* and none of these */
    const char *params;       /* "n=1000 producers=4"; workers=2 and pinning=default are implied */
    const char *metrics;      /* default "time" */
    uint64_t (*expect)(void); /* the right result; if NULL, the contenders must agree */
    int rounds;               /* default 9 */
    bench_tier tier;
    bench_target targets[BENCH_MAX_TARGETS];
} bench_scenario;

/* Formats a string that lasts until the end of the enclosing block. */
#define BENCH_TEXT(...) bench_format((char[BENCH_TEXT_SIZE]){0}, __VA_ARGS__)
__attribute__((format(printf, 2, 3))) const char *bench_format(char text[static BENCH_TEXT_SIZE],
                                                               const char *format, ...);

/* Copies the scenario and its strings, so a loop may build them with BENCH_TEXT(). */
void bench_add_scenario(const bench_scenario *scenario);

#define BENCH_SCENARIO(...)                                                                        \
    BENCH_AT_START {                                                                               \
        bench_add_scenario(&(bench_scenario){__VA_ARGS__});                                        \
    }

#endif
