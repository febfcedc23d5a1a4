#include "core/task/slab.h"

#include "core/base/memory.h"
#include "core/base/sanitizers.h"

#include <assert.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    /* Large enough to spread the cost of mapping, and small because one live block keeps it all. */
    SLAB_SIZE = 64 * 1024,
    /* Fresh pages cost about as much as the futures in them, so a program whose bursts come back
     * keeps more slabs than one that had a single burst. */
    LEAST_KEPT = (1 << 20) / SLAB_SIZE,
    MOST_KEPT = (16 << 20) / SLAB_SIZE
};

typedef struct fx_block_slab {
    LIST_ENTRY(fx_block_slab) link; /* in with_room, while it has a free block */
    fx_block_tag *free;             /* blocks that were given back */
    unsigned carved;                /* blocks from here on are free too */
    unsigned capacity, in_use;
} fx_block_slab;

bool fx__slabs_in_surplus(fx_slabs *slabs) {
    size_t kept = LEAST_KEPT + atomic_load(&slabs->missed);
    return atomic_load(&slabs->mapped) > MIN(kept, MOST_KEPT);
}

static void add_slab(fx_slabs *slabs, fx_block_slab *slab) {
    LIST_INSERT_HEAD(&slabs->with_room, slab, link);
    atomic_fetch_add(&slabs->mapped, 1);
    if (slabs->unmapped > 0) {
        slabs->unmapped--;
        atomic_fetch_add(&slabs->missed, 1);
    }
}

static fx_block_slab *new_slab(size_t room) {
    /* Populated, since every page is about to be written and one call is cheaper than 16 faults. */
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    fx_block_slab *slab = mmap(NULL, SLAB_SIZE, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (slab == MAP_FAILED)
        return NULL;
    fx__add_roots(slab, SLAB_SIZE);
    slab->capacity = (unsigned)((SLAB_SIZE - FX_CACHE_LINE) / (room + sizeof(fx_block_tag)));
    return slab;
}

static bool is_full(const fx_block_slab *slab) {
    return !slab->free && slab->carved == slab->capacity;
}

/* Carving reads no block, so its cache misses overlap, as those of walking a list cannot. */
static fx_block_tag *take_one(fx_block_slab *slab, size_t room) {
    fx_block_tag *block = slab->free;
    if (block) {
        slab->free = block->next;
        return block;
    }
    size_t at = FX_CACHE_LINE + slab->carved++ * (room + sizeof *block);
    block = (fx_block_tag *)((char *)slab + at + room);
    block->memory = slab;
    return block;
}

static fx_block_tag *take_from(fx_block_slab *slab, size_t room, unsigned *count) {
    fx_block_tag *first = NULL, **end = &first;
    unsigned taken = 0;
    for (; taken < *count && !is_full(slab); taken++) {
        *end = take_one(slab, room);
        end = &(*end)->next;
    }
    *end = NULL;
    slab->in_use += taken;
    if (is_full(slab))
        LIST_REMOVE(slab, link);
    *count = taken;
    return first;
}

fx_block_tag *fx__slabs_take(fx_slabs *slabs, size_t room, unsigned *count) {
    fx__lock(&slabs->lock);
    if (LIST_EMPTY(&slabs->with_room)) {
        fx__unlock(&slabs->lock);
        fx_block_slab *slab = new_slab(room);
        if (!slab)
            return NULL;
        fx__lock(&slabs->lock);
        add_slab(slabs, slab);
    }
    fx_block_tag *list = take_from(LIST_FIRST(&slabs->with_room), room, count);
    fx__unlock(&slabs->lock);
    return list;
}

/* Returns whether its slab is now out of the list, to be unmapped. */
static bool put_back(fx_slabs *slabs, fx_block_tag *block) {
    fx_block_slab *slab = block->memory;
    assert(slab->in_use > 0);
    if (is_full(slab))
        LIST_INSERT_HEAD(&slabs->with_room, slab, link);
    block->next = slab->free;
    slab->free = block;
    if (--slab->in_use > 0)
        return false;
    slab->free = NULL;
    slab->carved = 0;
    if (!fx__slabs_in_surplus(slabs))
        return false;
    LIST_REMOVE(slab, link);
    atomic_fetch_sub(&slabs->mapped, 1);
    slabs->unmapped++;
    return true;
}

void fx__slabs_give_back(fx_slabs *slabs, fx_block_tag *list) {
    fx__lock(&slabs->lock);
    for (fx_block_tag *next; list; list = next) {
        next = list->next;
        if (!put_back(slabs, list))
            continue;
        fx__unlock(&slabs->lock);
        fx__unmap_roots(list->memory, SLAB_SIZE);
        fx__lock(&slabs->lock);
    }
    fx__unlock(&slabs->lock);
}
