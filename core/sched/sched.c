/* The scheduler's set-up, its producers from outside, and the count of unsettled jobs. */
#include "core/sched/sched.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/sched/credits.h"

#include <errno.h>
#include <string.h>

enum {
    LARGEST_USUAL_RING = 8192, /* a queue of the default size never has to grow beyond this */
    DOZE = 5000000,            /* nanoseconds for which a blocked producer may leave room unused */
};

static bool is_dead(void *sched, fx_job job) {
    return ((fx_sched *)sched)->settings.ops->is_dead(job);
}

static void bury(void *user, fx_job job) {
    fx_sched *sched = user;
    sched->settings.ops->bury(sched, job);
    atomic_fetch_add(&sched->settled, 1);
}

/* Deques normally need no help, so one searcher is enough to watch over them all. */
static unsigned wanted(void *user) {
    fx_sched *sched = user;
    if (fx__inbox_depth(&sched->inbox) > 0 ||
        (fx__idle_searchers(&sched->idle) <= 0 && fx__sched_has_stock(sched)))
        return FX_ANY_WORKER;
    return sched->settings.ops->wanted ? sched->settings.ops->wanted(sched) : 0;
}

static fx_parker *parker_of(void *sched, unsigned index) {
    return fx__worker_at(sched, index)->parker;
}

int fx__sched_init(fx_sched *sched, const fx_sched_settings *settings) {
    static const fx_inbox_ops ops = {fx__credits_allow, is_dead, bury};
    uint64_t capacity = (uint64_t)settings->capacity;
    sched->settings = *settings;
    sched->settings.employer = settings->employer ? settings->employer : sched;
    /* Several batches fit within the bound, so producers can work while workers do. */
    sched->batch_limit = MIN(capacity / 4 + 1, FX_BATCH_LIMIT);
    atomic_init(&sched->job_time, FX_LONG_JOB);
    atomic_init(&sched->epoch, fx__is_roomy(sched) ? FX_EPOCH_OPEN : FX_EPOCH_EXACT);
    atomic_init(&sched->had_plenty, true);
    atomic_init(&sched->workers, sched->few);
    uint64_t slots = FX_RING_SMALL;
    while (slots < 2 * capacity && slots < LARGEST_USUAL_RING)
        slots *= 2;

    if (!(sched->stocked = fx__set_new(settings->most_workers)))
        return -ENOMEM;
    int error = fx__idle_init(&sched->idle, settings->most_workers,
                              (fx_idle_ops){wanted, parker_of}, sched);
    return error ? error : fx__inbox_init(&sched->inbox, slots, &ops, sched);
}

void fx__sched_destroy(fx_sched *sched) {
    for (unsigned i = 0, count = fx__worker_count(sched); i < count; i++) {
        fx__deque_destroy(&fx__worker_at(sched, i)->deque);
        free(fx__worker_at(sched, i));
    }
    if (atomic_load(&sched->workers) != sched->few)
        free(atomic_load(&sched->workers));
    free(sched->stocked);
    fx__idle_destroy(&sched->idle);
    fx__inbox_destroy(&sched->inbox);
}

static bool table_fits(fx_sched *sched, unsigned index) {
    if (index < FX_FEW_WORKERS || atomic_load(&sched->workers) != sched->few)
        return true;
    fx_worker **all = malloc(sched->settings.most_workers * sizeof *all);
    if (all)
        atomic_store(&sched->workers, memcpy(all, sched->few, sizeof sched->few));
    return all != NULL;
}

fx_worker *fx__sched_add(fx_sched *sched, size_t size) {
    unsigned index = fx__worker_count(sched);
    size_t slots = 1;
    while (slots < sched->batch_limit)
        slots *= 2;
    fx_worker *worker = table_fits(sched, index) ? fx__alloc_lines(size) : NULL;
    if (!worker || fx__deque_init(&worker->deque, slots) != 0) {
        free(worker);
        return NULL;
    }
    worker->sched = sched;
    worker->index = index;
    worker->batch_size = 1;
    worker->turn.switches = &worker->turn.own_switches;
    worker->timesheet.watcher = sched->watcher;
    worker->turn.shows_names = sched->watcher != NULL;
    worker->spin.pausing.skip = 1; /* its creator may be waiting for this CPU */
    worker->parker = &worker->waiter.parker;
    worker->waiter.worker = worker;
    worker->waiter.stop = &worker->stop;
    worker->spin.forbidden = worker->waiter.spin.forbidden = sched->settings.spin == 0;
    atomic_load(&sched->workers)[index] = worker;
    atomic_store(&sched->idle.workers, index + 1);
    return worker;
}

/* ---- Producers */

void fx__sched_wake_for_backlog(fx_sched *sched) {
    fx_idle *idle = &sched->idle;
    if (!fx__idle_has_sleepers(idle))
        return;
    int64_t searchers = fx__idle_searchers(idle);
    int64_t per_wake = FX_WAKE_COST / atomic_load(&sched->job_time);
    if (searchers <= 0 || (int64_t)fx__inbox_depth(&sched->inbox) > searchers * MAX(per_wake, 1))
        fx__idle_wake_one(idle, FX_ANY_WORKER);
}

/* Producers pass here every FX_INBOX_STRIDE tickets, and when the queue is full. So a frozen
 * searcher or waker holds up no more than FX_BATCH_LIMIT jobs. */
