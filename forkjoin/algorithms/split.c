#include "forkjoin/algorithms/split.h"

#include "forkjoin/algorithms/pace.h"
#include "forkjoin/algorithms/stopwatch.h"
#include "forkjoin/share.h"

/* With nothing known, any few neighbours may hold all the work, and a chunk cannot be divided once
 * it has begun. This many chunks cost a thread about 100 us, if the items turn out to be cheap. */
enum {
    BLIND_CHUNKS_PER_THREAD = 4096
};

/* After a chunk this long, those 100 us are worth spending on the next call too. */
#define LUMP ((uint64_t)FX_US(500))

/* One thread's walk over part of a range. */
typedef struct {
    fx_range_outcome outcome; /* first, since that is where a frame's result goes */
    fx_range range;
    fx_pace pace;
    uint32_t threads; /* that the range should be spread over at once */
    bool is_blind;    /* nothing was known of the items' cost */
    fx_group *group;
} walk;

_Static_assert(sizeof(walk) <= sizeof((fx_frame *)0)->data, "a walk is a frame's arguments");

typedef struct {
    walk *walk;
    fx_seat *seat;      /* NULL if there is none */
    fx_stopwatch watch; /* of the chunk */
} walker;

static void run_chunk(walker *self, size_t begin, size_t end) {
    walk *job = self->walk;
    job->range.body(begin, end, job->range.arg);
    if (!job->pace.aim)
        return;
    uint64_t time = fx__lap(&self->watch);
    job->outcome.time += time;
    job->outcome.is_lumpy |= time > LUMP;
    fx__pace_adapt(&job->pace, end - begin, time);
}

/* Rounds a part down to whole vectors and cache lines, whatever the element size, as far as that
 * changes it by under 1%. Items may be rows, and then each one counts towards the balance. */
static size_t round_part(size_t count) {
    return count & -(size_t)(count >= 64 * 128 ? 64 : count >= 16 * 128 ? 16 : 1);
}

/* The length of the first part, which is in proportion to its share of the threads. */
static size_t first_part(const walk *job, size_t count, uint32_t threads) {
    size_t unit = job->pace.aim ? 1 : job->pace.grain, units = (count - 1) / unit + 1;
    size_t part = threads > 2 && units >= threads ? units / threads * (threads - threads / 2)
                                                  : units - units / 2;
    return job->pace.aim ? round_part(part) : part * unit;
}

static void run_walk(fx_frame *cursor, void *data);

static bool has_long_chunks(const walk *job) {
    return job->pace.aim >= 2 * FX_SHORTEST_CHUNK;
}

/* A thread's last chunks are shorter, so that all threads end together. */
static size_t longest_chunk(const walk *job, uint32_t threads) {
    return threads > 0 && has_long_chunks(job) ? job->pace.grain / 4 + 1 : job->pace.grain;
}

/* Each thread's first part is on offer at once. So is the end of that part, if a thread that runs
 * out of work would otherwise wait out a long chunk for an answer. */
static bool shares_unasked(const walk *job, uint32_t threads) {
    return threads > 1 || (threads == 1 && has_long_chunks(job));
}

/* Forks the part of the walk from `begin` to `end`. */
static fx_frame *fork_part(const walk *job, fx_frame *cursor, size_t begin, size_t end,
                           uint32_t threads) {
    walk part = {.range = {job->range.body, job->range.arg, begin, end},
                 .pace = job->pace,
                 .threads = MAX(threads, 1),
                 .is_blind = job->is_blind,
                 .group = job->group};
    /* A thief's items may be nothing like those that we have timed. */
    if (job->is_blind)
        part.pace.grain = 1;
    __builtin_memcpy(cursor->data, &part, sizeof part);
    return fx_frame_fork_(cursor, run_walk);
}

static void add_stolen_part(walker *self, const fx_frame *frame) {
    walk *job = self->walk;
    fx_range_outcome stolen;
    __builtin_memcpy(&stolen, frame->data, sizeof stolen);
    job->outcome.time += stolen.time;
    job->outcome.is_lumpy |= stolen.is_lumpy;
    job->outcome.cancelled |= stolen.cancelled;
    if (job->pace.aim)
        self->watch = fx__stopwatch();
}

/* `threads` is the number whose last work this range is, if all goes evenly. */
static void walk_range(walker *self, fx_frame *cursor, size_t begin, size_t end, uint32_t threads) {
    walk *job = self->walk;
    for (;;) {
        if (fx__unlikely(fx__group_stopped(job->group))) {
            job->outcome.cancelled = true;
            return;
        }
        if (end - begin <= longest_chunk(job, threads)) {
            run_chunk(self, begin, end);
            return;
        }
        size_t middle = begin + first_part(job, end - begin, threads);
        uint32_t later = threads > 1 ? threads / 2 : threads;
        fx_frame *frame = fork_part(job, cursor, middle, end, later);
        if (self->seat && shares_unasked(job, threads))
            fx__share_all(self->seat, frame + 1);
        walk_range(self, frame + 1, begin, middle, threads - later);
        if (!fx_frame_join_(frame)) {
            add_stolen_part(self, frame);
            return;
        }
        begin = middle;
        threads = later;
    }
}

static void run_walk(fx_frame *cursor, void *data) {
    /* A copy, so that we leave alone the line that our joiner polls. */
    walk job;
    __builtin_memcpy(&job, data, sizeof job);
    const fx_place *place = fx__innermost_place();
    walker self = {&job, place->seat, job.pace.aim ? fx__stopwatch() : (fx_stopwatch){0}};
    walk_range(&self, cursor, job.range.begin, job.range.end, job.threads);
    __builtin_memcpy(data, &job.outcome, sizeof job.outcome);
}

static fx_range_outcome start(fx_place *place, walk *job) {
    job->threads = place->pool->parallelism;
    job->group = place->group;
    fx__place_run(place, run_walk, job);
    return job->outcome;
}

fx_range_outcome fx__split_evenly(fx_place *place, const fx_range *range, size_t grain) {
    return start(place, &(walk){.range = *range, .pace.grain = grain});
}

/* The grain that gives chunks of about `aim`, if `count` items take `time`. */
static size_t grain_for(uint32_t aim, size_t count, uint64_t time) {
    /* Halving gives chunks of between half the grain and the whole. */
    __uint128_t items = (__uint128_t)count * (aim + aim / 2) / time + 1;
    size_t half = count - round_part(count / 2);
    return (size_t)MIN(items, half);
}

fx_range_outcome fx__split_adaptively(fx_place *place, const fx_range *range, uint64_t time) {
    size_t count = range->end - range->begin, threads = place->pool->parallelism;
    walk job = {.range = *range, .pace = {.grain = 1, .aim = FX_LONGEST_CHUNK}, .is_blind = !time};
    if (time) {
        uint64_t even = time / (threads * FX_CHUNKS_PER_THREAD);
        job.pace.aim = (uint32_t)MIN(MAX(even, FX_SHORTEST_CHUNK), FX_LONGEST_CHUNK);
        job.pace.grain = job.pace.most_grain = grain_for(job.pace.aim, count, time);
    } else {
        job.pace.most_grain = count / (threads * BLIND_CHUNKS_PER_THREAD) + 1;
    }
    return start(place, &job);
}
