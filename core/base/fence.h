/* A seq_cst fence split unevenly between a common side and a rare side. If one thread does
 * "store x, light fence, load y" and another "store y, heavy fence, load x", at least one sees the
 * other's store. */
#ifndef FX_BASE_FENCE_H
#define FX_BASE_FENCE_H

#include "core/base/cpu.h"

#include <stdatomic.h>
#include <stdbool.h>

/* Set by fx__process_init(), before any pool exists. Cleared for good if the kernel refuses. */
extern atomic_bool fx__membarrier_works;

static inline bool fx__has_membarrier(void) {
    /* Relaxed: pairs with the store in fx__heavy_fence(), whose callers allow for an old value. */
    return atomic_load_explicit(&fx__membarrier_works, memory_order_relaxed);
}

void fx__fence_init(void);
void fx__full_fence(void);

static inline void fx__light_fence(void) {
    if (fx__likely(fx__has_membarrier()))
        atomic_signal_fence(memory_order_seq_cst);
    else
        fx__full_fence();
}

/* Interrupts every CPU that runs this process: microseconds.
 *
 * It is false ever after the kernel has refused membarrier, as a sandbox that starts late does.
 * Light fences that follow that are real ones, but one from before it may still be unpaired. */
__attribute__((warn_unused_result)) bool fx__heavy_fence(void);

/* Whether heavy fences have begun to fail. */
bool fx__fence_is_lost(void);

#endif
