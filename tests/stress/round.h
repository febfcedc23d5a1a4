/* One round of the seeded stress test. Each has a process to itself. */
#ifndef TESTS_STRESS_ROUND_H
#define TESTS_STRESS_ROUND_H

#include "tests/stress/dice.h"
#include "tests/support/executor_kit.h"

typedef enum {
    EXECUTE,
    SUBMIT,
    BURST,
    SCHEDULE,
    RESIZE,
    FORK,
    SCOPE,
    COMPOSE,
    WATCH,
    ACTIONS
} action;

typedef enum {
    AT_REST, /* after the bound has been measured */
    SHUTDOWN,
    SHUTDOWN_NOW
} ending;

/* What the seed chose. It does not change once the round has begun. */
typedef struct {
    fx_executor *executor;
    fx_forkjoin *forkjoin;
    bool fibers, discards, delayed_after_shutdown, periodic_after_shutdown;
    bool is_queue;      /* then `fibers` is false, whatever its pool runs */
    bool is_serial;     /* it, or a queue above it */
    bool can_reach_cap; /* nothing above it is narrower */
    int most_threads;   /* a queue's concurrency */
    int64_t capacity;
    int weights[ACTIONS];
    int cancel_odds, busy_odds;
    ending ending;
} round_plan;

extern round_plan plan;

void run_round(uint64_t seed);

/* ---- actions.c */

/* One random action, from outside the executor. */
void act(dice *d);

fx_rejection choose_policy(dice *d);
int64_t choose_keep_alive(dice *d);

/* Waits until no task or timer is left, and no handle. */
void come_to_rest(dice *d);

/* ---- compose.c */

void compose_begin(dice *d);

/* Hangs something on a future that will not fail. */
void compose(fx_future *source, dice *d);

/* Waits until all that was hung on futures has happened. */
void compose_end(void);

/* ---- queues.c */

fx_queue_config choose_queue(dice *d, int64_t capacity);

/* Returns the parent for the queue under test. */
fx_executor *make_ancestors(dice *d);

/* The executor under test, or one above it. */
fx_executor *choose_in_family(dice *d);

void destroy_ancestors(void);

/* ---- waits.c */

void waits_begin(void);

/* One of the library's waits, for about `time` at most. */
void wait_somehow(dice *d, int64_t time);

/* After termination: checks that no lock or permit was lost or made. */
void waits_end(void);

/* ---- fill.c */

/* Checks that the resting executor takes exactly its capacity. Returns how many tasks that ran. */
int fill_to_the_bound(void);

#endif
