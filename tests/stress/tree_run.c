/* Runs a tree. A broken rule is a failed check, or a round that never ends. */
#include "tests/stress/jitter.h"
#include "tests/stress/tree.h"
#include "tests/stress/trees.h"
#include "tests/support/queue_kit.h"

#include <errno.h>

enum {
    TREES = 4
};

static fx_executor *pools[EXECUTORS], *executors[EXECUTORS]; /* each a pool, or a queue on it */
static fx_forkjoin *forkjoin;
static const char key;
static atomic_int unfinished; /* nodes that have begun */

static int run_node(void *arg);

static int call_node(void *n, void **result) {
    return run_node(n);
}

static void check_context(node *expected) {
    CHECK(fx_context_get(&key) == expected);
    CHECK(!expected || expected->releases == 0);
}

static void release_context(void *n) {
    ((node *)n)->releases++;
}

/* `error` came of handing the child over or of waiting for it. */
static void check_outcome(const node *child, int error) {
    CHECK(error ? child->may_be_stopped : child->runs == 1);
}

static bool is_cut(const node *n) {
    return tree.event == CANCEL && n == tree.victim;
}

/* Gets the future, as a program would that leaves nothing running behind it. */
static int collect(fx_future *future) {
    int error = fx_future_get(future, FX_FOREVER, NULL);
    CHECK(error != -EDEADLK);
    fx_future_cancel(future, true);
    fx_future_error(future);
    fx_future_release(future);
    return error;
}

static fx_future *submit_child(node *n, int index) {
    fx_future *future = NULL;
    int error = fx_executor_submit(executors[n->target], call_node, n->children[index], &future);
    CHECK(!error || may_be_refused(n));
    return future;
}

/* ---- The kinds of node */

static void leaf(node *n) {
    if (n->will_be_stopped && n->variant > 0)
        CHECK(fx_sleep(FX_FOREVER) == -EINTR && fx_interrupted());
    else if (n->variant > 0)
        CHECK(fx_sleep(n->delay / 8) == 0 || n->may_be_stopped);
}

static void get(node *n) {
    fx_future *futures[MOST_CHILDREN];
    for (int i = 0; i < n->count; i++)
        if ((futures[i] = submit_child(n, i)) && is_cut(n))
            CHECK(fx_future_cancel_after(futures[i], n->delay) == 0);
    for (int i = 0; i < n->count; i++)
        if (futures[i])
            check_outcome(n->children[i], collect(futures[i]));
}

static void scope(node *n) {
    fx_scope *s;
    fx_scope_policy policy = (fx_scope_policy)n->variant;
    CHECK(fx_scope_open(&s, executors[n->target], policy, is_cut(n) ? n->delay : FX_FOREVER) == 0);
    int refusals = 0;
    for (int i = 0; i < n->count; i++)
        refusals += fx_scope_fork(s, call_node, n->children[i], NULL) != 0;
    CHECK(!refusals || may_be_refused(n));
    int error = fx_scope_join(s, NULL);
    CHECK(error != -EDEADLK && (!error || n->may_be_stopped || is_cut(n) || may_be_refused(n)));
    /* Rule 5. */
    CHECK(error || !refusals || (policy == FX_SCOPE_FIRST_SUCCESS && refusals < n->count));
    for (int i = 0; i < n->count && policy == FX_SCOPE_ALL_SUCCEED; i++)
        check_outcome(n->children[i], error);
    fx_scope_close(s);
}

static int then_check(void *n, void *input, void **result) {
    check_context(((node *)n)->context);
    return 0;
}

static int then_run(void *n, void *input, void **result) {
    return run_node(n);
}

static int then_submit(void *arg, void *input, fx_future **next) {
    node *n = arg;
    check_context(n->inherited);
    return fx_executor_submit(executors[n->own], call_node, n, next);
}

static void steps(node *n) {
    fx_future *last = submit_child(n, 0), *checked;
    if (!last)
        return;
    for (int i = 1; i < n->count; i++) {
        CHECK(fx_future_then(last, then_check, n, &checked) == 0);
        fx_future_release(last);
        node *child = n->children[i];
        CHECK((n->variant == 0 ? fx_future_compose(checked, then_submit, child, &last)
                               : fx_future_then_on(checked, executors[n->target], then_run, child,
                                                   &last)) == 0);
        fx_future_release(checked);
    }
    check_outcome(n->children[n->count - 1], collect(last));
}

static void all_of(node *n) {
    fx_future *futures[MOST_CHILDREN] = {0}, *all;
    size_t count = 0;
    for (int i = 0; i < n->count; i++)
        count += (futures[count] = submit_child(n, i)) != NULL;
    CHECK(fx_future_all_of(futures, count, &all) == 0);
    for (size_t i = 0; i < count; i++)
        fx_future_release(futures[i]);
    int error = collect(all);
    for (int i = 0; i < n->count && count == (size_t)n->count; i++)
        check_outcome(n->children[i], error);
}

static int recover_run(void *n, int error, void **result) {
    CHECK(fx_worker_index() >= 0); /* and so not on a timer thread */
    return run_node(n);
}

static void fallback(node *n) {
    fx_promise *promise;
    fx_future *reply, *step;
    CHECK(fx_promise_create(&promise, &reply) == 0);
    fx_step on_timeout = {
        .recover = recover_run, .arg = n->children[0], .executor = executors[n->target]};
    CHECK(fx_future_then_step(reply, &on_timeout, &step) == 0);
    CHECK(fx_future_cancel_after(reply, n->delay) == 0);
    check_outcome(n->children[0], collect(step));
    EVENTUALLY(fx_promise_is_cancelled(promise));
    fx_future_release(reply);
    fx_promise_release(promise);
}

