/* A seq_cst fence split unevenly between a common side and a rare side. If one thread does
 * "store x, light fence, load y" and another "store y, heavy fence, load x", at least one sees the
 * other's store. */
#ifndef FX_BASE_FENCE_H
#define FX_BASE_FENCE_H

#include "core/base/cpu.h"

#include <stdatomic.h>
#include <stdbool.h>

/* Whether the kernel gives us membarrier. Fixed by fx__process_init(), before any pool exists. */
extern bool fx__has_membarrier;

void fx__fence_init(void);
void fx__full_fence(void);

static inline void fx__light_fence(void) {
    if (fx__likely(fx__has_membarrier))
        atomic_signal_fence(memory_order_seq_cst);
    else
        fx__full_fence();
}

/* Interrupts every CPU that runs this process: microseconds. */
void fx__heavy_fence(void);

#endif
