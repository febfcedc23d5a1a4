/* A record of every task that a round offers, and the audit of their fates. */
#ifndef TESTS_STRESS_LEDGER_H
#define TESTS_STRESS_LEDGER_H

#include "tests/support/executor_kit.h"

typedef enum {
    AT_ONCE,
    DELAYED,
    PERIODIC,
    NEVER_DUE
} timing;

typedef struct {
    /* Plain, and written before the offer. */
    uint64_t seed;
    timing timing;
    int depth, error;
    bool has_cleanup, has_handle;

    /* Plain, and written by the body. */
    int runs;

    /* Plain, and written by whoever has the handle. */
    fx_future *future;
    long next_opened; /* the first entry to be opened after the offer returned */
    bool accepted, may_be_cancelled, failure_read;

    atomic_int cleanups, shown, reports;
    atomic_bool gone, in_body, returned;
} entry;

/* NULL when the ledger is full. */
entry *ledger_open(void);

/* What ledger_close() needs to know of the time before the offer. */
long ledger_offering(void);

/* Records what the offer returned, and checks it against the bound. */
void ledger_close(entry *e, int result, long before);

/* The body's first and last acts. */
void ledger_run(entry *e);
void ledger_ran(entry *e);

/* From a queue's task hooks. They check its cap, and record its order. */
void ledger_enter_queue(entry *e);
void ledger_leave_queue(entry *e);

/* The body borrowed its entry, and must now neither be running nor start. */
void ledger_no_longer_lent(entry *e);

void ledger_cleanup(void *arg);
void ledger_report(const fx_failure *failure, void *unused);
void ledger_unstarted(const fx_task *task, void *unused);

/* Accepted timers whose cleanup has not run. */
long ledger_live_timers(void);

/* After destroy; `stats` are from after termination, less any tasks that had no entry. */
void ledger_audit(const fx_executor_stats *stats);

#endif
