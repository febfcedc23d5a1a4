/* Taking jobs from another worker's deque.
 *
 * Stealing from a peer that is racing through a few jobs would only slow both. So a thief watches
 * one peer at a time, and decides from how its deque has moved between two looks. */
#include "core/base/probe.h"
#include "core/sched/worker.h"

/* Between an idle worker's looks. Each costs the peer a cache miss, a few percent of this. */
#define LOOK_PERIOD FX_US(2)

static bool has_jobs(fx_worker *worker) {
    return atomic_load(&worker->arriving) || fx__deque_size(&worker->deque) > 0;
}

bool fx__sched_has_stock(fx_sched *sched) {
    uint64_t moves = atomic_load(&sched->moves);
    unsigned end = fx__worker_count(sched);
    for (unsigned i = 0; (i = fx__set_next(sched->stocked, i, end)) < end; i++)
        if (has_jobs(fx__worker_at(sched, i)))
            return true;
    /* Jobs may have gone from a deque that we had yet to see to one that we had seen. */
    return atomic_load(&sched->moves) != moves;
}

/* Takes half of the peer's jobs, up to a batch; or one, if they are long. */
static bool steal(fx_worker *worker, fx_worker *peer, int64_t size, fx_job *job) {
    fx_sched *sched = worker->sched;
    fx_job jobs[FX_BATCH_LIMIT];
    size_t most = fx__jobs_are_long(sched) ? 1 : MIN((size_t)(size + 1) / 2, FX_BATCH_LIMIT);
    fx__count(&worker->steal_attempts);
    if (most > 1) {
        most = fx__worker_stock_up(worker, most);
        fx__worker_expect_jobs(worker);
        atomic_fetch_add(&sched->moves, 1);
    }
    size_t count = fx__deque_take_many(&peer->deque, jobs, most);
    fx__worker_receive_jobs(worker, jobs + 1, count ? count - 1 : 0);
    if (count == 0)
        return false;
    if (count > 1)
        fx__idle_notify(&sched->idle);
    fx__count_many(&worker->steals, count);
    FX_PROBE(steal, sched->settings.name, peer->index);
    *job = jobs[0];
    return true;
}

/* Looks at the watched peer, and steals if that should help. */
static bool examine(fx_worker *worker, bool idle, fx_job *job) {
    fx_worker *peer = worker->watch.peer;
    int64_t top = atomic_load(&peer->deque.top), bottom = atomic_load(&peer->deque.bottom);
    int64_t size = bottom - top, passed = top - worker->watch.top;
    worker->watch.passed += (uint64_t)passed;
    bool stalled = passed == 0 && top < worker->watch.bottom;
    bool backlog = top < worker->watch.bottom && size > 2 * passed;
    /* Jobs that submit jobs will keep a thief busy, however short each one is. */
    bool breeding = size > 1 && bottom > worker->watch.bottom &&
                    atomic_load(&peer->ticket) == worker->watch.ticket;
    return (stalled || (idle && (backlog || breeding))) && steal(worker, peer, size, job);
}

static void watch(fx_worker *worker, fx_worker *peer) {
    worker->watch.peer = peer;
    worker->watch.ticket = atomic_load(&peer->ticket);
    worker->watch.top = atomic_load(&peer->deque.top);
    worker->watch.bottom = atomic_load(&peer->deque.bottom);
}

/* Moves on to the next peer that has jobs, nearest first; failing that, to any that may get some.
 */
static void choose_peer(fx_worker *worker) {
    fx_sched *sched = worker->sched;
    fx_set_copy stocked;
    fx__set_copy(sched->stocked, fx__worker_count(sched), &stocked);
    worker->watch.peer = NULL;
    unsigned count = stocked.end ? MAX(stocked.end, worker->index + 1) : 0;
    for (unsigned tried = 1; tried < count; tried++) {
        unsigned step = worker->watch.step++ % (count - 1);
        unsigned index =
            fx__placement_victim(sched->settings.placement, worker->index, step, count);
        if (!fx__copy_has(&stocked, index))
            continue;
        watch(worker, fx__worker_at(sched, index));
        if (worker->watch.top < worker->watch.bottom)
            return;
    }
}

/* A busy worker looks every other batch. That is all that keeps a job from waiting for ever behind
 * a blocked one, while no worker is idle. */
static bool is_time_to_look(fx_worker *worker, bool idle) {
    if (idle) {
        unsigned end = fx__worker_count(worker->sched);
        int64_t now = fx__set_next(worker->sched->stocked, 0, end) < end ? fx_now() : -1;
        if (now < worker->watch.idle_at)
            return false;
        worker->watch.idle_at = now + LOOK_PERIOD;
        return true;
    }
    uint64_t begun = fx__counted(&worker->begun);
    if (begun < worker->watch.busy_at && !fx__jobs_are_long(worker->sched))
        return false;
    worker->watch.busy_at = begun + 2 * worker->batch_size;
    return true;
}

bool fx__worker_steal(fx_worker *worker, bool idle, fx_job *job) {
    if (!is_time_to_look(worker, idle))
        return false;
    if (worker->watch.peer && examine(worker, idle, job)) {
        watch(worker, worker->watch.peer);
        worker->watch.busy_at = 0; /* it has more, which are just as old */
        return true;
    }
    choose_peer(worker);
    /* Long jobs in a deque are older than those in the inbox, and are not worth watching. */
    return worker->watch.peer && worker->watch.top < worker->watch.bottom &&
           fx__jobs_are_long(worker->sched) && steal(worker, worker->watch.peer, 1, job);
}

/* Of the workers with jobs in their deques, the one whose last batch is oldest. */
static fx_worker *oldest_stock(fx_sched *sched) {
    fx_worker *oldest = NULL;
    unsigned end = fx__worker_count(sched);
    for (unsigned i = 0; (i = fx__set_next(sched->stocked, i, end)) < end; i++) {
        fx_worker *worker = fx__worker_at(sched, i);
        if (fx__deque_size(&worker->deque) > 0 &&
            (!oldest || atomic_load(&worker->ticket) < atomic_load(&oldest->ticket)))
            oldest = worker;
    }
    return oldest;
}

bool fx__sched_take_oldest(fx_sched *sched, fx_job *job) {
    for (;;) {
        uint64_t ticket;
        fx_worker *holder = oldest_stock(sched);
        if (holder ? fx__deque_take(&holder->deque, job)
                   : fx__inbox_claim(&sched->inbox, job, 1, &ticket) > 0)
            return true;
        if (!holder && fx__inbox_depth(&sched->inbox) == 0)
            return false;
        fx__sched_await_producer(sched);
    }
}
