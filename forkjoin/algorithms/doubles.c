/* The sum, minimum and maximum of an array of doubles, as reductions. */
#include "core/base/cpu.h"
#include "core/base/error.h"

#include <fastexec/reduce.h>

#include <math.h>
#include <stdbool.h>
#include <sys/param.h>

/* A change to LANES or to the blocks changes the last bits of every sum. */
enum {
    LANES = 8,             /* independent chains, which the compiler keeps in vector registers */
    SHORTEST_BLOCK = 2048, /* some hundreds of nanoseconds, beside ten to start a block */
    MOST_BLOCKS = 4096,    /* plenty for any pool, and soon combined */
    STRETCH = 256,         /* items scanned at full speed between comparisons with the best */
};

static int reduce(fx_forkjoin *pool, const double *items, size_t count, void *value, size_t size,
                  fx_fold_fn fold, fx_combine_fn combine) {
    if (!items && count)
        return fx__fail(-EINVAL, "items is NULL");
    size_t grain = MAX(SHORTEST_BLOCK, (count / MOST_BLOCKS / LANES + 1) * LANES);
    return fx_parallel_reduce(pool, 0, count, grain, value, size, fold, combine, (void *)items);
}

static void fold_sum(size_t begin, size_t end, void *sum, void *arg) {
    const double *items = arg;
    double lanes[LANES] = {0};
    for (; end - begin >= LANES; begin += LANES)
#pragma GCC unroll LANES
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += items[begin + lane];
    double total = ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) +
                   ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]));
    for (; begin < end; begin++)
        total += items[begin];
    *(double *)sum += total;
}

static void combine_sums(void *left, const void *right, void *items __attribute__((unused))) {
    *(double *)left += *(const double *)right;
}

int fx_parallel_sum(fx_forkjoin *pool, const double *items, size_t count, double *sum) {
    if (!sum)
        return fx__fail(-EINVAL, "sum is NULL");
    double total = 0;
    int error = reduce(pool, items, count, &total, sizeof total, fold_sum, combine_sums);
    if (!error)
        *sum = total;
    return error;
}

typedef enum {
    LOWEST,
    HIGHEST
} direction;

/* The best item so far, and where the first stretch that holds it begins. Its exact place is
 * looked up only once, at the end. */
typedef struct {
    double value;
    size_t stretch;
} extreme;

FX_HOT double worst(direction way) {
    return way == LOWEST ? INFINITY : -INFINITY;
}

FX_HOT bool beats(direction way, double item, double best) {
    return way == LOWEST ? item < best : item > best;
}

/* A NaN beats every number, and a tie goes to the earlier. */
FX_HOT void keep_better(direction way, extreme *best, extreme later) {
    if (!isnan(best->value) && (isnan(later.value) || beats(way, later.value, best->value)))
        *best = later;
}

/* Written out, because compilers will not vectorise comparisons that may meet a NaN. */
typedef double pair __attribute__((vector_size(2 * sizeof(double)), aligned(8), may_alias));
typedef int64_t pair_mask __attribute__((vector_size(sizeof(pair))));

FX_HOT pair better_pair(direction way, pair best, pair later) {
    pair_mask wins = way == LOWEST ? best < later : best > later;
    return (pair)((wins & (pair_mask)best) | (~wins & (pair_mask)later));
}

/* The best of the items, or NaN if there is one. */
FX_HOT double best_of(direction way, const double *items, size_t count) {
    pair none = {worst(way), worst(way)}, lanes[LANES / 2] = {none, none, none, none};
    pair_mask nans = {0};
    for (; count >= LANES; count -= LANES, items += LANES)
#pragma GCC unroll LANES
        for (size_t lane = 0; lane < LANES / 2; lane++) {
            pair later = ((const pair *)items)[lane];
            nans |= later != later; /* NOLINT(misc-redundant-expression) */
            lanes[lane] = better_pair(way, lanes[lane], later);
        }
    if (nans[0] | nans[1])
        return NAN;
    pair last = better_pair(way, better_pair(way, lanes[0], lanes[1]),
                            better_pair(way, lanes[2], lanes[3]));
    extreme best = {.value = beats(way, last[0], last[1]) ? last[0] : last[1]};
    for (size_t i = 0; i < count; i++)
        keep_better(way, &best, (extreme){.value = items[i]});
    return best.value;
}

FX_HOT void fold_extreme(direction way, size_t begin, size_t end, extreme *best,
                         const double *items) {
    for (; begin < end; begin += STRETCH)
        keep_better(way, best,
                    (extreme){best_of(way, items + begin, MIN(end - begin, STRETCH)), begin});
}

static void fold_lowest(size_t begin, size_t end, void *best, void *items) {
    fold_extreme(LOWEST, begin, end, best, items);
}

static void fold_highest(size_t begin, size_t end, void *best, void *items) {
    fold_extreme(HIGHEST, begin, end, best, items);
}

static void combine_lowest(void *left, const void *right, void *items __attribute__((unused))) {
    keep_better(LOWEST, left, *(const extreme *)right);
}

static void combine_highest(void *left, const void *right, void *items __attribute__((unused))) {
    keep_better(HIGHEST, left, *(const extreme *)right);
}

static int find_extreme(fx_forkjoin *pool, direction way, const double *items, size_t count,
                        double *value, size_t *index) {
    extreme best = {worst(way), 0};
    int error =
        reduce(pool, items, count, &best, sizeof best, way == LOWEST ? fold_lowest : fold_highest,
               way == LOWEST ? combine_lowest : combine_highest);
    if (error)
        return error;
    size_t first = best.stretch;
    while (first + 1 < count && items[first] != best.value && !isnan(items[first]))
        first++;
    if (value)
        *value = count ? items[first] : best.value;
    if (index)
        *index = first;
    return 0;
}

int fx_parallel_min(fx_forkjoin *pool, const double *items, size_t count, double *min,
                    size_t *index) {
    return find_extreme(pool, LOWEST, items, count, min, index);
}

int fx_parallel_max(fx_forkjoin *pool, const double *items, size_t count, double *max,
                    size_t *index) {
    return find_extreme(pool, HIGHEST, items, count, max, index);
}
