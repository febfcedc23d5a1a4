/* What the threads of a round do to the executor, and what its tasks do. */
#include "tests/stress/forks.h"
#include "tests/stress/ledger.h"
#include "tests/stress/round.h"

enum {
    SHELVES = 32,
    MOST_DEPTH = 2,
    MOST_SUBTASKS = 5,
    MOST_IN_BATCH = 300,
    PLANNED_FAILURE = 7
};

/* Handles wait here for another thread to deal with. */
static _Atomic(entry *) shelves[SHELVES];

static int64_t short_time(dice *d) {
    return ONE_OF(d, 0, 1, FX_US(5), FX_US(60), FX_US(300));
}

/* ---- Handles */

static void get(entry *e, int64_t timeout) {
    void *result = e;
    int error = fx_future_get(e->future, timeout, &result);
    if (error == 0 || error == FX_FAILED)
        CHECK(e->runs == 1 && result == e && fx_future_error(e->future) == e->error);
    else
        CHECK(error == -ECANCELED || error == -ETIMEDOUT || (error == -EINTR && fx_interrupted()) ||
              (error == -EDEADLK && plan.is_serial && fx_worker_index() >= 0));
    e->failure_read |= error == FX_FAILED;
}

static void dispose(entry *e, dice *d, bool may_wait) {
    if (plan.weights[COMPOSE] && !e->error && one_in(d, 3))
        compose(e->future, d);
    if (e->timing >= PERIODIC || one_in(d, plan.cancel_odds)) {
        if (plan.weights[SCHEDULE] && one_in(d, 3)) {
            CHECK(fx_future_cancel_after(e->future, short_time(d)) == 0);
            e->may_be_cancelled = true;
        } else {
            e->may_be_cancelled = fx_future_cancel(e->future, one_in(d, 2));
            CHECK(fx_future_state(e->future) != FX_FUTURE_PENDING);
        }
    }
    if (one_in(d, 2))
        get(e, may_wait && one_in(d, 4) ? FX_FOREVER : ONE_OF(d, 0, 0, 0, FX_US(20)));
    fx_future_release(e->future);
}

static void shelve(entry *e, dice *d) {
    entry *older = atomic_exchange(&shelves[below(d, SHELVES)], e);
    if (older)
        dispose(older, d, e->depth == 0);
}

/* ---- Tasks */

static entry *offer(dice *d, int depth, timing when, bool has_handle);
static void offer_batch(dice *d, int depth, int most);
static void use_scope(dice *d);

/* The child neither forks nor submits, so the wait must end. */
static void await_child(dice *d) {
    entry *child = offer(d, MOST_DEPTH, AT_ONCE, true);
    if (child) {
        get(child, FX_FOREVER);
        fx_future_release(child->future);
    }
}

static void keep_busy(const entry *e, dice *d) {
    int choice = below(d, e->depth < MOST_DEPTH && e->timing != PERIODIC ? 8 : 2);
    if (choice == 0)
        wait_somehow(d, short_time(d));
    else if (choice == 1)
        fx_yield();
    else if (choice == 2)
        await_child(d);
    else if (choice == 3 && plan.weights[FORK])
        fork_at_random(plan.forkjoin, roll(d), e->has_handle || plan.ending == SHUTDOWN_NOW);
    else if (choice == 4 && plan.weights[SCOPE])
        use_scope(d);
    else if (choice == 7)
        offer_batch(d, MOST_DEPTH, one_in(d, 10) ? MOST_IN_BATCH : 8);
    else
        for (int children = below(d, 4); children > 0; children--)
            offer(d, e->depth + 1, AT_ONCE, false);
}

static int run(void *arg) {
    entry *e = arg;
    ledger_run(e);
    dice d = {e->seed};
    if (one_in(&d, plan.busy_odds))
        keep_busy(e, &d);
    ledger_ran(e);
    return e->error;
}

static int call(void *arg, void **result) {
    *result = arg;
    return run(arg);
}

