/* Zeroed memory. Both kinds give NULL when there is none. */
#ifndef FX_BASE_MEMORY_H
#define FX_BASE_MEMORY_H

#include <stddef.h>

/* Aligned to a cache line. Give it to free(). */
void *fx__alloc_lines(size_t size);

/* Pages that cost memory only once touched. */
void *fx__map(size_t size);
void fx__unmap(void *pages, size_t size);

/* Gives the pages' memory back. They stay readable, but their content is lost. */
void fx__discard(void *pages, size_t size);

#endif
