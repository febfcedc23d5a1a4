/* One pool in each MPI rank. The pool takes its size and its CPUs from the launcher:
 *
 *     mpirun --map-by socket --bind-to socket ./mpi_ranks
 */
#define _GNU_SOURCE
#include <fastexec/fastexec.h>

#include <math.h>
#include <mpi.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

enum {
    STRIPS = 4000000
};

static cpu_set_t rank_cpus;
static atomic_int strays;

/* The area under 4 / (1 + x^2), from 0 to 1, is pi. */
static void add_strips(size_t begin, size_t end, void *area, void *unused) {
    (void)unused;
    double sum = 0;
    for (size_t i = begin; i < end; i++) {
        double x = ((double)i + 0.5) / STRIPS;
        sum += 4 / (1 + x * x);
    }
    *(double *)area += sum / STRIPS;
    if (!CPU_ISSET(sched_getcpu(), &rank_cpus))
        strays++;
}

static void add(void *left, const void *right, void *unused) {
    (void)unused;
    *(double *)left += *(const double *)right;
}

int main(int argc, char **argv) {
    /* The workers make no MPI calls. */
    int threading, rank, ranks;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    sched_getaffinity(0, sizeof rank_cpus, &rank_cpus);

    fx_forkjoin *pool;
    if (fx_forkjoin_create(&pool, NULL) != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    int threads = fx_forkjoin_parallelism(pool);

    size_t begin = (size_t)STRIPS * rank / ranks, end = (size_t)STRIPS * (rank + 1) / ranks;
    double part = 0, pi;
    int error = fx_parallel_reduce(pool, begin, end, 0, &part, sizeof part, add_strips, add, NULL);
    MPI_Allreduce(&part, &pi, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    printf("rank %d of %d, on %d threads: pi is %.10f\n", rank, ranks, threads, pi);

    fx_forkjoin_destroy(pool);
    MPI_Finalize();
    bool stayed_inside = strays == 0 && threads <= CPU_COUNT(&rank_cpus);
    return !error && stayed_inside && fabs(pi - M_PI) < 1e-9 ? 0 : 1;
}
