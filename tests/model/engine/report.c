/* The last steps of a run, printed when it fails. */
#include "tests/model/engine/engine.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    KEPT = 1024
};

typedef struct {
    const model_site *site;
    const volatile void *address;
    uint64_t value;
    int thread;
    bool stale;
} step;

bool report_quiet;

static step steps[KEPT];
static unsigned step_count, current_run;

const char *report_operation(model_operation operation) {
    static const char *const names[] = {
        "load", "store", "exchange", "add",   "sub",          "and",  "or",
        "xor",  "cas",   "weak_cas", "fence", "signal_fence", "call",
    };
    return names[operation];
}

const char *report_order(int order) {
    static const char *const names[] = {"relaxed", "consume", "acquire",
                                        "release", "acq_rel", "seq_cst"};
    return names[order];
}

void report_begin(unsigned run) {
    current_run = run;
    step_count = 0;
}

void report_step(const model_site *site, const volatile void *address, uint64_t value, bool stale) {
    steps[step_count++ % KEPT] = (step){site, address, value, schedule_current, stale};
}

static void print_step(const step *taken) {
    const model_site *site = taken->site;
    printf("  thread %d  %s:%d %s", taken->thread, site->file, site->line, site->function);
    if (taken->address)
        printf(": %s %s (%p) = %#" PRIx64 "%s", report_operation(site->operation), site->object,
               (void *)taken->address, taken->value, taken->stale ? " STALE" : "");
    putchar('\n');
}

void model_fail(model_verdict verdict, const char *format, ...) {
    if (!report_quiet) {
        for (unsigned i = step_count > KEPT ? step_count - KEPT : 0; i < step_count; i++)
            print_step(&steps[i % KEPT]);
        printf("run %u, thread %d: ", current_run, schedule_current);
        va_list args;
        va_start(args, format);
        vprintf(format, args);
        va_end(args);
        putchar('\n');
    }
    fflush(stdout);
    _Exit((int)verdict);
}
