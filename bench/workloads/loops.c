#include "bench/workloads/loops.h"

#include <stdlib.h>
#include <string.h>

enum {
    ITEMS_PER_TRIAL = 60000000,
    MOST_REPEATS = 20000,
    PAUSED_REPEATS = 5,
    MEAN_STEPS = 2000, /* of bench_compute(), for a skewed item */
};

/* Four at a time, because gcc's -O2 leaves a loop of unknown length scalar. */
BENCH_KERNEL static void add_one(size_t begin, size_t end, void *arg) {
    float *next = (float *)arg + begin, *last = (float *)arg + end;
    for (; last - next >= 4; next += 4)
        for (int lane = 0; lane < 4; lane++)
            next[lane] += 1;
    for (; next < last; next++)
        *next += 1;
}

static long run_hot(const bench_loops *loops, size_t count, float *values) {
    long repeats = ITEMS_PER_TRIAL / (long)count + 1;
    repeats = repeats < MOST_REPEATS ? repeats : MOST_REPEATS;
    bench_start();
    for (long i = 0; i < repeats; i++)
        loops->even(count, add_one, values);
    bench_stop(repeats);
    return repeats;
}

static long run_paused(const bench_loops *loops, size_t count, float *values, int64_t pause) {
    long repeats = count > ITEMS_PER_TRIAL ? 1 : PAUSED_REPEATS;
    for (long i = 0; i < repeats; i++) {
        bench_sleep_until(bench_now() + pause);
        bench_start();
        loops->even(count, add_one, values);
        bench_stop(1);
    }
    return repeats;
}

void bench_light_loop(const bench_loops *loops) {
    size_t count = (size_t)bench_param("n");
    int64_t pause = bench_param("pause_us") * 1000;
    float *values = bench_alloc(count, sizeof *values);
    if (loops->start)
        loops->start();
    for (long total = 0; bench_next();) {
        if (total > 1 << 23) { /* a float soon stops counting */
            memset(values, 0, count * sizeof *values);
            total = 0;
        }
        total += pause ? run_paused(loops, count, values, pause) : run_hot(loops, count, values);
        uint64_t right = 0;
        for (size_t i = 0; i < count; i++)
            right += values[i] == (float)total;
        bench_result(right);
    }
    free(values);
}

typedef struct {
    long *steps;
    unsigned char *visits;
} skewed;

static void run_items(size_t begin, size_t end, void *arg) {
    skewed *items = arg;
    for (size_t i = begin; i < end; i++) {
        bench_compute(items->steps[i]);
        items->visits[i]++;
    }
}

static long steps_of(size_t item, size_t count, const char *shape, unsigned *seed) {
    if (strcmp(shape, "triangular") == 0)
        return (long)(2 * MEAN_STEPS * item / count);
    /* 64 items in a row, a third of the way along, have nearly all the work. */
    if (strcmp(shape, "neighbours") == 0)
        return item - count / 3 < 64 ? 100 * MEAN_STEPS : 0;
    /* One random item in 64 has nine tenths of it. */
    return rand_r(seed) % 64 == 0 ? 58 * MEAN_STEPS : MEAN_STEPS / 10;
}

void bench_skewed_loop(const bench_loops *loops) {
    size_t count = (size_t)bench_param("n");
    const char *shape = bench_text_param("shape");
    skewed items = {bench_alloc(count, sizeof(long)), bench_alloc(count, 1)};
    unsigned seed = 1;
    for (size_t i = 0; i < count; i++)
        items.steps[i] = steps_of(i, count, shape, &seed);
    if (loops->start)
        loops->start();
    while (bench_next()) {
        memset(items.visits, 0, count);
        bench_start();
        loops->uneven(count, run_items, &items);
        bench_stop(1);
        uint64_t right = 0;
        for (size_t i = 0; i < count; i++)
            right += items.visits[i] == 1;
        bench_result(right);
    }
    free(items.steps);
    free(items.visits);
}