static int hand_over(entry *e, dice *d) {
    fx_task task = {.arg = e, .cleanup = e->has_cleanup ? ledger_cleanup : NULL};
    fx_future **handle = e->has_handle ? &e->future : NULL;
    if (handle)
        task.call = call;
    else
        task.run = run;
    if (e->timing == PERIODIC) {
        fx_periodic timetable = {short_time(d), FX_US(500) + short_time(d), below(d, 3), false};
        return fx_executor_schedule_periodic(plan.executor, &task, &timetable, handle);
    }
    if (e->timing != AT_ONCE) {
        int64_t delay = e->timing == DELAYED ? short_time(d) : ONE_OF(d, FX_SEC(3600), FX_FOREVER);
        return fx_executor_schedule_task(plan.executor, &task, delay, handle);
    }
    if (one_in(d, 30))
        return fx_executor_submit_timed(plan.executor, &task, short_time(d), handle);
    if (!handle && !task.cleanup)
        return fx_executor_execute(plan.executor, run, e);
    return fx_executor_submit_task(plan.executor, &task, handle);
}

static entry *new_entry(dice *d, int depth, timing when, bool has_handle) {
    entry *e = ledger_open();
    if (!e)
        return NULL;
    e->seed = roll(d);
    e->depth = depth;
    e->timing = when;
    e->error = one_in(d, 16) ? PLANNED_FAILURE : 0;
    e->has_handle = has_handle;
    e->has_cleanup = when != AT_ONCE || one_in(d, has_handle ? 1 : 4);
    return e;
}

static void close_entry(entry *e, int result, long before) {
    CHECK(result == 0 || result == -EAGAIN || result == -ETIMEDOUT ||
          (result == -ESHUTDOWN && plan.ending != AT_REST) ||
          (e->depth > 0 && (result == -EDEADLK || result == -EINTR)));
    ledger_close(e, result, before);
}

/* Returns NULL if the task was refused. */
static entry *offer(dice *d, int depth, timing when, bool has_handle) {
    entry *e = new_entry(d, depth, when, has_handle);
    if (!e)
        return NULL;
    long before = ledger_offering();
    close_entry(e, hand_over(e, d), before);
    return e->accepted ? e : NULL;
}

static void offer_batch(dice *d, int depth, int most) {
    void *entries[MOST_IN_BATCH] = {0};
    size_t count = 0, accepted;
    long before = 0;
    for (entry *e; most > 0 && (e = new_entry(d, depth, AT_ONCE, false)); most -= 1 + below(d, 2)) {
        e->has_cleanup = false;
        long gone = ledger_offering();
        before = count ? before : gone;
        entries[count++] = e;
    }
    int error = fx_executor_execute_batch(plan.executor, run, entries, count, &accepted);
    CHECK((error == 0) == (accepted == count));
    for (size_t i = 0; i < count; i++)
        close_entry(entries[i], i < accepted ? 0 : error, before);
}

/* ---- Scopes */

/* Its subtasks neither fork nor submit, and only the first may fail. */
static entry *fork_subtask(fx_scope *scope, dice *d, bool is_first) {
    entry *e = new_entry(d, MOST_DEPTH, AT_ONCE, true);
    if (!e)
        return NULL;
    e->error = is_first && one_in(d, 3) ? PLANNED_FAILURE : 0;
    e->has_cleanup = one_in(d, 2);
    e->may_be_cancelled = true;
    fx_task task = {.call = call, .arg = e, .cleanup = e->has_cleanup ? ledger_cleanup : NULL};
    long before = ledger_offering();
    close_entry(e, fx_scope_fork_task(scope, &task, NULL), before);
    return e;
}

static void use_scope(dice *d) {
    entry *subtasks[MOST_SUBTASKS];
    fx_scope *scope;
    int64_t timeout = plan.weights[SCHEDULE] && one_in(d, 2) ? short_time(d) : FX_FOREVER;
    CHECK(fx_scope_open(&scope, plan.executor, below(d, 3), timeout) == 0);
    int count = 1 + below(d, MOST_SUBTASKS);
    for (int i = 0; i < count; i++)
        subtasks[i] = fork_subtask(scope, d, i == 0);
    if (one_in(d, 8))
        fx_scope_cancel(scope);
    if (!one_in(d, 8) && fx_scope_join(scope, NULL) == FX_FAILED) {
        bool refused = false;
        for (int i = 0; i < count; i++)
            refused |= subtasks[i] && !subtasks[i]->accepted;
        if (fx_scope_error(scope) == PLANNED_FAILURE)
            subtasks[0]->failure_read = true;
        else
            CHECK(refused && fx_scope_error(scope) < 0);
    }
    fx_scope_close(scope);
    for (int i = 0; i < count; i++)
        if (subtasks[i] && !subtasks[i]->has_cleanup)
            ledger_no_longer_lent(subtasks[i]);
}

