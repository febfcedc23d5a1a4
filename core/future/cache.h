/* Memory for futures, recycled without a lock or the allocator. */
#ifndef FX_FUTURE_CACHE_H
#define FX_FUTURE_CACHE_H

/* Frees the shared cache and the calling thread's, so that a test can count what is left. */
void fx__future_cache_trim(void);

#endif
