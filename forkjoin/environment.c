#include "forkjoin/environment.h"

#include "core/base/error.h"
#include "core/base/no_cancel.h"
#include "core/base/quantity.h"
#include "core/base/quote.h"
#include "core/base/thread.h"
#include "forkjoin/pool.h"
#include "topology/words.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MEBIBYTE (INT64_C(1) << 20)

static const fx_unit no_unit[] = {{{""}, 1}, {.size = 0}};
static const fx_unit sizes[] = {{{"b", "bytes"}, 1},
                                {{"k", "kb", "kib"}, 1 << 10},
                                {{"m", "mb", "mib"}, 1 << 20},
                                {{"g", "gb", "gib"}, 1 << 30},
                                {.size = 0}};
static const fx_unit times[] = {{{"ns", "nsec"}, 1},
                                {{"us", "usec", "\u00b5s", "\u03bcs"}, 1000},
                                {{"ms", "msec"}, 1000000},
                                {{"s", "sec"}, 1000000000},
                                {.size = 0}};

/* Each reader sets one field and returns 0, or leaves it and explains why. */

static int read_threads(const char *text, fx_forkjoin_config *config) {
    int64_t threads =
        fx__spells(text, "auto") ? fx__process_cpu_count() : fx__quantity(text, no_unit);
    if (threads < 1 || threads > FX_MAX_THREADS)
        return fx__fail(-EINVAL, "use a whole number from 1 to %d", FX_MAX_THREADS);
    config->parallelism = (int)threads;
    return 0;
}

/* OpenMP's list has an item for each level of nesting. */
static int read_openmp_threads(const char *text, fx_forkjoin_config *config) {
    char first[FX_QUOTED_SIZE];
    snprintf(first, sizeof first, "%.*s", (int)strcspn(text, ","), text);
    return read_threads(first, config);
}

static int check(fx_thread_settings settings) {
    fx_launcher *launcher;
    settings.threads = 1;
    settings.whole_process = true;
    int error = fx__launcher_create(&launcher, &settings);
    if (!error)
        fx__launcher_destroy(launcher);
    /* Any other error is not the value's fault, and the pool will meet it too. */
    return error == -EINVAL ? error : 0;
}

static int read_pinning(const char *text, fx_forkjoin_config *config) {
    /* As CPU lists these would put every worker on one CPU, but they probably mean off and on. */
    if (fx__spells(text, "0") || fx__spells(text, "1"))
        return fx__fail(-EINVAL, "use none, auto, compact, spread or a CPU list such as 0-3,8");
    int error = check((fx_thread_settings){.pinning = text});
    if (!error)
        config->pinning = text;
    return error;
}

static int read_stack_size(const char *text, fx_forkjoin_config *config) {
    int64_t bytes = fx__quantity(text, no_unit);
    /* A small bare number may mean kibibytes, as it does to OpenMP and ulimit. */
    if (bytes != 0 && bytes < MEBIBYTE)
        bytes = fx__quantity(text, sizes);
    if (bytes < 0)
        return fx__fail(-EINVAL, "use a size with its unit, such as 512K or 64M");
    int error = check((fx_thread_settings){.stack_size = (size_t)bytes});
    if (!error)
        config->stack_size = (size_t)bytes;
    return error;
}

static int read_spin(const char *text, fx_forkjoin_config *config) {
    if (fx__spells(text, "auto"))
        return 0;
    int64_t time = fx__quantity(text, no_unit) == 0 ? 0 : fx__quantity(text, times);
    if (time < 0)
        return fx__fail(-EINVAL, "use 0, or a time with its unit, such as 200us or 2ms");
    config->spin = time;
    return 0;
}

typedef enum {
    NUM_THREADS,
    OPENMP_THREADS,
    PINNING,
    STACK_SIZE,
    SPIN,
    VARIABLES
} variable;

static const struct {
    const char *name;
    int (*read)(const char *text, fx_forkjoin_config *config);
} variables[VARIABLES] = {{"FX_NUM_THREADS", read_threads},
                          {"OMP_NUM_THREADS", read_openmp_threads},
                          {"FX_PINNING", read_pinning},
                          {"FX_STACK_SIZE", read_stack_size},
                          {"FX_SPIN", read_spin}};

static bool is_at_default(variable which, const fx_forkjoin_config *config) {
    switch (which) {
    case PINNING:
        return !config->pinning || strcmp(config->pinning, FX_PIN_NONE) == 0;
    case STACK_SIZE:
        return config->stack_size == 0;
    case SPIN:
        return config->spin == FX_AUTO;
    default:
        return config->parallelism == FX_AUTO;
    }
}

static void report(variable which, const char *why) {
    /* A pool that could not be made is tried again. */
    static bool is_reported[VARIABLES];
    if (is_reported[which])
        return;
    is_reported[which] = true;
    char value[FX_QUOTED_SIZE] = "";
    fx__quote(value, "=", secure_getenv(variables[which].name));
    FX_NO_CANCEL();
    fprintf(stderr, "fastexec: ignoring %s%s: %s\n", variables[which].name, value, why);
}

/* Returns whether the variable had a value for `config`. */
static bool apply(variable which, fx_forkjoin_config *config) {
    const char *text = secure_getenv(variables[which].name);
    if (!text || fx__spells(text, "") || !is_at_default(which, config))
        return false;
    int error = variables[which].read(text, config);
    if (error)
        report(which, fx_error_detail());
    return !error;
}

static int create(fx_forkjoin **pool, fx_forkjoin_config settings) {
    if (settings.parallelism == FX_AUTO)
        settings.parallelism = fx__process_cpu_count();
    return fx__forkjoin_create(pool, &settings, true);
}

int fx__create_from_environment(fx_forkjoin **pool, const fx_forkjoin_config *config) {
    fx_forkjoin_config settings = *config;
    bool is_used[VARIABLES], any_is_used = false;
    for (variable which = 0; which < VARIABLES; which++)
        any_is_used |= is_used[which] = apply(which, &settings);
    int refusal = create(pool, settings);
    if (!refusal || !any_is_used)
        return refusal;

    /* The system may refuse values that look right: too many threads, or any pinning. */
    int error = create(pool, *config);
    char why[FX_DETAIL_SIZE];
    snprintf(why, sizeof why, "the pool could not start with it (%s)", strerrordesc_np(-refusal));
    for (variable which = 0; which < VARIABLES && !error; which++)
        if (is_used[which])
            report(which, why);
    return error;
}
