#include "tests/stress/stepped.h"

#include "tests/stress/dice.h"
#include "tests/stress/forks.h"
#include "tests/support/check.h"

#include <fastexec/fastexec.h>

typedef void (*leaf_fn)(void *);

FX_TASK(long, tree, int, depth, leaf_fn, leaf, void *, arg) {
    if (depth == 0) {
        leaf(arg);
        return 1;
    }
    FX_FORK(left, tree, depth - 1, leaf, arg);
    long right = FX_CALL(tree, depth - 1, leaf, arg);
    return FX_JOIN(left) + right;
}

void fork_tree(fx_forkjoin *pool, int depth, void (*leaf)(void *), void *arg) {
    CHECK(FX_RUN(pool, tree, depth, leaf, arg) == 1L << depth);
}

/* ---- Random nests. Results pass through plain memory, for ThreadSanitizer to judge. */

enum {
    MOST_CHILDREN = 6
};

typedef struct {
    uint64_t seed;
    int depth;
    int runs;
} node;

static int run_node(void *arg);

FX_TASK(node, typed_child, node, child) {
    run_node(&child);
    return child;
}

/* Joins in a rotated order. */
FX_VOID_TASK(typed_parent, node *, children, int, count, int, first) {
    FX_HANDLE(typed_child) handles[MOST_CHILDREN];
    for (int i = 0; i < count; i++)
        FX_FORK_AT(handles[i], typed_child, children[i]);
    for (int i = count; i > 0; i--)
        children[(first + i) % count] = FX_JOIN_AT(handles[(first + i) % count], typed_child);
}

static void run_range(size_t begin, size_t end, void *children) {
    for (size_t i = begin; i < end; i++)
        run_node((node *)children + i);
}

static void run_group(fx_forkjoin *pool, node *children, int count) {
    fx_group group;
    CHECK(fx_group_init(&group, pool) == 0);
    for (int i = 0; i < count; i++)
        CHECK(fx_group_fork(&group, run_node, &children[i]) == 0);
    CHECK(fx_group_join(&group) == 0);
}

static void run_children(fx_forkjoin *pool, dice *d, int depth) {
    node children[MOST_CHILDREN];
    int count = 2 + below(d, MOST_CHILDREN - 1);
    for (int i = 0; i < count; i++)
        children[i] = (node){roll(d), below(d, depth), 0};
    if (count == 2)
        CHECK(fx_parallel_join(pool, run_node, &children[0], run_node, &children[1]) == 0);
    else if (one_in(d, 3))
        CHECK(fx_parallel_for(pool, 0, (size_t)count, (size_t)below(d, 3), run_range, children) ==
              0);
    else if (one_in(d, 2))
        run_group(pool, children, count);
    else
        FX_RUN(pool, typed_parent, children, count, below(d, count));
    for (int i = 0; i < count; i++)
        CHECK(children[i].runs == 1);
}

static void nothing(void *unused) {
}

static int run_node(void *arg) {
    node *self = arg;
    dice d = {self->seed};
    if (self->depth > 0)
        run_children(NULL, &d, self->depth);
    else if (one_in(&d, 8))
        fx_sleep(below(&d, (int)FX_US(100)));
    else
        fork_tree(NULL, below(&d, 7), nothing, NULL);
    self->runs++;
    return 0;
}

/* A root is a child of nothing, so it has to be told its pool. */
typedef struct {
    fx_forkjoin *pool;
    dice dice;
} root;

static int run_root(void *arg) {
    root *self = arg;
    run_children(self->pool, &self->dice, 4);
    return 0;
}

static fx_future *submit(fx_forkjoin *pool, fx_run_fn fn, void *arg) {
    fx_future *future;
    CHECK(fx_forkjoin_submit_task(pool, &(fx_task){.run = fn, .arg = arg}, &future) == 0);
    return future;
}

static void await(fx_future *future) {
    CHECK(fx_future_get(future, FX_FOREVER, NULL) == 0);
    fx_future_release(future);
}

/* Forks while tasks of its own wait in the same worker's deque. */
static int submit_and_fork(void *arg) {
    root *self = arg;
    node leaves[MOST_CHILDREN];
    fx_future *futures[MOST_CHILDREN];
    int count = below(&self->dice, MOST_CHILDREN);
    for (int i = 0; i < count; i++) {
        leaves[i] = (node){roll(&self->dice), 0, 0};
        futures[i] = submit(self->pool, run_node, &leaves[i]);
    }
    run_root(self);
    for (int i = 0; i < count; i++) {
        await(futures[i]);
        CHECK(leaves[i].runs == 1);
    }
    return 0;
}

void fork_at_random(fx_forkjoin *pool, uint64_t seed, bool may_be_interrupted) {
    root self = {pool, {seed}};
    if (one_in(&self.dice, 6))
        CHECK(fx_forkjoin_limit(pool, 1 + below(&self.dice, 4), run_root, &self) == 0);
    else if (one_in(&self.dice, 5) && !may_be_interrupted)
        await(submit(pool, submit_and_fork, &self));
    else
        run_root(&self);
}
