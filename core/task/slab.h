/* Memory for a burst of futures. malloc() returns only the top of its heap to the system, so one
 * cached block would keep a whole burst resident. Slabs can be unmapped one by one. */
#ifndef FX_TASK_SLAB_H
#define FX_TASK_SLAB_H

#include "core/base/cpu.h"
#include "core/base/lock.h"

#include <stddef.h>
#include <sys/queue.h>

/* Comes after a block's room, so that AddressSanitizer can watch all of that. */
typedef struct fx_block_tag {
    struct fx_block_tag *next;
    void *memory; /* its slab, or what malloc() gave */
} fx_block_tag;

/* The slabs for blocks of one size. Zero to start. */
typedef struct {
    alignas(FX_CACHE_LINE) fx_lock lock;
    LIST_HEAD(, fx_block_slab) with_room; /* under the lock */
    size_t unmapped; /* under the lock: slabs given up, and not yet needed again */
    /* Written under the lock. */
    _Atomic(size_t) mapped; /* slabs, full or not */
    _Atomic(size_t) missed; /* slabs that were given up and then needed again */
} fx_slabs;

/* Whether more are mapped than are worth keeping. Unused slabs are unmapped while this is true. */
bool fx__slabs_in_surplus(fx_slabs *slabs);

/* A list of 1 to *count blocks with `room` bytes before each tag, whose length it puts in *count.
 * NULL if there is no memory. */
fx_block_tag *fx__slabs_take(fx_slabs *slabs, size_t room, unsigned *count);

/* Takes back a list of blocks. */
void fx__slabs_give_back(fx_slabs *slabs, fx_block_tag *list);

/* A slab's first line is its header. A block from malloc() starts within its memory's first. */
static inline bool fx__is_in_slab(const fx_block_tag *tag, size_t room) {
    return (size_t)((const char *)tag - (const char *)tag->memory) >= FX_CACHE_LINE + room;
}

#endif
