/* Makes a tree, and works out from the six rules what each node may expect. */
#include "tests/stress/tree.h"

enum {
    MOST_LEVELS = 6
};

struct tree tree;

static bool makes_tasks(const node *n) {
    return n->kind != LEAF && n->kind < LOOP;
}

static executor_kind choose_target(dice *d, const node *n) {
    /* Forked work may be on any thread, where it could be holding up any pool. */
    if (n->is_forked)
        return ELASTIC;
    int first = 0;
    while (tree.order[first] != n->own)
        first++;
    executor_kind target = one_in(d, 2) ? n->own : tree.order[first + below(d, EXECUTORS - first)];
    bool cannot_block = target == FIBERS || (target == THREADS && tree.is_cramped);
    return n->kind == BLOCKING && cannot_block ? ELASTIC : target;
}

static node *grow(dice *d, const node *parent, int level) {
    node *n = &tree.nodes[tree.count++];
    bool is_task = !parent || makes_tasks(parent);
    n->own = !parent ? tree.order[0] : is_task ? parent->target : parent->own;
    n->is_forked = !is_task && (parent->kind != SHIELD || parent->is_forked);
    n->inherited = parent ? parent->context : NULL;
    n->context = is_task && one_in(d, 3) ? n : n->inherited;
    n->kind = one_in(d, 4) ? SCOPE : (node_kind)below(d, NODE_KINDS);
    n->variant = below(d, 3);
    n->delay = ONE_OF(d, 1, FX_US(50), FX_US(300), FX_MS(2));
    n->target = choose_target(d, n);
    int wanted = n->kind == FALLBACK ? 1 : 1 + below(d, MOST_CHILDREN);
    while (n->kind != LEAF && level < MOST_LEVELS && n->count < wanted && tree.count < MOST_NODES)
        n->children[n->count++] = grow(d, n, level + 1);
    if (n->count == 0)
        n->kind = LEAF;
    return n;
}

bool may_be_refused(const node *parent) {
    if (!makes_tasks(parent))
        return false;
    if (tree.event == SHUTDOWN_NOW && parent->target == tree.order[0])
        return true;
    /* Rule 4. */
    if (tree.event == SHUTDOWN && parent->target == tree.victim->target)
        return parent->own != parent->target || (parent->kind != SCOPE && parent->kind != BLOCKING);
    /* Rule 6. */
    return tree.is_cramped && tree.rejection == FX_REJECT_ABORT && parent->target == THREADS &&
           parent->kind != FALLBACK;
}

/* Whether an interrupt of the node must reach its children. */
static bool passes_interrupt_on(const node *n) {
    /* Rule 2: beside a free worker, the get returns at the interrupt, and the node cancels. */
    if (n->kind == GET)
        return n->target == FIBERS || n->target == ELASTIC;
    /* Rule 1. */
    return n->kind == SCOPE || n->kind == BLOCKING || n->kind == LOOP || n->kind == GROUP;
}

static void foresee(node *n) {
    bool is_cut = tree.event == CANCEL && n == tree.victim;
    bool is_race = n->kind == SCOPE && n->variant == FX_SCOPE_FIRST_SUCCESS;
    for (int i = 0; i < n->count; i++) {
        node *child = n->children[i];
        child->may_be_stopped =
            n->kind != SHIELD && (n->may_be_stopped || is_cut || is_race || may_be_refused(n));
        child->will_be_stopped = is_cut || (n->will_be_stopped && passes_interrupt_on(n));
        foresee(child);
    }
}

static bool can_be_victim(const node *n) {
    if (tree.event == SHUTDOWN)
        return makes_tasks(n);
    /* A caller that runs the task itself has no chance to set a timer for it. */
    return n->kind == SCOPE || (n->kind == GET && !tree.is_cramped);
}

static void choose_victim(dice *d) {
    for (int tries = 0; tries < 20 && !tree.victim; tries++) {
        node *n = &tree.nodes[below(d, 1 + below(d, tree.count))];
        tree.victim = can_be_victim(n) ? n : NULL;
    }
    if (!tree.victim)
        tree.event = NOTHING;
}

void plan_tree(dice *d) {
    tree = (struct tree){.event = (event)below(d, EVENTS)};
    int first = below(d, ELASTIC), step = 1 + below(d, 2);
    for (int i = 0; i < ELASTIC; i++) {
        tree.order[i] = (executor_kind)((first + i * step) % ELASTIC);
        tree.workers[i] = one_in(d, 3) ? 1 : 1 + below(d, 8);
        /* The fibers stand for an executor that always has a free worker. */
        if (one_in(d, 3))
            tree.bulkheads[i] = i == FIBERS ? 4 * MOST_NODES : 2 + below(d, 4);
    }
    tree.priority = (fx_priority)below(d, 3);
    tree.order[ELASTIC] = ELASTIC;
    /* Under caller-runs it is not known beforehand whose task a node is. */
    tree.is_cramped = tree.event != SHUTDOWN && one_in(d, 3);
    bool may_run_on_caller = tree.event != SHUTDOWN_NOW && one_in(d, 2);
    tree.rejection = may_run_on_caller ? FX_REJECT_CALLER_RUNS : FX_REJECT_ABORT;
    node *root = grow(d, NULL, 0);
    if (tree.event == CANCEL || tree.event == SHUTDOWN)
        choose_victim(d);
    root->may_be_stopped = root->will_be_stopped = tree.event == SHUTDOWN_NOW;
    foresee(root);
}
