/* Running work in its forker's floating-point mode, and passing its exception flags back. */
#ifndef FX_FORKJOIN_FP_SWITCH_H
#define FX_FORKJOIN_FP_SWITCH_H

#include "core/base/cpu.h"
#include "core/base/fp_mode.h"

#include <fastexec/task.h>

/* The thread's exception flags, as FE_ bits. Setting them never traps. */
uint16_t fx__fp_flags(void);
void fx__set_fp_flags(uint16_t wanted);

/* The thread may be a caller's, so its exception flags are kept. */
void fx__change_fp_mode(fx_fp_mode wanted);

/* Returns the mode it replaced. */
static inline fx_fp_mode fx__switch_fp_mode(fx_fp_mode wanted) {
    fx_fp_mode previous = fx__fp_mode();
    if (fx__unlikely(previous != wanted))
        fx__change_fp_mode(wanted);
    return previous;
}

/* A plain function that has been forked. It has its own mode, which costs its forker less than a
 * comparison with the seat's would. */
typedef struct __attribute__((may_alias)) {
    fx_run_fn fn;
    void *arg;
    fx_fp_snapshot mode;
} fx_forked_call;

static inline void fx__forked_call_set(fx_forked_call *call, fx_run_fn fn, void *arg) {
    call->fn = fn;
    call->arg = arg;
    fx__fp_snapshot(&call->mode);
}

/* The function may overwrite `call`. */
FX_HOT int fx__forked_call_run(const fx_forked_call *call) {
    fx_fp_mode wanted = fx__fp_mode_in(&call->mode), own = fx__switch_fp_mode(wanted);
    int error = call->fn(call->arg);
    if (fx__unlikely(own != wanted))
        fx__change_fp_mode(own);
    return error;
}

#endif
