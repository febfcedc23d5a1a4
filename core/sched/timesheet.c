#include "core/sched/timesheet.h"

#include "core/base/clock.h"
#include "core/base/fence.h"

static int64_t own_mark(fx_timesheet *sheet) {
    /* Relaxed: pairs with this thread's own store in change(). */
    return atomic_load_explicit(&sheet->mark, memory_order_relaxed);
}

static bool is_new(fx_timesheet *sheet, fx_activity activity) {
    return sheet && own_mark(sheet) % FX_ACTIVITIES != activity;
}

static void alert(fx_watcher *watcher) {
    /* The watcher sets `dormant` and then reads the marks: it sees ours, or we see that. */
    fx__full_fence();
    if (atomic_load(&watcher->dormant) && atomic_exchange(&watcher->dormant, false))
        fx__unpark(&watcher->parker);
}

static void change(fx_timesheet *sheet, fx_activity activity, int64_t now) {
    int64_t mark = own_mark(sheet);
    _Atomic(int64_t) *spent = &sheet->spent[mark % FX_ACTIVITIES];
    int64_t total = atomic_load(spent) + now - mark / FX_ACTIVITIES;
    /* Release, twice: fx__read_times() sees no total without the mark before it, and no mark
     * without the total before it. */
    atomic_store_explicit(spent, total, memory_order_release);
    atomic_store_explicit(&sheet->mark, now * FX_ACTIVITIES + activity, memory_order_release);
    if (fx__unlikely(sheet->watcher) && activity == FX_BUSY)
        alert(sheet->watcher);
}

void fx__spend_time(fx_timesheet *sheet, fx_activity activity) {
    if (is_new(sheet, activity))
        change(sheet, activity, fx_now());
}

void fx__back_to_work(fx_timesheet *sheet) {
    if (is_new(sheet, FX_BUSY))
        change(sheet, FX_BUSY, fx__last_now);
}

fx_times fx__read_times(fx_timesheet *sheet) {
    fx_times times;
    int64_t mark;
    do {
        mark = atomic_load(&sheet->mark);
        for (int i = 0; i < FX_ACTIVITIES; i++)
            times.spent[i] = atomic_load(&sheet->spent[i]);
        times.now = fx_now();
    } while (atomic_load(&sheet->mark) != mark);

    times.activity = (fx_activity)(mark % FX_ACTIVITIES);
    times.since = mark / FX_ACTIVITIES;
    int64_t rest = times.now;
    for (fx_activity other = 0; other < FX_ACTIVITIES; other++)
        rest -= other == times.activity ? 0 : times.spent[other];
    times.spent[times.activity] = rest;
    return times;
}
