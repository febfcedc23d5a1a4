/* Sets and lists of CPUs, by the kernel's numbers. */
#ifndef FX_TOPOLOGY_CPUS_H
#define FX_TOPOLOGY_CPUS_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The most that Linux can be built for. One cpu_set_t holds only 1024. */
enum {
    FX_MAX_CPUS = 8192
};

typedef struct {
    cpu_set_t bits[FX_MAX_CPUS / CPU_SETSIZE];
} fx_cpu_mask;

static inline bool fx__mask_has(const fx_cpu_mask *mask, unsigned cpu) {
    return CPU_ISSET_S(cpu, sizeof *mask, mask->bits);
}

static inline void fx__mask_add(fx_cpu_mask *mask, unsigned cpu) {
    CPU_SET_S(cpu, sizeof *mask, mask->bits);
}

static inline bool fx__mask_equal(const fx_cpu_mask *a, const fx_cpu_mask *b) {
    return CPU_EQUAL_S(sizeof *a, a->bits, b->bits);
}

static inline unsigned fx__mask_count(const fx_cpu_mask *mask) {
    return (unsigned)CPU_COUNT_S(sizeof *mask, mask->bits);
}

/* Reads a list such as "0-3,8" into `cpus`, which has room for FX_MAX_CPUS, in the order written.
 * Returns how many it names (at least 1), or -EINVAL with the cause written to `why`. */
int fx__cpu_list_parse(const char *text, const fx_cpu_mask *allowed, uint16_t *cpus, char *why,
                       size_t why_size);

#endif
