/* Moves wide elements to their sorted places, in place and in parallel.
 *
 * The moves form cycles, and one cycle may hold most of the array. To share it among threads, the
 * elements at evenly spaced places, the stations, are set aside first. That cuts the cycles through
 * them into chains with nothing in common. The other cycles are mostly short, and each is turned by
 * the thread that has its lowest place. A last pass on the caller turns any that remain. */
#include "forkjoin/algorithms/sort/sort.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEAST_SPACING = 64,
    SHARED_BYTES = 1 << 18, /* the least that is worth moving on another thread */
    FETCHED_AHEAD = 6,      /* elements of a chain */
    FETCHED_BYTES = 512,    /* of each; the CPU foresees the rest */
    LINE = 64,
    SEARCH_STEPS = 16, /* for each place, on average, in the search for short cycles */
};

typedef struct {
    const fx_sort *sort;
    size_t *sources; /* a place that is done is its own source */
    size_t spacing;  /* of the stations; a power of two */
    char *held;      /* room for an element from each station */
} permutation;

/* Relaxed, with no partner: joins order the passes, and within a pass one thread moves each chain
 * or cycle. Another may follow that cycle meanwhile, but leads_cycle() says no whatever it reads.
 */
static size_t source_of(const permutation *job, size_t place) {
    return __atomic_load_n(&job->sources[place], __ATOMIC_RELAXED);
}

static void mark_done(const permutation *job, size_t place) {
    __atomic_store_n(&job->sources[place], place, __ATOMIC_RELAXED);
}

static bool is_done(const permutation *job, size_t place) {
    return source_of(job, place) == place;
}

static bool is_station(const permutation *job, size_t place) {
    return !(place & (job->spacing - 1));
}

static char *held_at(const permutation *job, size_t station) {
    return fx__sort_at(job->sort, job->held, station);
}

static void set_aside(const permutation *job, size_t place, char *held) {
    memcpy(held, fx__sort_element(job->sort, place), job->sort->order.size);
}

static void fill(const permutation *job, size_t place, const char *from) {
    memcpy(fx__sort_element(job->sort, place), from, job->sort->order.size);
    mark_done(job, place);
}

static void set_stations_aside(size_t station, size_t end, void *arg) {
    const permutation *job = arg;
    for (; station < end; station++)
        if (!is_done(job, station * job->spacing))
            set_aside(job, station * job->spacing, held_at(job, station));
}

/* Fetches an element of a chain and returns the next place, or stays at the chain's end. */
static size_t fetch_and_advance(const permutation *job, size_t place) {
    if (is_station(job, place))
        return place;
    for (size_t at = 0; at < job->sort->order.size && at < FETCHED_BYTES; at += LINE)
        __builtin_prefetch(fx__sort_element(job->sort, place) + at);
    return source_of(job, place);
}

static void move_chain(const permutation *job, size_t hole) {
    size_t next = source_of(job, hole), scout = next;
    for (int i = 0; i < FETCHED_AHEAD; i++)
        scout = fetch_and_advance(job, scout);
    for (; !is_station(job, next); hole = next, next = source_of(job, hole)) {
        scout = fetch_and_advance(job, scout);
        fill(job, hole, fx__sort_element(job->sort, next));
    }
    fill(job, hole, held_at(job, next / job->spacing));
}

static void move_chains(size_t station, size_t end, void *arg) {
    const permutation *job = arg;
    for (; station < end; station++)
        if (!is_done(job, station * job->spacing))
            move_chain(job, station * job->spacing);
}

static void turn_cycle(const permutation *job, size_t start, char *held) {
    size_t hole = start;
    set_aside(job, start, held);
    for (size_t next; (next = source_of(job, hole)) != start; hole = next)
        fill(job, hole, fx__sort_element(job->sort, next));
    fill(job, hole, held);
}

/* Whether `start` is the lowest place of a cycle, as far as can be told within `*steps`. */
static bool leads_cycle(const permutation *job, size_t start, size_t *steps) {
    for (size_t place = start; *steps > 0; --*steps) {
        size_t next = source_of(job, place);
        if (next == place || next < start)
            return false;
        if (next == start)
            return true;
        place = next;
    }
    return false;
}

/* A long cycle may be followed again from each of its places, so the search has a budget. */
static void turn_short_cycles(size_t station, size_t end, void *arg) {
    const permutation *job = arg;
    size_t place = station * job->spacing, steps = SEARCH_STEPS * (end - station) * job->spacing;
    for (; place < end * job->spacing && place < job->sort->count; place++)
        if (leads_cycle(job, place, &steps))
            turn_cycle(job, place, held_at(job, station));
}

/* Does nothing if the array is small or there is no memory. The stations are spaced so that they
 * take no more memory than the sources do. */
static void move_most_in_parallel(permutation job) {
    const fx_sort *sort = job.sort;
    size_t size = sort->order.size;
    for (job.spacing = LEAST_SPACING; job.spacing * sizeof *job.sources < 2 * size;)
        job.spacing *= 2;
    size_t stations = (sort->count - 1) / job.spacing + 1;
    size_t grain = SHARED_BYTES / size / job.spacing + 1;
    job.held = stations < 2 * grain ? NULL : malloc(stations * size);
    if (!job.held)
        return;
    fx__sort_for(sort, stations, SHARED_BYTES / size + 1, set_stations_aside, &job);
    fx__sort_for(sort, stations, grain, move_chains, &job);
    fx__sort_for(sort, stations, grain, turn_short_cycles, &job);
    free(job.held);
}

void fx__permute(const fx_sort *sort, size_t *sources, char *held) {
    permutation job = {.sort = sort, .sources = sources};
    if (fx__sort_is_shared(sort))
        move_most_in_parallel(job);
    for (size_t place = 0; place < sort->count; place++)
        if (!is_done(&job, place))
            turn_cycle(&job, place, held);
}