int fx__sched_push(fx_sched *sched, fx_job job, uint64_t ignore) {
    int result = fx__inbox_push(&sched->inbox, job, ignore);
    /* A rebuild hides the quiet while it lasts, and no job of ours will follow this one. */
    if (result != 0)
        fx__sched_announce_quiet(sched);
    if ((result != 0 && result != FX_PUSH_FULL) || atomic_load(&sched->idle.counts) == 0)
        return result;
    uint64_t too_deep = result == 0 ? FX_BATCH_LIMIT - FX_INBOX_STRIDE : 1;
    if (fx__inbox_depth(&sched->inbox) >= too_deep)
        fx__idle_insist(&sched->idle);
    else if (result == 0)
        fx__sched_notify(sched);
    return result;
}

static bool oldest_is_written(void *inbox) {
    return fx__inbox_ready(inbox, 0) || fx__inbox_depth(inbox) == 0;
}

void fx__sched_await_producer(fx_sched *sched) {
    fx_inbox *inbox = &sched->inbox;
    uint64_t head = fx__inbox_head(inbox);
    /* Yielding, because we may be what preempted it. */
    if (oldest_is_written(inbox) ||
        fx__yield_until(&(fx_spin){0}, oldest_is_written, inbox, FX_FOREVER))
        return;
    fx__inbox_skip(inbox, head);
    fx__wake_soon(&sched->room, true); /* its credit is free again */
}

static bool is_closed(fx_sched *sched) {
    return atomic_load(&sched->inbox.tail) & FX_INBOX_CLOSED;
}

void fx__sched_allow_local(fx_sched *sched, bool allowed) {
    atomic_store(&sched->local, allowed && fx__is_roomy(sched) && !is_closed(sched));
}

void fx__sched_close(fx_sched *sched) {
    atomic_store(&sched->local, false);
    atomic_fetch_or(&sched->inbox.tail, FX_INBOX_CLOSED);
    fx__wake_all(&sched->room);
    fx__wake_all(&sched->drained);
}

/* ---- Waiting for room */

static bool is_drained(void *user) {
    fx_sched *sched = user;
    return (int64_t)fx__inbox_depth(&sched->inbox) <= sched->settings.capacity / 2 ||
           is_closed(sched);
}

void fx__sched_invite_producer(fx_sched *sched) {
    if (fx__has_waiters(&sched->drained) && is_drained(sched))
        fx__wake_soon(&sched->drained, false);
}

/* Until the inbox is half empty our job would not start anyway. So for a while we ask to be woken
 * only then, and add many jobs for one wake. Half empty and still full means that the credits are
 * held outside the inbox. */
static bool doze(fx_sched *sched, bool (*attempt)(void *), void *arg, int64_t deadline) {
    int64_t soon = fx__deadline(DOZE);
    fx_wait wait = {.ready = is_drained,
                    .arg = sched,
                    .queue = &sched->drained,
                    .deadline = MIN(soon, deadline),
                    .interruptible = true,
                    .reason = FX_FOR_ROOM};
    while (!is_drained(sched)) {
        bool drained = fx__give_way(wait.ready, sched, wait.deadline) || fx__wait(&wait) == 0;
        if (attempt(arg))
            return true;
        if (!drained || fx__expired(wait.deadline))
            break;
    }
    return false;
}

typedef struct {
    bool (*attempt)(void *);
    void *arg;
    bool admitted;
    int64_t patience; /* how long to wait before looking again unbidden */
} applicant;

/* Without the heavy fence a worker could keep a credit, not knowing that we wait for it. */
static bool is_admitted_or_must_poll(void *arg) {
    applicant *self = arg;
    self->admitted = self->attempt(self->arg);
    return self->admitted || (self->patience == FX_FOREVER && fx__fence_is_lost());
}

int fx__sched_await_room(fx_sched *sched, bool (*attempt)(void *), void *arg, int64_t deadline) {
    if (deadline > 0 && ((fx__is_roomy(sched) && doze(sched, attempt, arg, deadline)) ||
                         fx__give_way(attempt, arg, deadline)))
        return 0;
    for (applicant self = {attempt, arg, false, FX_FOREVER};;) {
        int64_t look_at = fx__deadline(self.patience);
        int error = fx__wait(&(fx_wait){.ready = is_admitted_or_must_poll,
                                        .arg = &self,
                                        .queue = &sched->room,
                                        .deadline = MIN(look_at, deadline),
                                        .interruptible = true,
                                        .reason = FX_FOR_ROOM});
        if (self.admitted || error == -EINTR || (error && deadline <= look_at))
            return error;
        self.patience = error ? 2 * self.patience : DOZE;
    }
}

/* ---- Settling */

void fx__sched_settle(fx_sched *sched, int64_t count) {
    atomic_fetch_add(&sched->settled, (uint64_t)count);
    if (count > 0)
        fx__sched_announce_quiet(sched);
}

bool fx__sched_is_quiet(void *user) {
    fx_sched *sched = user;
    /* The tail only rises, and is never behind the others. So if it is read last and is level with
     * them, it was level when they were read. */
    uint64_t ended = atomic_load(&sched->inbox.voided);
    ended += atomic_load(&sched->settled);
    uint64_t tail = atomic_load(&sched->inbox.tail);
    /* A rebuild voids its unused ticket just before it takes it. */
    return ended == (tail & FX_TICKET_MASK) && !(tail & FX_INBOX_PAUSED);
}

void fx__sched_announce_quiet(fx_sched *sched) {
    bool winding_down = atomic_load(&sched->winding_down);
    if (!(winding_down || fx__has_waiters(&sched->quiet)) || !fx__sched_is_quiet(sched))
        return;
    if (fx__has_waiters(&sched->quiet))
        fx__wake_soon(&sched->quiet, true);
    if (winding_down && !atomic_exchange(&sched->finished, true))
        fx__idle_wake_all(&sched->idle);
}

void fx__sched_wind_down(fx_sched *sched) {
    atomic_store(&sched->winding_down, true);
    fx__sched_announce_quiet(sched);
}
