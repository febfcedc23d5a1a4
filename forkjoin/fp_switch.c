#include "forkjoin/fp_switch.h"

#include <fenv.h>

_Static_assert(FE_ALL_EXCEPT <= UINT16_MAX, "a frame has room for the flags");

uint16_t fx__fp_flags(void) {
    return (uint16_t)fetestexcept(FE_ALL_EXCEPT);
}

void fx__set_fp_flags(uint16_t wanted) {
    /* Writing the flags takes far longer than reading them. */
    int raised = fx__fp_flags();
    if (raised & ~wanted)
        feclearexcept(raised & ~wanted);
    if (wanted & ~raised)
        fesetexcept(wanted & ~raised);
}

void fx__change_fp_mode(fx_fp_mode wanted) {
    uint16_t raised = fx__fp_flags();
    fx__set_fp_mode(wanted);
    fx__set_fp_flags(raised);
}
