/* A group's backlog: the children that wait without a frame, in a stack of blocks. */
#ifndef FX_FORKJOIN_GROUP_BACKLOG_H
#define FX_FORKJOIN_GROUP_BACKLOG_H

#include "forkjoin/fp_switch.h"

#include <fastexec/group.h>

enum {
    FX_BACKLOG_BLOCK = 256 /* children: enough to make the lock and the allocator rare */
};

typedef struct fx_backlog_block {
    struct fx_backlog_block *older;
    size_t count;
    fx_forked_call calls[FX_BACKLOG_BLOCK];
} fx_backlog_block;

/* Adds up to half a block of children. False, with none added, if there is no memory. */
bool fx__backlog_add(fx_group *group, const fx_forked_call *calls, size_t count);

/* Adds a child to `*own`, a block that only the caller knows, or NULL. That takes no lock until the
 * block is full, when it is handed in. False if there is no memory. */
bool fx__backlog_gather(fx_group *group, fx_backlog_block **own, const fx_forked_call *call);

/* Moves such a block to the backlog, and leaves `*own` NULL. */
void fx__backlog_hand_in(fx_group *group, fx_backlog_block **own);

/* Takes the newest block, for the caller to free. NULL if there is none. */
fx_backlog_block *fx__backlog_take(fx_group *group);

static inline bool fx__has_backlog(const fx_group *group) {
    /* Relaxed: only the owner's last look must be right, and it follows the joins of all that added
     * children. The lock hands over the blocks. */
    return __atomic_load_n(&group->backlog, __ATOMIC_RELAXED) != NULL;
}

#endif
