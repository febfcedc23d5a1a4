/* Memory for futures, recycled without a lock or the allocator. */
#ifndef FX_TASK_CACHE_H
#define FX_TASK_CACHE_H

#include <fastexec/future.h>

/* The room in a block for a queue's item, and in those for a future inside something larger. */
enum {
    FX_SMALL_BLOCK = 48,
    FX_LARGE_BLOCK = 176,
    FX_HUGE_BLOCK = 240
};

/* Each returns NULL if there is no memory. */
void *fx__small_block_new(void);
fx_future *fx__plain_block_new(void);
fx_future *fx__large_block_new(void);
fx_future *fx__huge_block_new(void);

void fx__small_block_free(void *block);
void fx__plain_block_free(fx_future *block);
void fx__large_block_free(fx_future *block);
void fx__huge_block_free(fx_future *block);

/* Frees the shared cache and the calling thread's, so that a test can count what is left. */
void fx__future_cache_trim(void);

#endif
