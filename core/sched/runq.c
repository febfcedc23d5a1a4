/* The run queue's set-up, producers and tallies.
 *
 * Model: seq_cst is needed between a tally or a job and the test for sleepers. Elsewhere it is the
 * default, and a lock or acquire and release would do. */
#include "core/sched/runq.h"

#include "core/base/clock.h"
#include "core/base/waiter.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A bounded queue of the default size never has to grow beyond this. */
enum {
    LARGEST_USUAL_RING = 8192
};

enum {
    ROOMY = 64,     /* places */
    DOZE = 5000000, /* nanoseconds */
};

static uint64_t count_released(void *user) {
    fx_runq *queue = user;
    uint64_t total = atomic_load(&queue->released);
    for (unsigned i = 0, count = atomic_load(&queue->count); i < count; i++)
        total += atomic_load(&fx__runq_runner(queue, i)->released);
    return total;
}

static bool is_dead(void *user, fx_job job) {
    fx_runq *queue = user;
    return queue->jobs->is_dead(job);
}

static void bury(void *user, fx_job job) {
    fx_runq *queue = user;
    queue->jobs->bury(queue, job);
    atomic_fetch_add(&queue->settled, 1);
}

static bool any_deque_has_jobs(fx_runq *queue) {
    if (atomic_load(&queue->stocked) == 0)
        return false;
    for (unsigned i = 0, count = atomic_load(&queue->count); i < count; i++)
        if (fx__deque_size(&fx__runq_runner(queue, i)->deque) > 0)
            return true;
    return false;
}

/* A batch normally needs no help, so one searcher is enough to watch over them all. */
static bool has_work(void *user) {
    fx_runq *queue = user;
    return fx__inbox_depth(&queue->inbox) > 0 ||
           (fx__idle_searchers(&queue->idle) <= 0 && any_deque_has_jobs(queue));
}

static fx_parker *parker_of(void *queue, unsigned index) {
    return fx__runq_runner(queue, index)->parker;
}

int fx__runq_init(fx_runq *queue, uint64_t capacity, unsigned most_runners,
                  const fx_placement *placement, const fx_job_ops *jobs) {
    static const fx_inbox_ops ops = {count_released, is_dead, bury};
    queue->placement = placement;
    queue->jobs = jobs;
    queue->roomy = capacity >= ROOMY;
    /* Several batches fit within the bound, so producers can work while runners do. */
    queue->batch_limit = capacity / 4 < FX_BATCH_LIMIT ? capacity / 4 + 1 : FX_BATCH_LIMIT;
    uint64_t slots = FX_RING_SMALL;
    while (slots < 2 * capacity && slots < LARGEST_USUAL_RING)
        slots *= 2;

    queue->most_runners = most_runners;
    atomic_init(&queue->runners, queue->few);
    int error =
        fx__idle_init(&queue->idle, most_runners, (fx_idle_ops){has_work, parker_of}, queue);
    return error ? error : fx__inbox_init(&queue->inbox, capacity, slots, &ops, queue);
}

void fx__runq_destroy(fx_runq *queue) {
    for (unsigned i = 0, count = atomic_load(&queue->count); i < count; i++) {
        fx_runner *runner = fx__runq_runner(queue, i);
        fx__deque_destroy(&runner->deque);
        free(runner);
    }
    if (atomic_load(&queue->runners) != queue->few)
        free(atomic_load(&queue->runners));
    fx__idle_destroy(&queue->idle);
    fx__inbox_destroy(&queue->inbox);
}

static int make_room_for_runner(fx_runq *queue) {
    if (atomic_load(&queue->count) < FX_FEW_RUNNERS || atomic_load(&queue->runners) != queue->few)
        return 0;
    fx_runner **all = malloc(queue->most_runners * sizeof *all);
    if (!all)
        return -ENOMEM;
    atomic_store(&queue->runners, memcpy(all, queue->few, sizeof queue->few));
    return 0;
}

int fx__runq_add(fx_runq *queue, fx_runner *runner, fx_parker *parker) {
    size_t slots = 1;
    while (slots < queue->batch_limit)
        slots *= 2;
    int error = make_room_for_runner(queue);
    if (error || (error = fx__deque_init(&runner->deque, slots)))
        return error;
    runner->parker = parker;
    runner->index = atomic_load(&queue->count);
    runner->batch_size = 1;
    atomic_load(&queue->runners)[runner->index] = runner;
    fx__idle_seat(&queue->idle, runner->index + 1);
    atomic_store(&queue->count, runner->index + 1);
    return 0;
}

