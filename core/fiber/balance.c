#include "core/fiber/carrier.h"

/* In nanoseconds. */
enum {
    LOAD_PERIOD = 10000000, /* a few of the kernel's time slices */
    STALE = 3 * LOAD_PERIOD,
    CHECK_PERIOD = 250000, /* outlasts the turn of a peer's fiber that keeps to its budget */
    PATIENCE = 4000000,    /* outlasts a time slice, in case the peer has been preempted */
};

enum {
    FULL_LOAD = 4,
    /* In one period. Passing a job on costs a wake, so these come to about 1% of it. */
    CHOICES = 8,
    /* Of one turn. If none of them gives the peer a lasting fiber, the tasks are short ones. */
    MOST_OFFERS = 8,
    LEAST_MARGIN = 4,  /* fibers; below this a task is better off next to its parent */
    MARGIN_SHARE = 16, /* and one in this many, so that comparisons thin out as the count grows */
};

static unsigned carrier_count(fx_carrier *carrier) {
    return fx__worker_count(carrier->worker.sched);
}

static fx_carrier *peer_at(fx_carrier *carrier, unsigned index) {
    return (fx_carrier *)fx__worker_at(carrier->worker.sched, index);
}

static uint64_t backlog(fx_carrier *carrier) {
    return fx__inbox_depth(&carrier->worker.sched->inbox) +
           (uint64_t)fx__deque_size(&carrier->worker.deque);
}

/* ---- By load, and then by turn: for a few starts in each period */

void fx__balance_measure(fx_carrier *carrier, int64_t now) {
    fx_balance *own = &carrier->balance;
    int64_t elapsed = now - atomic_load(&own->measured_at);
    own->had_slack |= own->was_idle;
    own->was_idle = false;
    if (elapsed < LOAD_PERIOD || carrier_count(carrier) == 1)
        return;
    int64_t cpu_time = fx__thread_cpu_time();
    /* One that never ran out of work is full, however little CPU time the kernel gave it. */
    int64_t load = own->had_slack ? (cpu_time - own->cpu_time) / (elapsed / FULL_LOAD) : FULL_LOAD;
    atomic_store(&own->load, (int)MIN(load, FULL_LOAD - 1));
    atomic_store(&own->live_when_measured, fx__carrier_live(carrier));
    atomic_store(&own->measured_at, now);
    own->cpu_time = cpu_time;
    own->had_slack = false;
    own->choices = CHOICES;
}

typedef struct {
    fx_carrier *carrier;
    uint64_t load;
    uint64_t gained; /* fibers that are too new to be in the load */
    int64_t newest;
} candidate;

/* With no fibers, its load was work that any carrier could do. */
static candidate describe(fx_carrier *carrier) {
    fx_balance *its = &carrier->balance;
    uint64_t live = fx__carrier_live(carrier), before = atomic_load(&its->live_when_measured);
    return (candidate){.carrier = carrier,
                       .load = live && before ? (uint64_t)atomic_load(&its->load) : 0,
                       .gained = live - MIN(live, before),
                       .newest = atomic_load(&its->newest)};
}

/* Each new fiber is taken to add a quarter, or all would go to the same carrier. */
static bool is_lighter(candidate one, candidate other) {
    return one.load + one.gained < other.load;
}

/* Of the least loaded, the one that has gone longest without a lasting fiber. */
static candidate next_in_turn(candidate self, int64_t now) {
    candidate best = self;
    for (unsigned i = 0; i < carrier_count(self.carrier) && (best.load || best.newest); i++) {
        candidate peer = describe(peer_at(self.carrier, i));
        /* One that has stopped measuring is asleep, or held up by a fiber. */
        bool is_stale = now - atomic_load(&peer.carrier->balance.measured_at) >= STALE;
        if (is_stale && !atomic_load(&peer.carrier->worker.is_idle))
            continue;
        if (is_stale)
            peer.load = peer.gained = 0;
        if (is_lighter(peer, best) || (!is_lighter(best, peer) && peer.newest < best.newest))
            best = peer;
    }
    return best;
}

static bool may_offer_turn(fx_balance *own) {
    int64_t newest = atomic_load(&own->newest);
    if (own->offered_after != newest)
        own->offers = 0;
    own->offered_after = newest;
    if (own->offers == MOST_OFFERS)
        return false;
    own->offers++;
    return true;
}

/* The carrier is about to start a fiber. */
static void take_turn(fx_carrier *carrier, int64_t now) {
    fx_balance *own = &carrier->balance;
    own->live_with_newest = fx__carrier_live(carrier) + 1;
    own->former_newest = atomic_exchange(&own->newest, now);
}

static fx_carrier *choose_by_turn(fx_carrier *carrier) {
    int64_t now = fx_now();
    candidate self = describe(carrier), best = next_in_turn(self, now);
    if (best.carrier != carrier && (is_lighter(best, self) || may_offer_turn(&carrier->balance)))
        return best.carrier;
    take_turn(carrier, now);
    return carrier;
}

