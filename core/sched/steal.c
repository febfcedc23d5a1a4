/* Taking jobs from another runner's batch.
 *
 * Model: these loads only steer the search, and an old value costs another look. They are seq_cst
 * by default. */
#include "core/base/probe.h"
#include "core/sched/runner.h"

/* A peer that takes no job for this long has stalled. */
enum {
    STALL_PAUSES = 48
};

/* A recall interrupts every CPU, and every runner may have a lease to recall. Going without for
 * this long, for each runner, keeps the cost to a fraction of a percent. */
enum {
    LEASE_REST = 500000 /* nanoseconds */
};

bool fx__steal_from(fx_runq *queue, fx_runner *victim, fx_job *job) {
    if (fx__deque_size(&victim->deque) > 0 && fx__lease_recall(&victim->deque))
        atomic_store(&queue->leases_from,
                     fx_now() + (int64_t)atomic_load(&queue->count) * LEASE_REST);
    return fx__deque_take(&victim->deque, job);
}

/* Takes the victim's next job, while it is still on the batch that we chose to help with. */
static bool steal(fx_runq *queue, fx_runner *runner, fx_job *job) {
    fx_runner *victim = runner->victim;
    fx__count(&runner->steal_attempts);
    if (atomic_load(&victim->ticket) != runner->victim_ticket ||
        !fx__steal_from(queue, victim, job)) {
        runner->victim = NULL;
        return false;
    }
    fx__count(&runner->steals);
    FX_PROBE(steal, queue->name, victim->index);
    return true;
}

static void choose_victim(fx_runner *runner, fx_runner *victim) {
    runner->victim = victim;
    runner->victim_ticket = atomic_load(&victim->ticket);
}

/* Looks at one peer, in rotation, for a batch that the inbox has left far behind. */
static void check_for_overtaken(fx_runq *queue, fx_runner *runner) {
    unsigned count = atomic_load(&queue->count);
    if (count < 2 || atomic_load(&queue->stocked) <= (runner->stocked ? 1U : 0U))
        return;
    unsigned offset = 1 + runner->rotation++ % (count - 1);
    fx_runner *peer = fx__runq_runner(queue, (runner->index + offset) % count);
    if (fx__deque_size(&peer->deque) == 0)
        return;
    uint64_t patience = 2 * (uint64_t)count * (runner->batch_size - 1);
    if (atomic_load(&peer->ticket) + patience <= fx__inbox_head(&queue->inbox))
        choose_victim(runner, peer);
}

bool fx__steal_overtaken(fx_runq *queue, fx_runner *runner, fx_job *job) {
    if (!runner->victim)
        check_for_overtaken(queue, runner);
    return runner->victim && steal(queue, runner, job);
}

/* A batch is little work, so stealing from a peer that is racing through one would
 * only slow it down. */
static bool has_stalled(fx_runq *queue, fx_runner *peer) {
    if (fx__deque_size(&peer->deque) == 0)
        return false;
    int64_t top = fx__deque_oldest(&peer->deque);
    for (int i = 0; i < STALL_PAUSES; i++) {
        if (fx__inbox_ready(&queue->inbox, 0))
            return false;
        fx__pause();
    }
    return fx__deque_oldest(&peer->deque) == top;
}

bool fx__steal_from_stalled(fx_runq *queue, fx_runner *runner, fx_job *job) {
    unsigned count = atomic_load(&queue->count);
    for (unsigned step = 0; step + 1 < count && atomic_load(&queue->stocked) > 0; step++) {
        unsigned index = fx__placement_victim(queue->placement, runner->index, step, count);
        fx_runner *peer = fx__runq_runner(queue, index);
        if (!has_stalled(queue, peer))
            continue;
        choose_victim(runner, peer);
        if (steal(queue, runner, job))
            return true;
    }
    return false;
}
