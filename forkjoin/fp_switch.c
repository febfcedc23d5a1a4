#include "forkjoin/fp_switch.h"

#include <fenv.h>

void fx__change_fp_mode(fx_fp_mode wanted) {
    int raised = fetestexcept(FE_ALL_EXCEPT);
    fx__set_fp_mode(wanted);
    fesetexcept(raised);
}
