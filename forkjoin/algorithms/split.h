/* Running a range in parallel, by halving it. */
#ifndef FX_FORKJOIN_SPLIT_H
#define FX_FORKJOIN_SPLIT_H

#include "forkjoin/place.h"

#include <fastexec/loop.h>

typedef struct {
    fx_range_fn body;
    void *arg;
    size_t begin, end;
} fx_range;

typedef struct {
    uint64_t time; /* spent in the body, by all threads together; 0 if not measured */
    bool is_lumpy; /* some chunk took so long that the average is no guide to sizing them */
    bool cancelled;
} fx_range_outcome;

/* Runs chunks of `grain` items at the innermost place. */
fx_range_outcome fx__split_evenly(fx_place *place, const fx_range *range, size_t grain);

/* The same, with chunks sized by timing them. `time` is a guess at the total, or 0 for none. */
fx_range_outcome fx__split_adaptively(fx_place *place, const fx_range *range, uint64_t time);

#endif
