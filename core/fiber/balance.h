/* Which carrier starts a fiber. A started fiber never moves, and the scheduler prefers the same
 * worker while one is enough, so fibers that arrive one by one, like connections, would otherwise
 * all share a carrier. docs/internals/fibers.md has the rules. */
#ifndef FX_FIBER_BALANCE_H
#define FX_FIBER_BALANCE_H

#include "core/base/counter.h"
#include "core/base/cpu.h"
#include "core/sched/job.h"

typedef struct fx_carrier fx_carrier;

/* A pause in starting fibers, while a peer takes the job that was left for it. */
typedef struct {
    fx_carrier *peer;     /* NULL when there is no pause */
    uint64_t wanted_live; /* the peer's count of fibers that ends it; 0 if its answer does */
    int64_t check_at, give_up_at;
} fx_rest;

/* Zero to start. */
typedef struct {
    /* Peers read these now and then, as hints. */
    alignas(FX_CACHE_LINE) _Atomic(int64_t) newest; /* when its latest lasting fiber started */
    _Atomic(int64_t) measured_at;
    _Atomic(int) load; /* its CPU time until then, in quarters of the time passed */
    _Atomic(uint64_t) live_when_measured;
    _Atomic(fx_carrier *) inviter; /* set by a peer that has left a job for it */

    /* The rest is the thread's own. */
    alignas(FX_CACHE_LINE) fx_rest rest;
    int choices;       /* starts that may yet be placed by load and turn, until the next measure */
    bool was_idle;     /* since it last looked whether a measure is due */
    bool had_slack;    /* it has been idle since the last measure */
    uint64_t count_at; /* compare counts of fibers before its own passes this */
    int64_t cpu_time;  /* at the last measure */

    /* If its count falls below the first, its latest fiber did not last, and the second returns. */
    uint64_t live_with_newest;
    int64_t former_newest;

    int64_t offered_after; /* the value of `newest` while it made */
    int offers;            /* this many offers of a turn */
} fx_balance;

/* Whether the next job must be shown to fx__balance_pass_on(), though a fiber is free to run it. */
static inline bool fx__balance_wants_say(const fx_balance *balance) {
    return balance->choices || balance->was_idle;
}

/* A busy carrier calls this every millisecond or so. */
void fx__balance_measure(fx_carrier *carrier, int64_t now);

/* Asked before starting a fiber. If true, the job has been left for a peer, and this carrier is
 * resting. */
bool fx__balance_pass_on(fx_carrier *carrier, fx_job job);

/* While resting: ends the rest if it has worked, or is not going to. */
void fx__balance_check_rest(fx_carrier *carrier);

/* Takes the job that a peer has left for this carrier, if there is one. */
bool fx__balance_accept(fx_carrier *carrier, fx_job *job);

/* After a fiber has ended. */
void fx__balance_note_exit(fx_carrier *carrier);

#endif
