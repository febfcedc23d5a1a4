#include "core/base/memory.h"

#include "core/base/cpu.h"
#include "core/base/sanitizers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifndef MADV_DONTNEED_LOCKED
#define MADV_DONTNEED_LOCKED 24 /* Linux 5.18 */
#endif

void *fx__alloc_lines(size_t size) {
    size_t whole = (size + FX_CACHE_LINE - 1) / FX_CACHE_LINE * FX_CACHE_LINE;
    void *memory = aligned_alloc(FX_CACHE_LINE, whole);
    return memory ? memset(memory, 0, whole) : NULL;
}

void *fx__map(size_t size) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    /* Else one touch may cost 2 MiB. A kernel that has no huge pages refuses this, harmlessly. */
    (void)madvise(pages, size, MADV_NOHUGEPAGE);
    return pages;
}

void fx__unmap(void *pages, size_t size) {
    /* Neighbouring mappings merge, and a process that has too many may not split one again. */
    if (munmap(pages, size) != 0)
        fx__discard(pages, size);
}

void *fx__map_roots(size_t size) {
    void *pages = fx__map(size);
    if (pages)
        fx__add_roots(pages, size);
    return pages;
}

void fx__unmap_roots(void *pages, size_t size) {
    fx__remove_roots(pages, size);
    fx__unmap(pages, size);
}

bool fx__discard(void *pages, size_t size) {
    return madvise(pages, size, MADV_DONTNEED) == 0;
}

void fx__discard_locked(void *pages, size_t size) {
    (void)madvise(pages, size, MADV_DONTNEED_LOCKED);
}
