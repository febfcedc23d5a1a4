#include "core/base/fence.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

atomic_bool fx__membarrier_works;
static bool was_registered;

static bool membarrier(int command) {
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

/* Registering takes microseconds now, but milliseconds once there is a second thread. Doing it
 * again is free, and tells whether a sandbox has started since. */
__attribute__((constructor)) static void register_early(void) {
    membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

void fx__fence_init(void) {
    was_registered = membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    atomic_store(&fx__membarrier_works, was_registered);
}

/* Out of line, because gcc's ThreadSanitizer refuses an inlined fence. Nothing is published
 * through these fences, so it loses nothing by ignoring them. */
__attribute__((noinline)) void fx__full_fence(void) {
    atomic_thread_fence(memory_order_seq_cst);
}

bool fx__fence_is_lost(void) {
    return was_registered && !atomic_load(&fx__membarrier_works);
}

bool fx__heavy_fence(void) {
    fx__full_fence();
    if (atomic_load(&fx__membarrier_works) && !membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED))
        atomic_store(&fx__membarrier_works, false);
    return !fx__fence_is_lost();
}
