/* The floating-point control bits, inline because every fiber switch and steal compares them. */
#ifndef FX_BASE_FP_MODE_H
#define FX_BASE_FP_MODE_H

#include <stdint.h>

typedef uint64_t fx_fp_mode;

#ifdef __x86_64__

/* MXCSR without its exception flags, and above it the x87 control word. */
static inline fx_fp_mode fx__fp_mode(void) {
    uint32_t sse;
    uint16_t x87;
    __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(sse), "=m"(x87));
    return (sse & ~0x3fU) | (uint64_t)x87 << 32;
}

static inline void fx__set_fp_mode(fx_fp_mode mode) {
    uint32_t sse = (uint32_t)mode;
    uint16_t x87 = (uint16_t)(mode >> 32);
    /* Another fiber's x87 flag would trap under a mode that unmasks it. */
    __asm__ volatile("ldmxcsr %0; fnclex; fldcw %1" : : "m"(sse), "m"(x87));
}

#else

static inline fx_fp_mode fx__fp_mode(void) {
    fx_fp_mode mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static inline void fx__set_fp_mode(fx_fp_mode mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
}

#endif

#endif
