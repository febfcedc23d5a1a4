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

/* n items whose cost has the given shape: triangular or random. */
void bench_skewed_loop(const bench_loops *loops);

/* Enters the bench_loops variable `loops`, under this name, for both. */
#define BENCH_LOOPS(name, loops)                                                                   \
    static void light_##loops(void) {                                                              \
        bench_light_loop(&(loops));                                                                \
    }                                                                                              \
    static void skewed_##loops(void) {                                                             \
        bench_skewed_loop(&(loops));                                                               \
    }                                                                                              \
    BENCH_CONTENDER("light-loop", name, light_##loops)                                             \
    BENCH_CONTENDER("skewed-loop", name, skewed_##loops)

#ifdef __cplusplus
}
#endif

#endif
