/* Sizing a thread's chunks of a loop by timing them. */
#ifndef FX_FORKJOIN_PACE_H
#define FX_FORKJOIN_PACE_H

#include <fastexec/time.h>

#include <stdbool.h>
#include <stddef.h>

/* A chunk should dwarf the cost of moving it to another CPU, yet end soon enough to answer a thief
 * before that pays for a rescue. */
#define FX_SHORTEST_CHUNK ((uint64_t)FX_US(3))
#define FX_LONGEST_CHUNK ((uint64_t)FX_US(12))

enum {
    FX_CHUNKS_PER_THREAD = 8, /* at least, so that threads end close together */
    FX_CHUNK_GROWTH = 8, /* the most that a chunk grows over the last, since cheap items may end */
};

typedef struct {
    size_t grain; /* items in the next chunk */
    size_t most_grain;
    uint32_t aim; /* the time that a chunk should take; 0 if the grain is fixed */
} fx_pace;

/* Adjusts the grain after a chunk of `count` items has taken `time`. */
static inline void fx__pace_adapt(fx_pace *pace, size_t count, uint64_t time) {
    if (time > UINT64_C(2) * pace->aim)
        pace->grain = count / (time / pace->aim) + 1;
    else if (time < pace->aim / 2 && count > pace->grain / FX_CHUNK_GROWTH) {
        size_t growth = time < pace->aim / FX_CHUNK_GROWTH ? FX_CHUNK_GROWTH : 2;
        bool fits = pace->grain < pace->most_grain / growth;
        pace->grain = fits ? pace->grain * growth : pace->most_grain;
    }
}

#endif
