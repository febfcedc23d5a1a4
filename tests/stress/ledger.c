#include "tests/stress/ledger.h"

#include "tests/stress/round.h"

#include <stdio.h>
#include <stdlib.h>

/* The checks of the bound need their counts in order. Under ThreadSanitizer that would hide the
 * library's own mistakes of ordering, so there they rely on the processor for it. */
#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define ORDER memory_order_relaxed
#endif
#endif
#ifndef ORDER
#define ORDER memory_order_seq_cst
#endif
#define ADD(counter, n) atomic_fetch_add_explicit(&(counter), n, ORDER)
#define READ(counter) atomic_load_explicit(&(counter), ORDER)

enum {
    ENTRIES = 60000
};

static entry entries[ENTRIES];
static atomic_long opened, live_timers;
/* Counted early and late, so their difference is at least the places in use. */
static atomic_long offered, gone;
/* Of tasks that cannot be cancelled. Counted late and early, but for one in each worker's hand. */
static atomic_long accepted, started;

static atomic_int in_queue;
/* Plain, so a serial queue must order its tasks' writes. */
static entry *in_order[ENTRIES];
static int ordered;

entry *ledger_open(void) {
    long index = ADD(opened, 1);
    return index < ENTRIES ? &entries[index] : NULL;
}

static void mark_gone(entry *e) {
    if (!atomic_exchange_explicit(&e->gone, true, ORDER))
        ADD(gone, 1);
}

static bool must_start(const entry *e) {
    return !e->has_handle && e->timing == AT_ONCE;
}

long ledger_offering(void) {
    ADD(offered, 1);
    return READ(gone);
}

static void check_bound(const entry *e, int result, long gone_before) {
    if (plan.capacity == FX_UNBOUNDED) {
        CHECK(result == 0 || result == -ESHUTDOWN);
        return;
    }
    /* A due timer has a place while it is being admitted, and a fiber until after its body. */
    if (result == -EAGAIN && !plan.fibers && !plan.weights[SCHEDULE])
        CHECK(READ(offered) - 1 - gone_before >= plan.capacity);
    if (result == 0 && must_start(e) && !plan.discards && plan.ending != SHUTDOWN_NOW) {
        long taken = ADD(accepted, 1) + 1;
        CHECK(taken - READ(started) <= plan.capacity + (plan.fibers ? 0 : plan.most_threads));
    }
}

void ledger_close(entry *e, int result, long before) {
    e->accepted = result == 0;
    e->next_opened = READ(opened);
    check_bound(e, result, before);
    if (!e->accepted)
        mark_gone(e);
    else if (e->timing != AT_ONCE)
        ADD(live_timers, 1);
}

void ledger_run(entry *e) {
    if (must_start(e))
        ADD(started, 1);
    mark_gone(e);
    CHECK(READ(e->cleanups) == 0);
    CHECK(!READ(e->returned) && !atomic_exchange_explicit(&e->in_body, true, ORDER));
    e->runs++;
}

void ledger_ran(entry *e) {
    atomic_store_explicit(&e->in_body, false, ORDER);
}

/* In a bulkhead, a task that is waited for may run in its waiter's place. */
static bool has_own_place(const entry *e) {
    return plan.is_serial || !e->has_handle;
}

void ledger_enter_queue(entry *e) {
    if (has_own_place(e))
        CHECK(ADD(in_queue, 1) < (plan.is_serial ? 1 : plan.most_threads));
    if (plan.is_serial && e->timing == AT_ONCE)
        in_order[ordered++] = e;
}

void ledger_leave_queue(entry *e) {
    if (has_own_place(e))
        ADD(in_queue, -1);
}

void ledger_no_longer_lent(entry *e) {
    atomic_store_explicit(&e->returned, true, ORDER);
    CHECK(!READ(e->in_body) && e->runs <= 1);
}

void ledger_cleanup(void *arg) {
    entry *e = arg;
    CHECK(!READ(e->in_body));
    CHECK(e->runs <= 1 || e->timing == PERIODIC); /* a race, if the body could still run */
    mark_gone(e);
    ADD(e->cleanups, 1);
    if (e->timing != AT_ONCE)
        ADD(live_timers, -1);
}

void ledger_report(const fx_failure *failure, void *unused) {
    entry *e = failure->task->arg;
    CHECK(failure->error == e->error && READ(e->cleanups) == 0);
    ADD(e->reports, 1);
}

void ledger_unstarted(const fx_task *task, void *unused) {
    entry *e = task->arg;
    CHECK(READ(e->cleanups) == 0);
    ADD(e->shown, 1);
}

long ledger_live_timers(void) {
    return READ(live_timers);
}

/* ---- The audit */

static bool shutdown_may_cancel(const entry *e) {
    bool goes_on =
        e->timing == PERIODIC ? plan.periodic_after_shutdown : plan.delayed_after_shutdown;
    return e->timing != AT_ONCE &&
           (plan.ending == SHUTDOWN_NOW || (plan.ending == SHUTDOWN && !goes_on));
}

static const char *fault_in(const entry *e) {
    if (!e->accepted)
        return e->runs || e->cleanups || e->shown || e->reports ? "refused, yet had a fate" : NULL;
    if (e->shown > 1 || (e->timing != PERIODIC && e->runs + e->shown > 1))
        return "had two fates";
    if (e->timing == NEVER_DUE && e->runs)
        return "ran early";
    if (e->cleanups != e->has_cleanup)
        return "was not cleaned up once";
    if (e->reports != (e->error && !e->failure_read ? e->runs : 0))
        return "did not have each unread failure reported once";
    return NULL;
}

/* No task was overtaken by one that was offered after it had been accepted. */
static void audit_order(void) {
    for (long i = 0, newest = 0; i < ordered; i++) {
        CHECK(in_order[i]->next_opened > newest);
        if (in_order[i] - entries > newest)
            newest = in_order[i] - entries;
    }
}

void ledger_audit(const fx_executor_stats *stats) {
    audit_order();
    uint64_t runs = 0, never_ran = 0, unexplained = 0;
    for (entry *e = entries; e < entries + (opened < ENTRIES ? opened : ENTRIES); e++) {
        const char *fault = fault_in(e);
        if (fault) {
            fprintf(stderr, "task %td (timing %d) %s: %d runs, %d shown, %d cleanups, %d reports\n",
                    e - entries, e->timing, fault, e->runs, e->shown, e->cleanups, e->reports);
            abort();
        }
        bool vanished = e->accepted && !e->runs && !e->shown;
        runs += (uint64_t)e->runs;
        never_ran += vanished;
        unexplained += vanished && !e->may_be_cancelled && !shutdown_may_cancel(e);
    }
    CHECK(plan.discards || stats->discarded == 0);
    CHECK(unexplained <= stats->discarded && stats->discarded <= never_ran);
    CHECK(stats->completed + stats->caller_runs == runs);
    CHECK(stats->active == 0 && stats->queued == 0 && stats->timers == 0 && stats->pool_size == 0);
    CHECK(stats->largest <= plan.most_threads);
}
