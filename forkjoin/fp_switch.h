/* Running work in its forker's floating-point mode. */
#ifndef FX_FORKJOIN_FP_SWITCH_H
#define FX_FORKJOIN_FP_SWITCH_H

#include "core/base/cpu.h"
#include "core/base/fp_mode.h"

#include <fenv.h>

/* Returns the mode it replaced. The thread may be a caller's, so its exception flags are kept. */
static inline fx_fp_mode fx__switch_fp_mode(fx_fp_mode wanted) {
    fx_fp_mode previous = fx__fp_mode();
    if (fx__unlikely(previous != wanted)) {
        int raised = fetestexcept(FE_ALL_EXCEPT);
        fx__set_fp_mode(wanted);
        fesetexcept(raised);
    }
    return previous;
}

#endif
