#include "core/base/fence.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

bool fx__has_membarrier;

void fx__fence_init(void) {
    fx__has_membarrier =
        syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

/* Out of line, because gcc's ThreadSanitizer refuses an inlined fence. Nothing is published
 * through these fences, so it loses nothing by ignoring them. */
__attribute__((noinline)) void fx__full_fence(void) {
    atomic_thread_fence(memory_order_seq_cst);
}

void fx__heavy_fence(void) {
    fx__full_fence();
    if (fx__has_membarrier)
        syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
}
