/* Where a worker's time has gone. Its thread writes it, and any thread may read it. */
#ifndef FX_SCHED_TIMESHEET_H
#define FX_SCHED_TIMESHEET_H

#include "core/base/lock.h"
#include "core/base/parker.h"

typedef enum {
    FX_ABSENT, /* it has no thread */
    FX_BUSY,
    FX_SEARCHING,
    FX_SLEEPING,
    FX_ACTIVITIES
} fx_activity;

/* A thread that watches busy workers, and sleeps with no deadline while there are none. */
typedef struct {
    atomic_bool dormant; /* set before its last look at the workers */
    fx_parker parker;
} fx_watcher;

/* Zero is a worker that has been absent since the clock began, so the activities always add up to
 * the clock's reading. Readers work out the current one from that, and ignore its entry in `spent`.
 * A change therefore takes effect in one store, and nobody waits for a writer that is frozen. */
typedef struct {
    _Atomic(int64_t) mark; /* when the current activity began * FX_ACTIVITIES + that activity */
    _Atomic(int64_t) spent[FX_ACTIVITIES];
    fx_watcher *watcher; /* may be NULL; never changes */
} fx_timesheet;

typedef struct {
    fx_activity activity;
    int64_t since, now;
    int64_t spent[FX_ACTIVITIES]; /* up to `now` */
} fx_times;

/* What the last reader of a worker's statistics found. The worker never touches it. */
typedef struct {
    fx_lock lock;
    int64_t spent[FX_ACTIVITIES];
    uint64_t progress;
    int64_t stamp, turn_began;
} fx_readings;

/* Starts an activity now. This and the next ignore a NULL sheet, and an activity already begun. */
void fx__spend_time(fx_timesheet *sheet, fx_activity activity);

/* Starts FX_BUSY with no reading of the clock, since work is waiting. The thread's last reading
 * serves: a spin makes one every few polls, and the end of a sleep makes one. */
void fx__back_to_work(fx_timesheet *sheet);

fx_times fx__read_times(fx_timesheet *sheet);

#endif