static void blocking(node *n) {
    fx_executor *threads = executors[n->target];
    for (int i = 0; i < n->count; i++) {
        node *child = n->children[i];
        fx_task task = {.run = run_node, .arg = child};
        check_outcome(child, n->variant ? fx_call_blocking(threads, call_node, child, NULL)
                                        : fx_call_blocking_task(threads, &task, NULL));
    }
}

static void run_range(size_t begin, size_t end, void *n) {
    for (size_t i = begin; i < end; i++)
        run_node(((node *)n)->children[i]);
}

/* An interrupt leaves neither a loop nor a group half done. */
static void check_all_ran(const node *n) {
    for (int i = 0; i < n->count; i++)
        CHECK(n->children[i]->runs == 1);
}

static void loop(node *n) {
    CHECK(fx_parallel_for(forkjoin, 0, (size_t)n->count, 1, run_range, n) == 0);
    check_all_ran(n);
}

static void group(node *n) {
    fx_group g;
    CHECK(fx_group_init(&g, forkjoin) == 0);
    for (int i = 0; i < n->count; i++)
        CHECK(fx_group_fork(&g, run_node, n->children[i]) == 0);
    CHECK(fx_group_join(&g) == 0);
    check_all_ran(n);
}

static void shield(node *n) {
    for (int i = 0; i < n->count; i++)
        CHECK(fx_shield(run_node, n->children[i]) == 0);
    check_all_ran(n);
}

static int run_node(void *arg) {
    static void (*const kinds[NODE_KINDS])(node *) = {leaf,     get,      scope, steps, all_of,
                                                      fallback, blocking, loop,  group, shield};
    node *n = arg;
    unfinished++;
    CHECK(n->runs++ == 0);
    check_context(n->inherited);
    if (n->context == n) {
        CHECK(fx_context_set(&key, n, release_context) == 0);
        n->sets++;
    }
    if (tree.event == SHUTDOWN && n == tree.victim)
        CHECK(fx_executor_shutdown(executors[n->target]) == 0);
    kinds[n->kind](n);
    check_context(n->context);
    CHECK(n->may_be_stopped || !fx_interrupted());
    unfinished--;
    return 0;
}

/* ---- A round */

/* Only a step that was refused fails, and then its successors may be left with nobody to read it.
 */
static void check_failure(const fx_failure *failure, void *unused) {
    CHECK(failure->error == -ESHUTDOWN || failure->error == -EAGAIN);
}

static fx_executor *make_bulkhead(executor_kind kind) {
    bool is_cramped = kind == THREADS && tree.is_cramped;
    fx_queue_config config = queue_of(tree.bulkheads[kind], is_cramped ? 2 : 4096);
    config.priority = tree.priority;
    config.rejection = tree.rejection;
    return make_queue(pools[kind], config);
}

static void make_executors(void) {
    fx_executor_config threads = fx_preset_fixed(tree.workers[THREADS], tree.is_cramped ? 2 : 4096);
    fx_executor_config elastic = fx_preset_cached(4 * MOST_NODES);
    fx_fiber_config fibers = FX_FIBER_CONFIG_INIT;
    fx_forkjoin_config forks = FX_FORKJOIN_CONFIG_INIT;
    threads.rejection = tree.rejection;
    fibers.carriers = tree.workers[FIBERS];
    forks.parallelism = tree.workers[FORKJOIN];
    threads.on_failure = elastic.on_failure = fibers.on_failure = forks.on_failure = check_failure;
    pools[THREADS] = make(threads);
    pools[ELASTIC] = make(elastic);
    CHECK(fx_executor_create_fibers(&pools[FIBERS], &fibers) == 0);
    CHECK(fx_forkjoin_create(&forkjoin, &forks) == 0);
    pools[FORKJOIN] = fx_forkjoin_executor(forkjoin);
    for (executor_kind kind = 0; kind < EXECUTORS; kind++)
        executors[kind] = tree.bulkheads[kind] ? make_bulkhead(kind) : pools[kind];
}

/* Steps whose waiters were interrupted may still be to come, and forks still need their pool. */
static void end_executors(void) {
    for (int i = 0; i < EXECUTORS; i++)
        CHECK(fx_executor_await_idle(executors[tree.order[i]], FX_FOREVER) == 0);
    for (int i = 0; i < EXECUTORS; i++)
        if (tree.order[i] != FORKJOIN)
            CHECK(fx_executor_destroy(pools[tree.order[i]]) == 0);
    CHECK(fx_forkjoin_destroy(forkjoin) == 0);
    for (int i = 0; i < EXECUTORS; i++)
        if (tree.bulkheads[i])
            CHECK(fx_executor_destroy(executors[i]) == 0);
}

static void run_tree(void) {
    make_executors();
    node *root = tree.nodes;
    fx_future *future = submit_run(executors[root->own], run_node, root);
    if (tree.event == SHUTDOWN_NOW) {
        fx_sleep(root->delay);
        CHECK(fx_executor_shutdown_now(executors[root->own], NULL, NULL) == 0);
    }
    check_outcome(root, collect(future));
    end_executors();
    CHECK(unfinished == 0);
    for (node *n = root; n < root + tree.count; n++)
        EVENTUALLY(n->releases ==
                   n->sets); /* the shared timer thread may have the last reference */
}

void run_trees(uint64_t seed) {
    dice d = {seed};
    jitter_start(&d);
    for (int i = 0; i < TREES; i++) {
        plan_tree(&d);
        run_tree();
    }
}
