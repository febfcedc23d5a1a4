/* The floating-point control bits, inline because every fiber switch and steal compares them. */
#ifndef FX_BASE_FP_MODE_H
#define FX_BASE_FP_MODE_H

#include "core/base/cpu.h"

#include <stdint.h>

typedef uint64_t fx_fp_mode;

#ifdef __x86_64__

/* The registers as the processor stores them. Storing is cheap, but reading that back soon stalls.
 */
typedef struct {
    uint32_t sse;
    uint16_t x87;
} fx_fp_snapshot;

static inline void fx__fp_snapshot(fx_fp_snapshot *into) {
    __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(into->sse), "=m"(into->x87));
}

/* MXCSR without its exception flags, and above it the x87 control word. */
static inline fx_fp_mode fx__fp_mode_in(const fx_fp_snapshot *snapshot) {
    return (snapshot->sse & ~0x3fU) | (uint64_t)snapshot->x87 << 32;
}

static inline void fx__set_fp_mode(fx_fp_mode mode) {
    uint32_t sse = (uint32_t)mode;
    uint16_t x87 = (uint16_t)(mode >> 32);
    /* Another fiber's x87 flag would trap under a mode that unmasks it. */
    __asm__ volatile("ldmxcsr %0; fnclex; fldcw %1" : : "m"(sse), "m"(x87));
}

#else

typedef fx_fp_mode fx_fp_snapshot;

static inline void fx__fp_snapshot(fx_fp_snapshot *into) {
    __asm__ volatile("mrs %0, fpcr" : "=r"(*into));
}

static inline fx_fp_mode fx__fp_mode_in(const fx_fp_snapshot *snapshot) {
    return *snapshot;
}

static inline void fx__set_fp_mode(fx_fp_mode mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
}

#endif

static inline fx_fp_mode fx__fp_mode(void) {
    fx_fp_snapshot now;
    fx__fp_snapshot(&now);
    return fx__fp_mode_in(&now);
}

static inline void fx__use_fp_mode(fx_fp_mode now, fx_fp_mode wanted) {
    if (fx__unlikely(now != wanted))
        fx__set_fp_mode(wanted);
}

#endif