/* ---- By count: for the rest. Tasks that never wait do not raise it, and cost nothing here. */

static uint64_t just_above(uint64_t live) {
    return live + 1 + live / MARGIN_SHARE;
}

static uint64_t well_above(uint64_t live) {
    return just_above(live) + LEAST_MARGIN - 1;
}

static fx_carrier *lightest(fx_carrier *carrier) {
    fx_carrier *best = carrier;
    uint64_t least = fx__carrier_live(carrier);
    for (unsigned i = 0; i < carrier_count(carrier) && least > 0; i++) {
        fx_carrier *peer = peer_at(carrier, i);
        uint64_t live = fx__carrier_live(peer);
        if (live < least) {
            best = peer;
            least = live;
        }
    }
    return best;
}

/* The peer may yet gain its share of the jobs that are waiting. So in a burst all start fibers at
 * full speed, and only the last few jobs are used to even things out. */
static fx_carrier *choose_by_count(fx_carrier *carrier) {
    uint64_t live = fx__carrier_live(carrier);
    fx_carrier *peer = lightest(carrier);
    uint64_t peer_live = fx__carrier_live(peer);
    bool would_compete = carrier->ready_count > 0 && peer_live == 0;
    if (peer != carrier &&
        (would_compete ||
         live >= well_above(peer_live) + backlog(carrier) / (carrier_count(carrier) - 1)))
        return peer;
    carrier->balance.count_at = just_above(live);
    return carrier;
}

void fx__balance_note_exit(fx_carrier *carrier) {
    fx_balance *own = &carrier->balance;
    uint64_t live = fx__carrier_live(carrier);
    own->count_at = MIN(own->count_at, live ? well_above(live) : 1);
    if (live >= own->live_with_newest)
        return;
    atomic_store(&own->newest, live ? own->former_newest : 0);
    own->live_with_newest = live ? 1 : 0;
}

/* ---- Passing a job on */

static bool invite(fx_carrier *carrier, fx_carrier *peer, fx_job job, uint64_t wanted_live) {
    if (peer == carrier || !fx__worker_put_back(&carrier->worker, job))
        return false;
    int64_t now = fx_now();
    carrier->balance.rest = (fx_rest){peer, wanted_live, now + CHECK_PERIOD, now + PATIENCE};
    atomic_store(&peer->balance.inviter, carrier);
    fx__unpark(&peer->poller.parker);
    if (!atomic_load(&peer->worker.is_idle))
        fx__idle_notify(&carrier->worker.sched->idle);
    return true;
}

/* The turn is taken first, since the inviter goes on to place its next job. */
static void answer(fx_carrier *carrier) {
    int64_t now = fx_now();
    fx__balance_measure(carrier, now);
    take_turn(carrier, now);
    atomic_store(&carrier->balance.inviter, (fx_carrier *)NULL);
}

bool fx__balance_pass_on(fx_carrier *carrier, fx_job job) {
    fx_balance *own = &carrier->balance;
    if (own->was_idle)
        fx__balance_measure(carrier, fx_now());
    /* A search may have stolen the very job. */
    if (atomic_load(&own->inviter)) {
        answer(carrier);
        return false;
    }
    if (own->choices && backlog(carrier) <= CHOICES) {
        own->choices--;
        return invite(carrier, choose_by_turn(carrier), job, 0);
    }
    own->choices = 0;
    if (fx__carrier_live(carrier) < own->count_at)
        return false;
    fx_carrier *peer = choose_by_count(carrier);
    return invite(carrier, peer, job, fx__carrier_live(peer) + 1);
}

bool fx__balance_accept(fx_carrier *carrier, fx_job *job) {
    fx_carrier *inviter = atomic_load(&carrier->balance.inviter);
    if (!inviter)
        return false;
    bool taken = fx__deque_take(&inviter->worker.deque, job);
    if (taken)
        answer(carrier);
    else
        atomic_store(&carrier->balance.inviter, (fx_carrier *)NULL);
    return taken;
}

static bool has_worked(fx_carrier *carrier, const fx_rest *rest) {
    if (rest->wanted_live)
        return fx__carrier_live(rest->peer) >= rest->wanted_live;
    return atomic_load(&rest->peer->balance.inviter) != carrier;
}

static void give_up(fx_carrier *carrier) {
    fx_balance *own = &carrier->balance;
    fx_carrier *inviter = carrier;
    atomic_compare_exchange_strong(&own->rest.peer->balance.inviter, &inviter, (fx_carrier *)NULL);
    own->choices = 0;
    own->count_at = well_above(fx__carrier_live(carrier));
}

void fx__balance_check_rest(fx_carrier *carrier) {
    fx_rest *rest = &carrier->balance.rest;
    int64_t now = fx_now();
    bool worked = has_worked(carrier, rest);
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
        give_up(carrier);
    rest->peer = NULL;
}
