#include "core/observe/survey.h"

#include "core/base/everyone.h"
#include "core/base/fence.h"
#include "core/fiber/carrier.h"
#include "core/observe/peek.h"
#include "core/sync/mutex.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

/* One walk over the process. */
typedef struct walk {
    fx_survey *survey;
    fx_executor *executor;
    void (*visit)(struct walk *, fx_waiter *, fx_sighting *);
    bool lacks_memory;
} walk;

/* ---- Keeping what was seen */

static void *copy_of(walk *self, const void *bytes, size_t size) {
    void *copy = malloc(size);
    self->lacks_memory |= !copy;
    return copy ? memcpy(copy, bytes, size) : NULL;
}

static char *copy_text(walk *self, const char *text) {
    return copy_of(self, text, strlen(text) + 1);
}

/* The tree's copy of `key`, which is added if it is new. */
static const void *share(walk *self, void **tree, const void *key, size_t size,
                         int (*compare)(const void *, const void *)) {
    void **known = tfind(key, tree, compare);
    if (known)
        return *known;
    void *copy = copy_of(self, key, size);
    if (copy && tsearch(copy, tree, compare))
        return copy;
    free(copy);
    self->lacks_memory = true;
    return NULL;
}

static int by_text(const void *left, const void *right) {
    return strcmp(left, right);
}

static const char *share_pool_name(walk *self, fx_worker *worker) {
    char quoted[FX_QUOTED_SIZE];
    char *end = fx__quote(quoted, "", worker->sched->settings.name);
    return share(self, &self->survey->pools, quoted, (size_t)(end - quoted) + 1, by_text);
}

static char *peek_name(walk *self, const char *const *name) {
    char quoted[FX_QUOTED_SIZE];
    return fx__peek_name(name, quoted) ? copy_text(self, quoted) : NULL;
}

static char *quote_name(walk *self, const char *name) {
    char quoted[FX_QUOTED_SIZE];
    return fx__quote(quoted, "", name) == quoted ? NULL : copy_text(self, quoted);
}

static bool make_room(fx_survey *survey) {
    if (survey->count < survey->capacity)
        return true;
    size_t capacity = 2 * survey->capacity + 64;
    fx_sighting *larger = realloc(survey->sightings, capacity * sizeof *larger);
    if (!larger)
        return false;
    survey->sightings = larger;
    survey->capacity = capacity;
    return true;
}

/* ---- Looking at one waiter */

/* If it is in a wait, it stays there until let_go(). Otherwise this gives NULL. */
static fx_parked *detain(fx_waiter *waiter, bool is_fiber) {
    atomic_store(&fx__detained, waiter);
    fx__full_fence();
    if (is_fiber && fx__peek_word(&waiter->parker.state) != FX_PARKED)
        return NULL;
    fx__full_fence();
    /* Until the peek has shown a wait, the record may be being set up for a new fiber. */
    return fx__peek_pointer(&waiter->parked) ? atomic_load(&waiter->parked) : NULL;
}

static void let_go(void) {
    atomic_store(&fx__detained, (fx_waiter *)NULL);
}

static uint64_t progress_of(fx_future *future) {
    return fx__future_word(future) & (FX_CLAIMED | FX_DONE);
}

static bool is_queued(fx_future *future) {
    return (fx__future_word(future) & (FX_ENTRY | FX_CLAIMED | FX_DONE)) == FX_ENTRY;
}

static const void *holder_of(const fx_wait *wait) {
    if (wait->reason == FX_FOR_MUTEX || wait->reason == FX_FOR_WRITER)
        return atomic_load(&((fx_mutex *)wait->object)->holder);
    fx_future *future = wait->reason == FX_FOR_FUTURE ? wait->object : NULL;
    if (!future)
        return NULL;
    if (is_queued(future))
        return future->owner;
    return progress_of(future) == FX_CLAIMED ? fx__peek_pointer(&future->runner) : NULL;
}

static void note_future(walk *self, fx_future *future, fx_sighting *seen) {
    seen->awaited_task = peek_name(self, &future->task.name);
    seen->is_unstarted = is_queued(future);
}

static void note_wait(walk *self, fx_parked *parked, fx_sighting *seen) {
    const fx_wait *wait = parked->wait;
    parked->was_seen = true;
    seen->state = FX_SEEN_WAITING;
    seen->reason = wait->reason;
    seen->object =
        seen->reason == FX_FOR_DESCRIPTOR ? (uintptr_t)wait->fd : (uintptr_t)wait->object;
    seen->deadline = wait->deadline;
    seen->holder = holder_of(wait);
    if (wait->reason == FX_FOR_FUTURE)
        note_future(self, wait->object, seen);
    if (seen->is_wanted) {
        fx_backtrace trace;
        fx__backtrace_take(&trace, &parked->site);
        seen->trace =
            share(self, &self->survey->traces, &trace, sizeof trace, fx__backtrace_compare);
    }
}

static void note_owner(walk *self, fx_waiter *waiter, fx_sighting *seen) {
    fx_relative *owner = fx__family_find(&self->survey->family, fx__peek_pointer(&waiter->owner));
    seen->is_wanted |= owner && seen->pool; /* a timer thread has an owner, but is no worker */
    seen->queue = owner && seen->pool && owner->executor->parent ? owner : NULL;
}

static void look(walk *self, fx_waiter *waiter, fx_sighting *seen) {
    if (self->lacks_memory || !make_room(self->survey)) {
        self->lacks_memory = true;
        return;
    }
    const char *const *name = &waiter->record.identity.name;
    fx_parked *parked = detain(waiter, seen->fiber);
    note_owner(self, waiter, seen);
    if (parked) {
        seen->task = quote_name(self, *name);
        note_wait(self, parked, seen);
    }
    let_go();
    if (!parked)
        seen->task = peek_name(self, name);
    seen->thread = seen->thread ? quote_name(self, seen->thread) : NULL;
    self->survey->sightings[self->survey->count++] = *seen;
}

