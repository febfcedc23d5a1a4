/** @file
 * Memory for a task's arguments. One thread makes those and another frees them, which is what
 * `malloc()` is slowest at. Blocks come from the cache that futures do. */
#ifndef FASTEXEC_BLOCK_H
#define FASTEXEC_BLOCK_H

#include <fastexec/version.h>

#include <stddef.h>

FX_BEGIN_DECLS

/** `size` bytes, aligned as by `malloc()`, to give to fx_block_free(). NULL if there are none. */
FX_API void *fx_block_new(size_t size);

/** Frees a block on any thread. `size` is what fx_block_new() was given. NULL is ignored. */
FX_API void fx_block_free(void *block, size_t size);

FX_END_DECLS

#endif
