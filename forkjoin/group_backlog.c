#include "forkjoin/group_backlog.h"

#include "core/base/lock.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(fx_lock) == sizeof((fx_group *)0)->backlog_lock, "a group has room for it");

static fx_lock *lock_of(fx_group *group) {
    return (fx_lock *)&group->backlog_lock;
}

static void set_newest(fx_group *group, fx_backlog_block *block) {
    /* Relaxed: see fx__has_backlog(), the only reader without the lock. */
    __atomic_store_n(&group->backlog, block, __ATOMIC_RELAXED);
}

static fx_backlog_block *block_with_room(fx_group *group, size_t count) {
    fx_backlog_block *newest = group->backlog;
    if (newest && newest->count + count <= FX_BACKLOG_BLOCK)
        return newest;
    fx_backlog_block *block = malloc(sizeof *block);
    if (block) {
        block->older = newest;
        block->count = 0;
        set_newest(group, block);
    }
    return block;
}

bool fx__backlog_add(fx_group *group, const fx_forked_call *calls, size_t count) {
    fx__lock(lock_of(group));
    fx_backlog_block *block = block_with_room(group, count);
    if (block) {
        memcpy(block->calls + block->count, calls, count * sizeof *calls);
        block->count += count;
    }
    fx__unlock(lock_of(group));
    return block != NULL;
}

fx_backlog_block *fx__backlog_take(fx_group *group) {
    fx__lock(lock_of(group));
    fx_backlog_block *block = group->backlog;
    if (block)
        set_newest(group, block->older);
    fx__unlock(lock_of(group));
    return block;
}
