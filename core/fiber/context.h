/* A place to run on one thread: the thread's own stack, or a fiber's. Each keeps its floating-point
 * mode, and the sanitizers are told of every switch. */
#ifndef FX_FIBER_CONTEXT_H
#define FX_FIBER_CONTEXT_H

#include "core/base/cpu.h"
#include "core/base/fp_mode.h"
#include "core/fiber/sanitizers.h"

/* Zero will do for a thread's own. */
typedef struct {
    void *sp;
    fx_fp_mode fp_mode;
    fx_sanitizer_state sanitizer;
} fx_context;

/* switch.S. Both push the registers that a callee must keep, and store the stack pointer. */
void fx__switch_stack(void **save, void *sp);
void fx__enter_stack(void **save, void *top, void (*main)(void *), void *arg);

static inline void fx__use_fp_mode(fx_fp_mode now, fx_fp_mode wanted) {
    if (fx__unlikely(now != wanted))
        fx__set_fp_mode(wanted);
}

/* Returns when something switches back to `from`. */
static inline void fx__context_switch(fx_context *from, fx_context *to) {
    from->fp_mode = fx__fp_mode();
    fx__use_fp_mode(from->fp_mode, to->fp_mode);
    fx__sanitizer_leave(&from->sanitizer, &to->sanitizer, false);
    fx__switch_stack(&from->sp, to->sp);
    fx__sanitizer_arrive(&from->sanitizer);
}

/* The same, to a new context that calls main(arg) on the stack [bottom, top), in the mode of
 * `from`. `top` is aligned to 16. main() starts with fx__context_begin() and ends with
 * fx__context_exit(). */
static inline void fx__context_start(fx_context *from, fx_context *to, char *bottom, char *top,
                                     void (*main)(void *), void *arg) {
    from->fp_mode = fx__fp_mode();
    fx__sanitizer_create(&to->sanitizer, bottom, (size_t)(top - bottom));
    fx__sanitizer_leave(&from->sanitizer, &to->sanitizer, false);
    fx__enter_stack(&from->sp, top, main, arg);
    fx__sanitizer_arrive(&from->sanitizer);
}

static inline void fx__context_begin(fx_context *self) {
    fx__sanitizer_arrive(&self->sanitizer);
}

/* `from` must stay mapped until `to` is running. */
_Noreturn static inline void fx__context_exit(fx_context *from, fx_context *to) {
    fx__use_fp_mode(fx__fp_mode(), to->fp_mode);
    fx__sanitizer_leave(&from->sanitizer, &to->sanitizer, true);
    fx__switch_stack(&from->sp, to->sp);
    __builtin_unreachable();
}

#endif
