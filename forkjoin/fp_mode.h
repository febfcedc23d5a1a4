/* A thread's floating-point control settings (rounding, flush-to-zero, traps) as one word. */
#ifndef FX_FORKJOIN_FP_MODE_H
#define FX_FORKJOIN_FP_MODE_H

#include <fenv.h>
#include <stdint.h>

typedef union {
    uint64_t word;
    femode_t mode;
} fx_fp_mode;

_Static_assert(sizeof(femode_t) <= sizeof(uint64_t), "a frame keeps the mode in one word");

static inline uint64_t fx__fp_mode(void) {
#ifdef __x86_64__
    /* What fegetmode() gives, less MXCSR's exception flags, which would make equal modes differ. */
    uint16_t x87;
    __asm__ volatile("fnstcw %0" : "=m"(x87));
    return x87 | (uint64_t)(__builtin_ia32_stmxcsr() & ~0x3fU) << 32;
#else
    fx_fp_mode current = {0};
    fegetmode(&current.mode);
    return current.word;
#endif
}

/* Returns the mode it replaced. */
static inline uint64_t fx__switch_fp_mode(uint64_t word) {
    uint64_t previous = fx__fp_mode();
    if (previous != word)
        fesetmode(&(fx_fp_mode){word}.mode);
    return previous;
}

#endif
