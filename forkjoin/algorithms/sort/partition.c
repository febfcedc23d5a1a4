/* A parallel partition in place. Each chunk is partitioned alone, which tells where the boundary
 * is; then the nth high item before the boundary changes places with the nth low one after it. */
#include "forkjoin/algorithms/sort/sort.h"

#include <sys/param.h>

enum {
    MOST_CHUNKS = 128
};

typedef struct {
    const fx_sort *sort;
    fx_span span;
    char *pivot;
    bool ties;
    size_t chunks, chunk_length;
    size_t boundary;
    size_t lows[MOST_CHUNKS];
} partition;

/* Items on the wrong side of the boundary. */
typedef struct {
    size_t first, count;
} strays;

static size_t start_of(const partition *job, size_t chunk) {
    return chunk == job->chunks ? job->span.count : chunk * job->chunk_length;
}

static strays between(size_t begin, size_t end) {
    return (strays){begin, begin < end ? end - begin : 0};
}

static strays stray_highs(const partition *job, size_t chunk) {
    return between(start_of(job, chunk) + job->lows[chunk],
                   MIN(start_of(job, chunk + 1), job->boundary));
}

static strays stray_lows(const partition *job, size_t chunk) {
    size_t begin = start_of(job, chunk);
    return between(MAX(begin, job->boundary), begin + job->lows[chunk]);
}

static void partition_chunks(size_t chunk, size_t end, void *arg) {
    partition *job = arg;
    const fx_sort *sort = job->sort;
    for (; chunk < end; chunk++) {
        size_t begin = start_of(job, chunk);
        job->lows[chunk] =
            sort->kernels->partition(&sort->order, fx__sort_at(sort, job->span.items, begin),
                                     start_of(job, chunk + 1) - begin, job->pivot, job->ties);
    }
}

/* Exchanges `highs` for the stray lows that come after the first `skip` of them. */
static void exchange(const partition *job, strays highs, size_t skip) {
    const fx_sort *sort = job->sort;
    for (size_t chunk = 0; highs.count > 0; chunk++) {
        strays lows = stray_lows(job, chunk);
        if (lows.count <= skip) {
            skip -= lows.count;
            continue;
        }
        size_t count = MIN(lows.count - skip, highs.count);
        fx_sort_swap_(fx__sort_at(sort, job->span.items, highs.first),
                      fx__sort_at(sort, job->span.items, lows.first + skip),
                      count * sort->order.size);
        highs = (strays){highs.first + count, highs.count - count};
        skip = 0;
    }
}

static void exchange_chunks(size_t begin, size_t end, void *job) {
    for (size_t chunk = 0, earlier = 0; chunk < end; chunk++) {
        strays highs = stray_highs(job, chunk);
        if (chunk >= begin)
            exchange(job, highs, earlier);
        earlier += highs.count;
    }
}

size_t fx__partition_in_chunks(const fx_sort *sort, fx_span span, char *pivot, bool ties) {
    partition job = {.sort = sort, .span = span, .pivot = pivot, .ties = ties};
    job.chunks = MIN(span.count / FX_SORT_PASS_GRAIN, MOST_CHUNKS);
    job.chunk_length = span.count / job.chunks;
    fx__sort_for(sort, job.chunks, 1, partition_chunks, &job);
    for (size_t chunk = 0; chunk < job.chunks; chunk++)
        job.boundary += job.lows[chunk];
    size_t before_boundary = job.boundary / job.chunk_length + 1;
    fx__sort_for(sort, MIN(before_boundary, job.chunks), 1, exchange_chunks, &job);
    return job.boundary;
}
