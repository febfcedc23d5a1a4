/* An idle worker's search: it looks, spins while that pays, and sleeps. */
#include "core/base/clock.h"
#include "core/base/probe.h"
#include "core/sched/worker.h"

enum {
    FLOOD_EBB = 32, /* jobs between searches that keep a flood going */
    FLOOD_PEAK = FX_BATCH_LIMIT,
    /* A few spinners keep wakes off the producers' path; more would only burn CPU. */
    FEWEST_SPINNERS = 2,
    WORKERS_PER_SPINNER = 16,
    /* Of the wakes that come just after a sleep began, so many in so many renew the spin. */
    NEAR_MISSES_TRUSTED = 32,
    NEAR_MISS_CYCLE = 512,
};

typedef struct {
    fx_worker *worker;
    fx_job *job;
    bool found;
} search;

static bool look(search *s) {
    fx_worker *worker = s->worker;
    const fx_sched_ops *ops = worker->sched->settings.ops;
    if (fx__worker_claim(worker, s->job) || fx__worker_steal(worker, true, s->job)) {
        fx__worker_begin_round(worker);
        s->found = true;
    } else if (ops->look && ops->look(worker)) {
        *s->job = FX_NO_JOB;
        s->found = true;
    }
    return s->found;
}

static bool ends_spin(void *arg) {
    search *s = arg;
    return look(s) || atomic_load(&s->worker->parker->state) == FX_NOTIFIED;
}

/* ---- Floods: tiny jobs that come so fast, to us or to others, that only throughput counts. A
 * sleeper would be woken by the next one. */

static uint64_t traffic(fx_worker *worker) {
    return fx__inbox_head(&worker->sched->inbox) + worker->watch.passed;
}

static bool flood_goes_on(fx_worker *worker) {
    return traffic(worker) - worker->traffic >= FLOOD_PEAK;
}

static bool ends_yield(void *arg) {
    return ends_spin(arg) || flood_goes_on(((search *)arg)->worker);
}

static bool is_flooded(fx_worker *worker) {
    uint64_t now = traffic(worker);
    bool tiny = atomic_load(&worker->sched->job_time) < FX_TINY_JOB;
    uint64_t passed = tiny ? now - worker->traffic : 0;
    worker->traffic = now;
    if (passed >= FLOOD_EBB)
        worker->flood = MIN(worker->flood + passed, FLOOD_PEAK);
    else
        worker->flood -= MIN(worker->flood, FLOOD_EBB);
    return worker->flood > 0;
}

/* ---- Spinning and sleeping */

/* Returns whether to sleep. */
static bool spin(search *s, int64_t deadline) {
    fx_worker *worker = s->worker;
    fx_sched *sched = worker->sched;
    bool flooded = is_flooded(worker);
    int few = FEWEST_SPINNERS + (int)fx__worker_count(sched) / WORKERS_PER_SPINNER;
    if (!worker->patience && fx__idle_searchers(&sched->idle) > few)
        return true;
    if (flooded && fx__yield_until(&worker->spin, ends_yield, s, deadline))
        return !s->found && !flood_goes_on(worker);
    worker->flood = 0;
    if (sched->settings.spin != FX_AUTO)
        fx__spin_until(NULL, sched->settings.spin, ends_spin, s, deadline);
    else if (!flooded)
        fx__spin_until(&worker->spin, MAX(worker->patience, FX_WAKE_COST), ends_spin, s, deadline);
    return !s->found;
}

static void tell_of_lull(fx_sched *sched) {
    void (*on_lull)(fx_sched *) = atomic_load(&sched->on_lull);
    if (fx__unlikely(on_lull))
        on_lull(sched);
}

/* on_lull may block, and producers rely on a searcher. So we leave it to the next search. */
static bool has_lull_to_tell(fx_sched *sched) {
    return fx__unlikely(atomic_load(&sched->on_lull) != NULL) && fx__sched_is_quiet(sched);
}

static void tidy(fx_worker *worker) {
    fx_sched *sched = worker->sched;
    fx__sched_await_producer(sched);
    fx__inbox_trim(&sched->inbox);
    fx__deque_trim(&worker->deque);
    fx__sched_announce_quiet(sched); /* a rebuild may have hidden it */
    fx__sched_invite_producer(sched);
}

static void sleep_once(fx_worker *worker, int64_t deadline) {
    fx_sched *sched = worker->sched;
    if (sched->settings.ops->before_sleep)
        sched->settings.ops->before_sleep(worker);
    int64_t soon = fx__deadline(worker->patience);
    fx_timesheet *sheet = fx__timesheet_for(sched);
    fx__spend_time(sheet, FX_SLEEPING);
    bool parked = fx__idle_sleep(&sched->idle, worker->index, deadline);
    fx__spend_time(sheet, FX_SEARCHING);
    if (!parked)
        return;
    fx__count(&worker->parks);
    worker->review_at = 0;
    FX_PROBE(park, sched->settings.name, worker->index);
    /* Either a spin would have paid, or we share our waker's CPU. Spinning on then shows the kernel
     * that it should move one of us, unless every CPU is busy. */
    if (!fx__expired(soon) && worker->near_misses++ % NEAR_MISS_CYCLE < NEAR_MISSES_TRUSTED)
        worker->spin.pausing = (fx_backoff){0};
}

/* Tells the scheduler what the worker has kept to itself while it was busy. */
static void report_in(fx_worker *worker) {
    fx_sched *sched = worker->sched;
    if (worker->stocked && fx__deque_size(&worker->deque) == 0) {
        fx__set_remove(sched->stocked, worker->index);
        worker->stocked = false;
    }
    if (worker->prepaid != worker->pushes)
        fx__sched_settle(sched, (int64_t)(worker->prepaid - worker->pushes));
    worker->prepaid = worker->pushes;
    worker->checkpoint = worker->turns = 0;
    tell_of_lull(sched);
}

static void set_idle(fx_worker *worker, bool is_idle) {
    /* Relaxed: nothing else is read on the strength of it. */
    atomic_store_explicit(&worker->is_idle, is_idle, memory_order_relaxed);
}

bool fx__worker_search(fx_worker *worker, fx_job *job) {
    fx_sched *sched = worker->sched;
    search s = {worker, job, false};
    report_in(worker);
    worker->watch.step = 0;
    set_idle(worker, true);
    fx__idle_search(&sched->idle);
    fx_timesheet *sheet = fx__timesheet_for(sched);
    while (!look(&s)) {
        fx__spend_time(sheet, FX_SEARCHING);
        int64_t deadline = sched->settings.ops->deadline(worker);
        if (fx__expired(deadline)) {
            tidy(worker);
            break;
        }
        if (spin(&s, deadline)) {
            tidy(worker);
            if (has_lull_to_tell(sched))
                break;
            sleep_once(worker, deadline);
        }
        if (s.found)
            break;
    }
    fx__idle_found(&sched->idle);
    set_idle(worker, false);
    fx__back_to_work(sheet);
    return s.found;
}

void fx__worker_leave(fx_worker *worker) {
    worker->working = false;
    worker->round_began = 0;
    report_in(worker);
    fx__idle_search(&worker->sched->idle);
    fx__idle_found(&worker->sched->idle);
}