/* ---- Actions */

static void offer_from_outside(dice *d, timing when, bool has_handle) {
    entry *e = offer(d, 0, when, has_handle);
    if (e && has_handle && one_in(d, 4))
        dispose(e, d, true);
    else if (e && has_handle)
        shelve(e, d);
}

fx_rejection choose_policy(dice *d) {
    if (plan.discards && one_in(d, 2))
        return one_in(d, 3) ? FX_REJECT_DISCARD : FX_REJECT_DISCARD_OLDEST;
    return ONE_OF(d, FX_REJECT_ABORT, FX_REJECT_CALLER_RUNS, FX_REJECT_BLOCK, FX_REJECT_BLOCK);
}

int64_t choose_keep_alive(dice *d) {
    return ONE_OF(d, 1, FX_US(10), FX_US(200), FX_SEC(3600), FX_FOREVER);
}

static int change_a_setting(dice *d) {
    fx_executor *executor = plan.executor;
    switch (below(d, 6)) {
    case 0:
        return fx_executor_set_core_threads(executor, below(d, plan.most_threads + 1));
    case 1:
        return fx_executor_set_max_threads(executor, 1 + below(d, plan.most_threads));
    case 2:
        return fx_executor_set_keep_alive(executor, choose_keep_alive(d));
    case 3:
        return fx_executor_set_core_timeout(executor, one_in(d, 2));
    case 4:
        return fx_executor_set_rejection(executor, choose_policy(d));
    default:
        return one_in(d, 4) ? fx_executor_prestart_all(executor) : fx_executor_prestart(executor);
    }
}

static void watch(dice *d) {
    int error = fx_executor_await_idle(plan.executor, short_time(d));
    CHECK(error == 0 || error == -ETIMEDOUT);
    CHECK(stats_of(plan.executor).pool_size <= plan.most_threads);
}

static action choose_action(dice *d) {
    int total = 0;
    for (action a = 0; a < ACTIONS; a++)
        total += plan.weights[a];
    action chosen = 0;
    for (int n = below(d, total); n >= plan.weights[chosen]; chosen++)
        n -= plan.weights[chosen];
    return chosen;
}

void act(dice *d) {
    action chosen = choose_action(d);
    if (chosen == EXECUTE || chosen == SUBMIT || chosen == COMPOSE) {
        offer_from_outside(d, AT_ONCE, chosen != EXECUTE);
    } else if (chosen == SCOPE) {
        use_scope(d);
    } else if (chosen == BURST && one_in(d, 2)) {
        offer_batch(d, 0, one_in(d, 4) ? MOST_IN_BATCH : 10);
    } else if (chosen == BURST) {
        for (int64_t n = ONE_OF(d, 10, 10, 100, 600); n > 0; n--)
            offer(d, MOST_DEPTH * one_in(d, 2), AT_ONCE, false);
    } else if (chosen == SCHEDULE) {
        timing when = ONE_OF(d, DELAYED, DELAYED, DELAYED, PERIODIC, NEVER_DUE);
        offer_from_outside(d, when, when != DELAYED || one_in(d, 2));
    } else if (chosen == RESIZE) {
        int result = change_a_setting(d);
        CHECK(result >= 0 || result == (plan.fibers || plan.is_queue ? -ENOTSUP : -EINVAL));
    } else if (chosen == FORK) {
        fork_at_random(plan.forkjoin, roll(d), false);
    } else {
        watch(d);
    }
}

void come_to_rest(dice *d) {
    for (int i = 0; i < SHELVES; i++) {
        entry *e = atomic_exchange(&shelves[i], NULL);
        if (e)
            dispose(e, d, true);
    }
    compose_end();
    EVENTUALLY(ledger_live_timers() == 0);
    CHECK(fx_executor_await_idle(plan.executor, FX_FOREVER) == 0);
}
