/* A worker's timesheet: changes of activity against a reader. */
#include "core/base/clock.h"
#include "core/sched/timesheet.h"
#include "tests/model/kit.h"

enum {
    CHANGES = 5,
    READINGS = 3
};

static fx_timesheet sheet;

/* The worker's own account of each activity, as it began. The first is the empty sheet. */
static fx_times history[1 + CHANGES];

static void keep_time(void *unused) {
    for (fx_times *last = history; last < history + CHANGES; last++) {
        fx_activity next = (last->activity + 1 + model_choose(FX_ACTIVITIES - 1)) % FX_ACTIVITIES;
        if (next == FX_BUSY && last->activity == FX_SEARCHING)
            fx__back_to_work(&sheet);
        else
            fx__spend_time(&sheet, next);
        last[1] = *last;
        last[1].activity = next;
        last[1].since = fx__last_now;
        last[1].spent[last->activity] += fx__last_now - last->since;
    }
}

static bool continues(const fx_times *reading, const fx_times *began) {
    bool same = reading->activity == began->activity && reading->since == began->since;
    for (fx_activity each = 0; each < FX_ACTIVITIES; each++) {
        int64_t since_then = each == began->activity ? reading->now - began->since : 0;
        same &= since_then >= 0 && reading->spent[each] == began->spent[each] + since_then;
    }
    return same;
}

MODEL(timesheet_is_read_as_it_once_stood, 3000) {
    fx_times readings[READINGS];
    int worker = model_spawn(keep_time, NULL);
    for (int i = 0; i < READINGS; i++) {
        dawdle();
        readings[i] = fx__read_times(&sheet);
    }
    model_join(worker);
    const fx_times *began = history;
    for (int i = 0; i < READINGS; i++)
        while (!continues(&readings[i], began))
            REQUIRE(++began <= history + CHANGES);
}
