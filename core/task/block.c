/* The cache of blocks, for users. */
#include "core/task/cache.h"
#include "core/task/future.h"

#include <fastexec/block.h>

#include <stdlib.h>

_Static_assert(FX_HUGE_BLOCK % alignof(max_align_t) == 0, "blocks in a slab stay aligned");

void *fx_block_new(size_t size) {
    if (size <= sizeof(fx_future))
        return fx__plain_block_new();
    return size <= FX_HUGE_BLOCK ? fx__huge_block_new() : malloc(size);
}

void fx_block_free(void *block, size_t size) {
    if (!block)
        return;
    if (size <= sizeof(fx_future))
        fx__plain_block_free(block);
    else if (size <= FX_HUGE_BLOCK)
        fx__huge_block_free(block);
    else
        free(block);
}