static void look_again(walk *self, fx_waiter *waiter, fx_sighting *seen) {
    fx_sighting *before = fx__survey_find(self->survey, waiter);
    if (!before || !before->holder)
        return;
    fx_parked *parked = detain(waiter, seen->fiber);
    before->has_stayed = parked && parked->was_seen && holder_of(parked->wait) == before->holder;
    let_go();
}

/* ---- Finding the waiters */

static fx_sighting sighting_on(walk *self, fx_worker *worker) {
    if (!worker)
        return (fx_sighting){.worker = -1};
    return (fx_sighting){.is_wanted = worker->sched == self->executor->sched,
                         .worker = (int)((fx_member *)worker)->number,
                         .pool = share_pool_name(self, worker)};
}

static void visit_thread(walk *self, fx_listed_thread *thread) {
    fx_worker *worker = thread->waiter->worker;
    fx_sighting seen = sighting_on(self, worker);
    char name[16] = "";
    (void)pthread_getname_np(thread->handle, name, sizeof name);
    seen.thread = name;
    seen.waiter = thread->waiter;
    const void *current = fx__peek_pointer(thread->current);
    seen.carried = current == thread->waiter ? NULL : current;
    if (worker && atomic_load(&worker->is_idle))
        seen.state = FX_SEEN_IDLE;
    self->visit(self, thread->waiter, &seen);
}

/* All of a slab's fibers have one carrier, which outlasts it. */
static void visit_slab(walk *self, fx_stack_slab *slab) {
    fx_sighting common = {0};
    for (size_t i = 0; i < slab->slots; i++) {
        fx_fiber *fiber = (fx_fiber *)slab->records + i;
        fx_carrier *carrier = fx__peek_pointer(&fiber->carrier);
        if (!carrier || !fx__peek_flag(&fiber->stack.is_taken))
            continue;
        if (!common.pool)
            common = sighting_on(self, &carrier->worker);
        fx_sighting seen = common;
        seen.waiter = &fiber->waiter;
        seen.fiber = fiber;
        seen.state = FX_SEEN_READY;
        self->visit(self, &fiber->waiter, &seen);
    }
}

static void visit_everyone(walk *self) {
    for (fx_roster_entry *entry; (entry = fx__roster_visit_next(&fx__everyone.slabs));)
        visit_slab(self, FX_CONTAINER_OF(entry, fx_stack_slab, entry));
    for (fx_roster_entry *entry; (entry = fx__roster_visit_next(&fx__everyone.threads));)
        visit_thread(self, FX_CONTAINER_OF(entry, fx_listed_thread, entry));
}

/* ---- Putting it together */

static int by_waiter(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)((const fx_sighting *)left)->waiter;
    uintptr_t b = (uintptr_t)((const fx_sighting *)right)->waiter;
    return (a > b) - (a < b);
}

fx_sighting *fx__survey_find(const fx_survey *survey, const void *waiter) {
    if (!waiter || !survey->count)
        return NULL;
    return bsearch(&(fx_sighting){.waiter = waiter}, survey->sightings, survey->count,
                   sizeof *survey->sightings, by_waiter);
}

fx_sighting *fx__survey_holder(const fx_survey *survey, const fx_sighting *seen) {
    fx_relative *pool = fx__family_find(&survey->family, seen->holder);
    if (pool)
        return pool->executor->is_serial ? pool->running : NULL;
    return fx__survey_find(survey, seen->holder);
}

static void mark_running(fx_survey *survey) {
    for (size_t i = 0; i < survey->count; i++) {
        if (survey->sightings[i].queue)
            survey->sightings[i].queue->running = &survey->sightings[i];
        fx_sighting *fiber = fx__survey_find(survey, survey->sightings[i].carried);
        if (fiber && fiber->state == FX_SEEN_READY)
            fiber->state = FX_SEEN_RUNNING;
    }
}

/* Each waits for one holder at most, so a path that meets an earlier one has no new cycle. */
static void mark_cycles(fx_survey *survey) {
    for (size_t i = 0; i < survey->count; i++) {
        fx_sighting *start = &survey->sightings[i], *at = start->is_wanted ? start : NULL;
        for (; at && at->has_stayed && !at->reached_from; at = fx__survey_holder(survey, at))
            at->reached_from = start;
        if (at && at->reached_from == start)
            at->begins_cycle = true;
    }
}

int fx__survey_take(fx_survey *survey, fx_executor *executor) {
    int error = fx__family_gather(&survey->family, executor);
    if (error)
        return error;
    walk self = {survey, executor, look, false};
    fx__lock(&fx__everyone.visitor);
    visit_everyone(&self);
    if (survey->count)
        qsort(survey->sightings, survey->count, sizeof *survey->sightings, by_waiter);
    /* Waits that were seen at different instants may never have been under way together. */
    self.visit = look_again;
    visit_everyone(&self);
    fx__unlock(&fx__everyone.visitor);
    mark_running(survey);
    mark_cycles(survey);
    return self.lacks_memory ? -ENOMEM : 0;
}

void fx__survey_destroy(fx_survey *survey) {
    for (size_t i = 0; i < survey->count; i++) {
        free(survey->sightings[i].task);
        free(survey->sightings[i].thread);
        free(survey->sightings[i].awaited_task);
    }
    free(survey->sightings);
    fx__family_destroy(&survey->family);
    tdestroy(survey->traces, free);
    tdestroy(survey->pools, free);
}
