/* The loop workloads, written once for any library that has a parallel loop. */
#ifndef BENCH_WORKLOADS_LOOPS_H
#define BENCH_WORKLOADS_LOOPS_H

#include "bench/driver/driver.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef void (*bench_range_fn)(size_t begin, size_t end, void *arg);

typedef struct {
    void (*start)(void); /* reads the parameter `workers`; may be NULL */
    /* Both cover [0, count). They differ in whether all the items cost the same. */
    void (*even)(size_t count, bench_range_fn body, void *arg);
    void (*uneven)(size_t count, bench_range_fn body, void *arg);
} bench_loops;

/* Adds 1 to each of n floats, repeatedly, with pause_us of sleep before each loop. */
void bench_light_loop(const bench_loops *loops);

/* n items whose cost has the given shape: triangular, random or neighbours. */
void bench_skewed_loop(const bench_loops *loops);

/* A stencil and then a cheap update, again and again, over a square grid with the given side. */
void bench_two_loops(const bench_loops *loops);

/* Loops of n items with gap_us of serial work between. The metric `loop` leaves the gaps out. */
void bench_gapped_loop(const bench_loops *loops);

#define BENCH_LOOP_(workload, name, run, loops)                                                    \
    static void run##_##loops(void) {                                                              \
        run(&(loops));                                                                             \
    }                                                                                              \
    BENCH_CONTENDER(workload, name, run##_##loops)

/* Enters the bench_loops variable `loops`, under this name, for them all. */
#define BENCH_LOOPS(name, loops)                                                                   \
    BENCH_LOOP_("light-loop", name, bench_light_loop, loops)                                       \
    BENCH_LOOP_("skewed-loop", name, bench_skewed_loop, loops)                                     \
    BENCH_LOOP_("two-loops", name, bench_two_loops, loops)                                         \
    BENCH_LOOP_("gapped-loop", name, bench_gapped_loop, loops)

#ifdef __cplusplus
}
#endif

#endif
