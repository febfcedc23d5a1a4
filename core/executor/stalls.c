#include "core/executor/stalls.h"

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/fence.h"
#include "core/base/no_cancel.h"
#include "core/base/unwind.h"
#include "core/executor/crew.h"

#include <inttypes.h>
#include <stdlib.h>

#define LEAST_THRESHOLD FX_MS(1)

enum {
    /* A turn is timed from the first look that finds it, so a report is up to one look late. */
    LOOKS_PER_THRESHOLD = 4
};

/* What the thread knows of one worker's turn. */
typedef struct {
    uint64_t progress; /* fx__worker_progress() */
    int64_t seen_at;   /* first */
    bool reported;
} fx_suspect;

typedef struct {
    fx_watcher watcher; /* first: the scheduler points to it */
    fx_stall_hook hook;
    int64_t threshold;
    _Atomic(uint64_t) count;
    atomic_bool stopping;
    pthread_t thread;
    fx_suspect suspects[]; /* one for each worker */
} fx_stalls;

/* NULL if the crew has no hook. */
static fx_stalls *stalls_of(fx_crew *crew) {
    return (fx_stalls *)crew->sched.watcher;
}

static void call_hook(fx_crew *crew, const fx_stall *stall) {
    FX_NO_UNWIND();
    fx_waiter *self = fx__waiter();
    fx_beneath beneath;
    fx__record_enter(self, &beneath, NULL, NULL, NULL);
    stalls_of(crew)->hook(stall, crew->executor.settings.context);
    fx__record_leave(self, &beneath);
}

static void report(fx_crew *crew, fx_member *member, fx_suspect *suspect, int64_t duration) {
    fx_name name;
    bool is_named = fx__turn_copy_name(&member->worker.turn, &name);
    /* If the worker has moved on, the name may be the next task's. */
    if (fx__worker_progress(&member->worker) != suspect->progress)
        return;
    suspect->reported = true;
    /* So that on_terminate, which may free the context, comes after the hook. */
    if (!fx__executor_keep_alive(&crew->executor))
        return;
    atomic_fetch_add(&stalls_of(crew)->count, 1);
    call_hook(crew, &(fx_stall){.pool = crew->executor.owner.name,
                                .task = is_named ? name.text : NULL,
                                .worker = (int)member->number,
                                .duration = duration});
    fx__executor_let_end(&crew->executor);
}

/* Returns whether the worker is busy. */
static bool inspect(fx_crew *crew, fx_member *member) {
    fx_suspect *suspect = &stalls_of(crew)->suspects[member->worker.index];
    uint64_t progress = fx__worker_progress(&member->worker);
    fx_times times = fx__read_times(&member->worker.timesheet);
    if (times.activity != FX_BUSY)
        return false;
    if (progress != suspect->progress)
        *suspect = (fx_suspect){.progress = progress, .seen_at = times.now};
    else if (!suspect->reported && times.now - suspect->seen_at >= stalls_of(crew)->threshold)
        report(crew, member, suspect, times.now - suspect->seen_at);
    return true;
}

/* Returns whether any is busy. */
static bool inspect_all(fx_crew *crew) {
    bool any_busy = false;
    for (unsigned i = 0; i < fx__worker_count(&crew->sched); i++)
        any_busy |= inspect(crew, (fx_member *)fx__worker_at(&crew->sched, i));
    return any_busy;
}

static bool is_stopping(void *stalls) {
    return atomic_load(&((fx_stalls *)stalls)->stopping);
}

static bool is_needed(void *stalls) {
    return is_stopping(stalls) || !atomic_load(&((fx_stalls *)stalls)->watcher.dormant);
}

static void await(fx_stalls *stalls, bool (*ready)(void *), int64_t timeout) {
    fx__wait(&(fx_wait){.ready = ready,
                        .arg = stalls,
                        .deadline = fx__deadline(timeout),
                        .parker = &stalls->watcher.parker});
}

static void sleep_while_idle(fx_crew *crew) {
    fx_stalls *stalls = stalls_of(crew);
    atomic_store(&stalls->watcher.dormant, true);
    /* Pairs with the fence in the timesheet's alert(): we see the worker busy, or it sees the flag.
     * Our seq_cst loads would do in C11, but the model checker pairs a fence only with another. */
    fx__full_fence();
    if (!inspect_all(crew)) {
        await(stalls, is_needed, FX_FOREVER);
        inspect_all(crew);
    }
    atomic_store(&stalls->watcher.dormant, false);
}

/* It stays for one more look after it is woken, so a trickle of tasks does not wake it for each. */
static void *watch(void *arg) {
    fx_crew *crew = arg;
    fx_stalls *stalls = stalls_of(crew);
    fx__thread_enter(crew->launcher, crew->executor.owner.name, "stall");
    fx__waiter()->owner = &crew->executor.owner; /* the hook must not wait for termination */
    while (!is_stopping(stalls)) {
        if (!inspect_all(crew))
            sleep_while_idle(crew);
        await(stalls, is_stopping, stalls->threshold / LOOKS_PER_THRESHOLD);
    }
    return NULL;
}

int fx__stalls_init(fx_executor *crew, fx_stall_hook hook, int64_t threshold) {
    if (!hook)
        return 0;
    if (threshold < LEAST_THRESHOLD)
        return fx__fail(-EINVAL, "stall_threshold (%" PRId64 " ns) is below FX_MS(1)", threshold);
    size_t workers = crew->sched->settings.most_workers;
    fx_stalls *stalls = calloc(1, sizeof *stalls + workers * sizeof(fx_suspect));
    if (!stalls)
        return -ENOMEM;
    stalls->hook = hook;
    stalls->threshold = threshold;
    crew->sched->watcher = &stalls->watcher;
    return 0;
}

int fx__stalls_start(fx_executor *crew) {
    fx_stalls *stalls = stalls_of((fx_crew *)crew);
    if (!stalls)
        return 0;
    return fx__thread_start(((fx_crew *)crew)->launcher, FX_TIMER_THREAD, &stalls->thread, watch,
                            crew);
}

void fx__stalls_stop(fx_executor *crew) {
    fx_stalls *stalls = stalls_of((fx_crew *)crew);
    if (!stalls)
        return;
    atomic_store(&stalls->stopping, true);
    fx__unpark(&stalls->watcher.parker);
    fx__join_thread(stalls->thread);
}

void fx__stalls_free(fx_executor *crew) {
    free(stalls_of((fx_crew *)crew));
}

uint64_t fx__stalls_reported(fx_executor *crew) {
    fx_stalls *stalls = stalls_of((fx_crew *)crew);
    return stalls ? atomic_load(&stalls->count) : 0;
}
