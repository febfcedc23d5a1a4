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

static fx_backlog_block *new_block(void) {
    fx_backlog_block *block = malloc(sizeof *block);
    if (block)
        block->count = 0;
    return block;
}

static void push(fx_group *group, fx_backlog_block *block) {
    block->older = group->backlog;
    set_newest(group, block);
}

static bool has_room(const fx_backlog_block *block, size_t count) {
    return block && block->count + count <= FX_BACKLOG_BLOCK;
}

static void append(fx_backlog_block *block, const fx_forked_call *calls, size_t count) {
    memcpy(block->calls + block->count, calls, count * sizeof *calls);
    block->count += count;
}

static fx_backlog_block *block_with_room(fx_group *group, size_t count) {
    if (has_room(group->backlog, count))
        return group->backlog;
    fx_backlog_block *block = new_block();
    if (block)
        push(group, block);
    return block;
}

bool fx__backlog_add(fx_group *group, const fx_forked_call *calls, size_t count) {
    fx__lock(lock_of(group));
    fx_backlog_block *block = block_with_room(group, count);
    if (block)
        append(block, calls, count);
    fx__unlock(lock_of(group));
    return block != NULL;
}

bool fx__backlog_gather(fx_group *group, fx_backlog_block **own, const fx_forked_call *call) {
    if (!*own)
        *own = new_block();
    fx_backlog_block *block = *own;
    if (!block)
        return false;
    append(block, call, 1);
    if (block->count == FX_BACKLOG_BLOCK)
        fx__backlog_hand_in(group, own);
    return true;
}

void fx__backlog_hand_in(fx_group *group, fx_backlog_block **own) {
    fx_backlog_block *block = *own;
    *own = NULL;
    fx__lock(lock_of(group));
    /* Merging keeps the blocks half full on average, however few each child adds. */
    bool merges = has_room(group->backlog, block->count);
    if (merges)
        append(group->backlog, block->calls, block->count);
    else
        push(group, block);
    fx__unlock(lock_of(group));
    if (merges)
        free(block);
}

fx_backlog_block *fx__backlog_take(fx_group *group) {
    fx__lock(lock_of(group));
    fx_backlog_block *block = group->backlog;
    if (block)
        set_newest(group, block->older);
    fx__unlock(lock_of(group));
    return block;
}
