/* A place to run on one thread: the thread's own stack, or a fiber's. Each keeps its floating-point
 * mode, and the sanitizers are told of every switch. */
#ifndef FX_FIBER_CONTEXT_H
#define FX_FIBER_CONTEXT_H

#include "core/base/cpu.h"
#include "core/base/fp_mode.h"
#include "core/base/sanitizers.h"

/* Zero will do for a thread's own. */
typedef struct {
    void *sp;
    fx_fp_mode fp_mode;
    struct fx_paused *paused; /* only under a sanitizer */
} fx_context;

/* switch.S. Both push the registers that a callee must keep, and store the stack pointer. */
void fx__switch_stack(void **save, void *sp);
void fx__enter_stack(void **save, void *top, void (*main)(void *), void *arg);

/* context.c. What the functions below do under a sanitizer. */
void fx__sanitized_switch(fx_context *from, fx_context *to);
void fx__sanitized_start(fx_context *from, fx_context *to, char *bottom, char *top,
                         void (*main)(void *), void *arg);
void fx__sanitized_arrive(fx_context *self);
_Noreturn void fx__sanitized_exit(fx_context *from, fx_context *to);

/* Returns when something switches back to `from`. */
static inline void fx__context_switch(fx_context *from, fx_context *to) {
    from->fp_mode = fx__fp_mode();
    fx__use_fp_mode(from->fp_mode, to->fp_mode);
    if (fx__is_sanitized())
        fx__sanitized_switch(from, to);
    else
        fx__switch_stack(&from->sp, to->sp);
}

/* The same, to a new context that calls main(arg) on the stack [bottom, top), in the mode of
 * `from`. `top` is aligned to 16. main() starts with fx__context_begin() and ends with
 * fx__context_exit(). */
static inline void fx__context_start(fx_context *from, fx_context *to, char *bottom, char *top,
                                     void (*main)(void *), void *arg) {
    from->fp_mode = fx__fp_mode();
    if (fx__is_sanitized())
        fx__sanitized_start(from, to, bottom, top, main, arg);
    else
        fx__enter_stack(&from->sp, top, main, arg);
}

static inline void fx__context_begin(fx_context *self) {
    if (fx__is_sanitized())
        fx__sanitized_arrive(self);
}

/* `from` must stay mapped until `to` is running. */
_Noreturn static inline void fx__context_exit(fx_context *from, fx_context *to) {
    fx__use_fp_mode(fx__fp_mode(), to->fp_mode);
    if (fx__is_sanitized())
        fx__sanitized_exit(from, to);
    fx__switch_stack(&from->sp, to->sp);
    __builtin_unreachable();
}

#endif
