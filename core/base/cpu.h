/* What the protocols need to know of the processor. */
#ifndef FX_BASE_CPU_H
#define FX_BASE_CPU_H

#include <ck_pr.h>
#include <stdalign.h>

/* Two 64-byte lines, because prefetchers fetch them in pairs. */
#define FX_CACHE_LINE 128

/* For the few functions on which the cost of a task depends. */
#define FX_HOT __attribute__((always_inline)) static inline

#define fx__likely(condition) __builtin_expect(!!(condition), 1)
#define fx__unlikely(condition) __builtin_expect(!!(condition), 0)

static inline void fx__pause(void) {
    ck_pr_stall();
}

/* Fetches a line that we shall soon write. */
static inline void fx__prefetch_write(const void *address) {
#ifdef __x86_64__
    /* The builtin fetches for reading unless the whole build targets a newer CPU. */
    __asm__("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}

#endif