void fx__runq_wake_for_backlog(fx_runq *queue) {
    fx_idle *idle = &queue->idle;
    if (!fx__idle_has_sleepers(idle))
        return;
    int searchers = fx__idle_searchers(idle);
    if (searchers <= 0 ||
        fx__inbox_depth(&queue->inbox) > (uint64_t)searchers * atomic_load(&queue->per_wake))
        fx__idle_wake_one(idle);
}

/* Producers pass here every FX_INBOX_STRIDE tickets, and when the queue is full. So a frozen
 * searcher or waker holds up no more than FX_BATCH_LIMIT jobs. */
int fx__runq_push(fx_runq *queue, fx_job job, uint64_t ignore) {
    int result = fx__inbox_push(&queue->inbox, job, ignore);
    /* A rebuild hides the quiet while it lasts, and no job of ours will follow this one. */
    if (result != 0)
        fx__runq_announce_quiet(queue);
    if ((result != 0 && result != FX_PUSH_FULL) || atomic_load(&queue->idle.counts) == 0)
        return result;
    uint64_t too_deep = result == 0 ? FX_BATCH_LIMIT - FX_INBOX_STRIDE : 1;
    if (fx__inbox_depth(&queue->inbox) >= too_deep)
        fx__idle_insist(&queue->idle);
    else if (result == 0)
        fx__runq_notify(queue);
    return result;
}

void fx__runq_close(fx_runq *queue) {
    atomic_fetch_or(&queue->inbox.tail, FX_INBOX_CLOSED);
    fx__wake_all(&queue->room);
    fx__wake_all(&queue->drained);
}

bool fx__runq_drained(void *user) {
    fx_inbox *inbox = &((fx_runq *)user)->inbox;
    return fx__inbox_depth(inbox) <= inbox->capacity / 2 ||
           (atomic_load(&inbox->tail) & FX_INBOX_CLOSED);
}

/* Until the inbox is half empty our job would not start anyway. So for a while we ask to be woken
 * only then, and add many jobs for one wake. Half empty and still full means that the places are
 * held outside the inbox. */
static bool doze(fx_runq *queue, bool (*attempt)(void *), void *arg, int64_t deadline) {
    int64_t soon = fx__deadline(DOZE);
    fx_wait wait = {.ready = fx__runq_drained,
                    .arg = queue,
                    .queue = &queue->drained,
                    .deadline = MIN(soon, deadline),
                    .interruptible = true};
    while (!fx__runq_drained(queue)) {
        bool drained = fx__give_way(wait.ready, queue, wait.deadline) || fx__wait(&wait) == 0;
        if (attempt(arg))
            return true;
        if (!drained || fx__expired(wait.deadline))
            break;
    }
    return false;
}

int fx__runq_await_room(fx_runq *queue, bool (*attempt)(void *), void *arg, int64_t deadline) {
    if (deadline > 0 && ((queue->roomy && doze(queue, attempt, arg, deadline)) ||
                         fx__give_way(attempt, arg, deadline)))
        return 0;
    return fx__wait(&(fx_wait){.ready = attempt,
                               .arg = arg,
                               .queue = &queue->room,
                               .deadline = deadline,
                               .interruptible = true,
                               .wakers_unfenced = queue->roomy});
}

void fx__runq_release(fx_runq *queue) {
    atomic_fetch_add(&queue->released, 1);
    if (fx__has_waiters(&queue->room))
        fx__wake_soon(&queue->room, false);
}

void fx__runq_settle(fx_runq *queue) {
    atomic_fetch_add(&queue->settled, 1);
    if (fx__has_waiters(&queue->quiet))
        fx__wake_soon(&queue->quiet, true);
}

int64_t fx__runq_places(fx_runq *queue) {
    uint64_t tail = fx__inbox_tail(&queue->inbox);
    return (int64_t)(tail - atomic_load(&queue->inbox.voided) - count_released(queue));
}

bool fx__runq_is_quiet(void *user) {
    fx_runq *queue = user;
    /* Every count only rises, so if what ended is read before what began and the two are equal,
     * they were equal in between. */
    uint64_t ended = atomic_load(&queue->settled) + atomic_load(&queue->inbox.voided);
    for (unsigned i = 0, count = atomic_load(&queue->count); i < count; i++)
        ended += atomic_load(&fx__runq_runner(queue, i)->settled);
    uint64_t tail = atomic_load(&queue->inbox.tail);
    uint64_t began = (tail & FX_TICKET_MASK) + atomic_load(&queue->bypassed);
    /* A rebuild voids its unused ticket just before it takes it. */
    return ended == began && !(tail & FX_INBOX_PAUSED);
}

void fx__runq_announce_quiet(fx_runq *queue) {
    if (fx__has_waiters(&queue->quiet) && fx__runq_is_quiet(queue))
        fx__wake_soon(&queue->quiet, true);
}
