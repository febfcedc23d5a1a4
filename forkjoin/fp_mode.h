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
    fx_fp_mode current = {0};
    fegetmode(&current.mode);
#ifdef __x86_64__
    /* MXCSR also holds the exception flags, which would make equal modes look different. */
    current.mode.__mxcsr &= ~0x3fU;
    current.word = current.mode.__control_word | (uint64_t)current.mode.__mxcsr << 32;
#endif
    return current.word;
}

/* Returns the mode it replaced. */
static inline uint64_t fx__switch_fp_mode(uint64_t word) {
    uint64_t previous = fx__fp_mode();
    if (previous != word)
        fesetmode(&(fx_fp_mode){word}.mode);
    return previous;
}

#endif
