/* The memory that the code under test allocates or maps. */
#include "tests/model/engine/engine.h"

#include <string.h>
#include <sys/mman.h>

enum {
    MOST_BLOCKS = 256,
    PAGE = 4096,
    ALIGNMENT = 128,
    LARGE = 16384
};

#define REGION_SIZE ((size_t)1 << 36)

typedef struct {
    char *start;
    size_t size;
    const void *caller;
    bool live, holds_stacks;
} block;

static block blocks[MOST_BLOCKS];
static unsigned block_count;

/* Two regions side by side: small blocks, then large ones. */
static char *heap;
static size_t small_used, large_used;

void heap_begin(void) {
    if (!heap)
        heap = mmap(NULL, 2 * REGION_SIZE, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (heap == MAP_FAILED)
        model_fail(MODEL_TOO_LARGE, "no address space for the heap");
    block_count = 0;
    small_used = large_used = 0;
}

void heap_check_leaks(void) {
    for (unsigned i = 0; i < block_count; i++)
        if (blocks[i].live)
            model_fail(MODEL_LEAK, "%zu bytes from code at %p", blocks[i].size, blocks[i].caller);
}

/* Leaves a gap after each block, so that running off its end is seen. */
static size_t take(size_t *used, size_t size, size_t alignment) {
    size_t offset = *used;
    *used += (size / alignment + 1) * alignment;
    if (*used > REGION_SIZE || block_count == MOST_BLOCKS)
        model_fail(MODEL_TOO_LARGE, "too much memory is allocated");
    return offset;
}

void *heap_allocate(size_t size, const void *caller) {
    char *start = size >= LARGE ? heap + REGION_SIZE + take(&large_used, size, PAGE)
                                : memset(heap + take(&small_used, size, ALIGNMENT), 0, size);
    blocks[block_count++] = (block){start, size, caller, true, false};
    return start;
}

static block *find_live(const void *address) {
    for (unsigned i = 0; i < block_count; i++)
        if ((uintptr_t)address - (uintptr_t)blocks[i].start < blocks[i].size ||
            address == blocks[i].start)
            return blocks[i].live ? &blocks[i] : NULL;
    return NULL;
}

void heap_free(void *start, const void *caller) {
    block *found = find_live(start);
    if (!found || found->start != start)
        model_fail(MODEL_BAD_MEMORY, "code at %p frees %p, which is not allocated", caller, start);
    memory_revoke(start, found->size, caller);
    found->live = false;
    if (found->holds_stacks)
        madvise(start, found->size, MADV_DONTNEED);
}

void heap_note_stack(const void *address) {
    block *found = find_live(address);
    REQUIRE(found);
    found->holds_stacks = true;
}

bool heap_is_dead(const void *address) {
    return (uintptr_t)address - (uintptr_t)heap < 2 * REGION_SIZE && !find_live(address);
}

void heap_undo_write(void *address, size_t size) {
    if ((uintptr_t)address - (uintptr_t)(heap + REGION_SIZE) < REGION_SIZE)
        memset(address, 0, size);
}
