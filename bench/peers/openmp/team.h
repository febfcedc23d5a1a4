/* How the OpenMP contenders size their team and share a range out. */
#ifndef BENCH_PEERS_OPENMP_TEAM_H
#define BENCH_PEERS_OPENMP_TEAM_H

#include "bench/driver/driver.h"

#include <omp.h>

static inline void size_team(void) {
    omp_set_num_threads((int)bench_param("workers"));
}

typedef struct {
    size_t begin, end;
} share;

/* What schedule(static) would give this thread, so that it can call a shared kernel once. */
static inline share own_share(size_t count) {
    size_t thread = (size_t)omp_get_thread_num(), threads = (size_t)omp_get_num_threads();
    return (share){count * thread / threads, count * (thread + 1) / threads};
}

#endif
