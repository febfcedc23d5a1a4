/* Random trees of nested work, on every kind of executor at once. tree_plan.c makes one, and says
 * what each node may expect; tree_run.c runs it and checks that. */
#ifndef TESTS_STRESS_TREE_H
#define TESTS_STRESS_TREE_H

#include "tests/stress/dice.h"
#include "tests/support/executor_kit.h"

enum {
    MOST_NODES = 150,
    MOST_CHILDREN = 4
};

/* Work is only handed to an executor that comes no earlier in `tree.order`, since two pools that
 * wait for each other may deadlock by right. ELASTIC is last, and has a thread for every task. */
typedef enum {
    THREADS,
    FIBERS,
    FORKJOIN,
    ELASTIC,
    EXECUTORS
} executor_kind;

typedef enum {
    LEAF,
    GET,      /* submits each child, and gets it */
    SCOPE,    /* forks them, and joins */
    STEPS,    /* submits the first; the rest follow as steps, with inline steps between */
    ALL_OF,   /* submits them, and gets a combination */
    FALLBACK, /* its child is a step that a timeout sets off */
    BLOCKING, /* calls each on a thread pool, in either form */
    LOOP,
    GROUP,
    SHIELD,
    NODE_KINDS
} node_kind;

/* What happens to the tree. */
typedef enum {
    NOTHING,
    CANCEL,       /* the victim's children are cancelled by timers, or its scope times out */
    SHUTDOWN,     /* the victim shuts down the executor that it hands work to */
    SHUTDOWN_NOW, /* of the root's executor, from outside */
    EVENTS
} event;

typedef struct node {
    node_kind kind;
    int variant;          /* a scope's policy; for others, a choice among their forms */
    executor_kind own;    /* whose task it is, or is forked from */
    executor_kind target; /* where its children go */
    int64_t delay;
    int count;
    struct node *children[MOST_CHILDREN];

    struct node *context; /* what it must find there; itself if it sets that */
    struct node *inherited;
    bool is_forked;
    bool may_be_stopped;  /* else it runs to its end, and sees no interrupt */
    bool will_be_stopped; /* so a leaf waits for that, with no timeout */

    atomic_int runs, sets, releases;
} node;

extern struct tree {
    event event;
    node *victim;
    executor_kind order[EXECUTORS];
    int workers[EXECUTORS];
    int bulkheads[EXECUTORS]; /* if not 0, work goes through a queue of this concurrency */
    fx_priority priority;     /* of those */
    bool is_cramped;          /* THREADS has room for two tasks to wait, */
    fx_rejection rejection;   /* and this policy */
    int count;
    node nodes[MOST_NODES]; /* the first is the root */
} tree;

void plan_tree(dice *d);

/* Whether the executor may refuse this node's children, or drop them. */
bool may_be_refused(const node *parent);

#endif
