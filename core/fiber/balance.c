/* Keeps the carriers' numbers of fibers close. A started fiber never moves, and the scheduler
 * prefers the same worker while one is enough; so fibers that arrive one by one, like connections,
 * would otherwise all share a carrier. Tasks that never wait do not raise the count, and cost
 * nothing here. */
#include "core/fiber/carrier.h"

enum {
    LEAST_MARGIN = 4,  /* fibers; below this a task is better off next to its parent */
    MARGIN_SHARE = 16, /* and one in this many, so that comparisons thin out as the count grows */
    CHECK_PERIOD = 100000, /* nanoseconds */
    PATIENCE = 4000000,    /* outlasts a time slice, in case the peer has been preempted */
};

static uint64_t just_above(uint64_t live) {
    return live + 1 + live / MARGIN_SHARE;
}

static uint64_t well_above(uint64_t live) {
    return just_above(live) + LEAST_MARGIN - 1;
}

static fx_carrier *lightest(fx_carrier *carrier) {
    fx_sched *sched = carrier->worker.sched;
    fx_carrier *best = carrier;
    uint64_t least = fx__carrier_live(carrier);
    for (unsigned i = 0, count = fx__worker_count(sched); i < count && least > 0; i++) {
        fx_carrier *peer = (fx_carrier *)fx__worker_at(sched, i);
        uint64_t live = fx__carrier_live(peer);
        if (live < least) {
            best = peer;
            least = live;
        }
    }
    return best;
}

static void begin_rest(fx_carrier *carrier, fx_carrier *peer, uint64_t peer_live) {
    int64_t now = fx_now();
    carrier->rest = (fx_rest){peer, peer_live, now + CHECK_PERIOD, now + PATIENCE};
    fx__unpark(&peer->poller.parker);
    if (!atomic_load(&peer->worker.is_idle))
        fx__idle_notify(&carrier->worker.sched->idle);
}

/* What the peer may yet gain from the jobs that are waiting. In a burst all start fibers at full
 * speed, and only the last few jobs are used to even things out. */
static uint64_t share_of_backlog(fx_carrier *carrier) {
    return (fx__inbox_depth(&carrier->worker.sched->inbox) +
            (uint64_t)fx__deque_size(&carrier->worker.deque)) /
           (fx__worker_count(carrier->worker.sched) - 1);
}

bool fx__balance_pass_on(fx_carrier *carrier, fx_job job) {
    uint64_t live = fx__carrier_live(carrier);
    if (live < carrier->weigh_at)
        return false;
    fx_carrier *peer = lightest(carrier);
    uint64_t peer_live = fx__carrier_live(peer);
    bool would_compete = carrier->ready_count > 0 && peer_live == 0;
    if (peer == carrier ||
        (live < well_above(peer_live) + share_of_backlog(carrier) && !would_compete)) {
        carrier->weigh_at = just_above(live);
        return false;
    }
    if (!fx__worker_put_back(&carrier->worker, job))
        return false;
    begin_rest(carrier, peer, peer_live);
    return true;
}

void fx__balance_check_rest(fx_carrier *carrier) {
    fx_rest *rest = &carrier->rest;
    int64_t now = fx_now();
    bool worked = fx__carrier_live(rest->peer) > rest->peer_live;
    if (!worked && now < rest->check_at)
        return;
    bool untaken = fx__deque_size(&carrier->worker.deque) > 0;
    /* An idle peer is on its way, like any worker that has been woken. A busy one may be in a long
     * task, and no job may wait behind that. */
    if (!worked && untaken && now < rest->give_up_at && atomic_load(&rest->peer->worker.is_idle)) {
        rest->check_at = now + CHECK_PERIOD;
        return;
    }
    if (!worked)
        carrier->weigh_at = well_above(fx__carrier_live(carrier));
    rest->peer = NULL;
}

void fx__balance_note_exit(fx_carrier *carrier) {
    uint64_t next = well_above(fx__carrier_live(carrier));
    if (fx__carrier_live(carrier) == 0)
        next = 1;
    if (next < carrier->weigh_at)
        carrier->weigh_at = next;
}
