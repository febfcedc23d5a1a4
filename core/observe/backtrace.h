/* Backtraces of stacks other than the caller's, by the toolchain's own unwinder. */
#ifndef FX_OBSERVE_BACKTRACE_H
#define FX_OBSERVE_BACKTRACE_H

#include "core/base/call_site.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    FX_MOST_FRAMES = 64
};

typedef struct {
    size_t depth;
    bool is_cut;                     /* there were more frames */
    uintptr_t calls[FX_MOST_FRAMES]; /* an address in each call instruction, innermost first */
} fx_backtrace;

/* The callers of the site's function, out to its task's. It must not return meanwhile. */
void fx__backtrace_take(fx_backtrace *trace, const fx_call_site *site);

/* For tsearch(). */
int fx__backtrace_compare(const void *left, const void *right);

#endif
