#include "core/executor/children.h"

#include "core/executor/shift.h"

#include <errno.h>

int fx__executor_adopt(fx_executor *parent, fx_executor *child) {
    if (atomic_load(&parent->state) != FX_EXECUTOR_RUNNING)
        return -ESHUTDOWN;
    fx__executor_keep_open(parent);
    if (!parent->has_had_children) {
        parent->has_had_children = true;
        atomic_store(&parent->owner.in_family, true);
    }
    child->parent = parent;
    child->listings = 1;
    LIST_INSERT_HEAD(&parent->children, child, sibling);
    return 0;
}

/* Under the parent's lock. */
static void unlist(fx_executor *child) {
    if (--child->listings == 0)
        LIST_REMOVE(child, sibling);
}

void fx__executor_leave_parent(fx_executor *child) {
    fx_executor *parent = child->parent;
    fx__lock(&parent->lock);
    unlist(child);
    fx__unlock(&parent->lock);
    fx__executor_let_close(parent);
}

/* The child after `previous`, or the first if that is NULL. It stays in memory and in the list
 * until it is given back as `previous`. */
static fx_executor *next_child(fx_executor *parent, fx_executor *previous) {
    fx__lock(&parent->lock);
    fx_executor *child = previous ? LIST_NEXT(previous, sibling) : LIST_FIRST(&parent->children);
    if (child) {
        child->listings++;
        fx__owner_retain(&child->owner);
    }
    if (previous)
        unlist(previous);
    fx__unlock(&parent->lock);
    if (previous)
        fx__owner_release(&previous->owner);
    return child;
}

static void visit(fx_walk *walk, fx_executor *executor) {
    if (!fx__executor_keep_alive(executor))
        return;
    walk->at = executor;
    walk->visit(executor, &walk->viewer);
    fx__executor_let_end(executor);
}

static void walk_from(fx_walk *walk, fx_executor *executor) {
    if (!walk->children_first)
        visit(walk, executor);
    for (fx_executor *child = NULL;
         executor->has_had_children && (child = next_child(executor, child));)
        walk_from(walk, child);
    if (walk->children_first)
        visit(walk, executor);
}

void fx__walk_family(fx_walk walk) {
    fx_waiter *self = fx__waiter();
    walk.outer = self->walk;
    self->walk = &walk;
    fx__owner_retain(&walk.head->owner); /* a waiter may destroy it as soon as it terminates */
    walk_from(&walk, walk.head);
    fx__owner_release(&walk.head->owner);
    self->walk = walk.outer;
}

bool fx__holds_up(const fx_executor *executor) {
    for (const fx_walk *walk = fx__waiter()->walk; walk; walk = walk->outer)
        if (atomic_load(&walk->at->state) != FX_EXECUTOR_TERMINATED &&
            fx__is_within(&walk->at->owner, executor))
            return true;
    return fx__is_inside(executor);
}
