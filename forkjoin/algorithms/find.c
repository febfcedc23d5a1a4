/* Find-first. A loop's halves would set most threads to work beyond the match, so here they all
 * take chunks from the front. */
#include "core/base/error.h"
#include "forkjoin/algorithms/loop.h"
#include "forkjoin/algorithms/pace.h"
#include "forkjoin/algorithms/split.h"
#include "forkjoin/algorithms/stopwatch.h"

#include <fastexec/find.h>

/* Each chunk costs a write to one shared line. Chunks lengthen with the pool, so that those writes
 * stay this far apart, which is a few times what one takes. */
#define CLAIM_INTERVAL ((uint64_t)FX_US(0.5))

typedef struct {
    fx_find_fn find;
    void *arg;
    fx_group *group;
    fx_pace pace; /* that each thread starts with */

    alignas(FX_CACHE_LINE) _Atomic(size_t) next; /* the first index that nobody has taken */
    _Atomic(size_t) end;                         /* falls to the lowest match so far */
    _Atomic(uint64_t) time;                      /* spent by all threads together */
} search;

/* Takes up to `grain` items from the front. False if none is left. */
static bool claim(search *job, size_t grain, size_t *begin, size_t *end) {
    *begin = atomic_load(&job->next);
    do {
        size_t last = atomic_load(&job->end);
        if (*begin >= last)
            return false;
        *end = *begin + MIN(last - *begin, grain);
    } while (!atomic_compare_exchange_weak(&job->next, begin, *end));
    return true;
}

static void report_match(search *job, size_t index) {
    size_t lowest = atomic_load(&job->end);
    while (index < lowest && !atomic_compare_exchange_weak(&job->end, &lowest, index))
        continue;
}

/* Searches until nothing is left to take, or `limit` has passed. */
static void search_for(search *job, fx_pace *pace, uint64_t limit) {
    fx_stopwatch watch = fx__stopwatch();
    uint64_t spent = 0;
    size_t begin, end;
    while (spent < limit && !fx__group_stopped(job->group) &&
           claim(job, pace->grain, &begin, &end)) {
        size_t index = job->find(begin, end, job->arg);
        if (index >= begin && index < end)
            report_match(job, index);
        uint64_t time = fx__lap(&watch);
        spent += time;
        fx__pace_adapt(pace, end - begin, time);
    }
    atomic_fetch_add(&job->time, spent);
}

static void search_to_end(size_t thread __attribute__((unused)),
                          size_t next_thread __attribute__((unused)), void *arg) {
    search *job = arg;
    fx_pace own = job->pace;
    search_for(job, &own, UINT64_MAX);
}

static bool is_finished(search *job) {
    return atomic_load(&job->next) >= atomic_load(&job->end);
}

static void search_together(fx_place *place, search *job) {
    size_t threads = place->pool->parallelism, left = job->end - job->next;
    job->pace.aim = (uint32_t)MAX(FX_LONGEST_CHUNK, threads * CLAIM_INTERVAL);
    job->pace.most_grain = left / (threads * FX_CHUNKS_PER_THREAD) + 1;
    job->pace.grain = MIN(job->pace.grain, job->pace.most_grain);
    fx__split_evenly(place, &(fx_range){search_to_end, job, 0, MIN(threads, left)}, 1);
}

static int run(fx_place *place, search *job) {
    fx_forkjoin *pool = place->pool;
    size_t count = job->end - job->next;
    fx_loop_id id = fx__loop_id((uintptr_t)job->find, count);
    uint64_t limit = fx__time_alone(pool, fx__cost_of(&pool->costs, id));
    job->group = place->group;
    job->pace = (fx_pace){.grain = 1, .most_grain = count, .aim = FX_SHORTEST_CHUNK};
    if (limit) {
        /* The last search was short, so this one can start with longer steps. */
        job->pace.grain = MIN(count / FX_CHUNK_GROWTH + 1, FX_CHUNK_GROWTH * FX_CHUNK_GROWTH);
        search_for(job, &job->pace, limit);
    }
    if (!is_finished(job))
        search_together(place, job);
    if (!is_finished(job))
        return -ECANCELED;
    fx__cost_record(&pool->costs, id, job->time);
    return 0;
}

int fx_parallel_find_first(fx_forkjoin *pool, size_t begin, size_t end, fx_find_fn find, void *arg,
                           size_t *index) {
    if (!find || !index)
        return fx__fail(-EINVAL, "%s is NULL", find ? "index" : "find");
    if (begin >= end) {
        *index = end;
        return 0;
    }
    search job = {.find = find, .arg = arg, .next = begin, .end = end};
    fx_place place;
    fx__place_enter(&place, pool);
    int error = run(&place, &job);
    fx__place_leave(&place);
    if (!error)
        *index = job.end;
    return error;
}
