/* Zeroed memory. Both kinds give NULL when there is none. */
#ifndef FX_BASE_MEMORY_H
#define FX_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Aligned to a cache line. Give it to free(). */
void *fx__alloc_lines(size_t size);

/* Pages that cost memory only once touched, or at once under mlockall(). Never huge pages. */
void *fx__map(size_t size);
void fx__unmap(void *pages, size_t size);

/* The same, for pages that may hold the only pointer to something. */
void *fx__map_roots(size_t size);
void fx__unmap_roots(void *pages, size_t size);

/* Gives the pages' memory back, so that they read as zeros. False if they are locked in. */
bool fx__discard(void *pages, size_t size);

/* The same even if they are, where the kernel can. */
void fx__discard_locked(void *pages, size_t size);

/* The first address from `memory` on that has `alignment`, a power of two. */
static inline char *fx__align_up(char *memory, size_t alignment) {
    return memory + (-(uintptr_t)memory & (alignment - 1));
}

#endif
