/* What a model is written with. A model is an ordinary C function that uses the library, and is run
 * many times under different schedules. Every static variable starts afresh in each run.
 * docs/internals/model-checks.md says what is checked and how. */
#ifndef FX_MODEL_MODEL_H
#define FX_MODEL_MODEL_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    MODEL_PASSED,
    MODEL_ASSERTION,
    MODEL_RACE,
    MODEL_BAD_MEMORY,
    MODEL_LEAK,
    MODEL_DEADLOCK,
    MODEL_LIVELOCK,
    MODEL_TOO_LARGE, /* for the checker's tables */
    MODEL_CRASHED,
} model_verdict;

typedef struct model {
    const char *name;
    void (*body)(void);
    unsigned runs;
    model_verdict expected;
    struct model *next;
} model;

void model_register(model *entry);

/* A model that must end in `verdict` within that many runs. */
#define MODEL_EXPECTING(verdict, name, runs)                                                       \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void) {                               \
        static model entry = {#name, name, runs, verdict, 0};                                      \
        model_register(&entry);                                                                    \
    }                                                                                              \
    static void name(void)

#define MODEL(name, runs) MODEL_EXPECTING(MODEL_PASSED, name, runs)

__attribute__((noreturn, format(printf, 2, 3))) void model_fail(model_verdict verdict,
                                                                const char *format, ...);

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : model_fail(MODEL_ASSERTION, "%s:%d: %s", __FILE__, __LINE__, #condition))

/* A number below `limit`, which differs from run to run. */
unsigned model_choose(unsigned limit);

/* These two order memory as pthread_create() and pthread_join() do. */
int model_spawn(void (*body)(void *), void *arg);
void model_join(int index);

/* Lets other threads run, as a step of a task or of a polling loop. */
void model_yield(void);

/* From now until the run ends, mmap() fails half of the time. */
void model_fail_some_maps(void);

/* For this run, the kernel never refuses a membarrier that it has agreed to. */
void model_keep_membarrier(void);

/* An observer's tally. It orders no memory, so it cannot hide a missing barrier. */
typedef struct {
    int value;
} model_tally;

/* Both return the new value. */
int model_add(model_tally *tally, int amount);
int model_count(model_tally *tally);

int model_tallied(const model_tally *tally);

/* Blocks until the tally is at least `least`. */
void model_await(const model_tally *tally, int least);

/* A timeout this long never expires, so a wake lost under it shows as a deadlock. */
#define MODEL_NEVER (INT64_C(3600) * 1000000000)

#endif
