/* A context is never changed, so handing one over takes only a reference. Setting a key makes
 * another, which shares the rest of its entries. */
#ifndef FX_TASK_CONTEXT_H
#define FX_TASK_CONTEXT_H

#include "core/base/cpu.h"
#include "core/base/record.h"

struct fx_values {
    _Atomic(size_t) references;
    size_t count;
    struct fx_entry *entries[];
};

void fx__values_free(fx_values *values);

/* Both accept NULL. */
FX_HOT fx_values *fx__values_retain(fx_values *values) {
    if (fx__unlikely(values))
        atomic_fetch_add(&values->references, 1);
    return values;
}

FX_HOT void fx__values_release(fx_values *values) {
    if (fx__unlikely(values) && atomic_fetch_sub(&values->references, 1) == 1)
        fx__values_free(values);
}

#endif
