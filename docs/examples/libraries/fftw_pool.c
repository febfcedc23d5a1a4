/* FFTW on the shared pool's threads, in place of its own.
 * cc fftw_pool.c -lfftw3_threads $(pkg-config --cflags --libs fastexec fftw3) -lm */
#include <fastexec/fastexec.h>

#include <fftw3.h>
#include <math.h>
#include <stdio.h>

enum {
    SIDE = 256,
    WAVES = 5
};

typedef struct {
    void *(*work)(char *job);
    char *jobs;
    size_t size;
} batch;

static void run_jobs(size_t begin, size_t end, void *arg) {
    const batch *all = arg;
    for (size_t i = begin; i < end; i++)
        all->work(all->jobs + i * all->size);
}

/* A grain of 1, because FFTW has already made one job for each thread. */
static void run_batch(void *(*work)(char *), char *jobs, size_t size, int count, void *pool) {
    fx_parallel_for(pool, 0, (size_t)count, 1, run_jobs, &(batch){work, jobs, size});
}

int main(void) {
    if (!fftw_init_threads())
        return 1;
    fftw_threads_set_callback(run_batch, NULL);
    fftw_plan_with_nthreads(fx_forkjoin_parallelism(NULL));

    static fftw_complex cells[SIDE * SIDE];
    fftw_plan plan = fftw_plan_dft_2d(SIDE, SIDE, cells, cells, FFTW_FORWARD, FFTW_ESTIMATE);
    for (int i = 0; i < SIDE * SIDE; i++) {
        cells[i][0] = cos(2 * M_PI * WAVES * (i % SIDE) / SIDE);
        cells[i][1] = sin(2 * M_PI * WAVES * (i % SIDE) / SIDE);
    }
    fftw_execute(plan);
    fftw_destroy_plan(plan);

    /* One wave has one peak. */
    int wrong = 0;
    for (int i = 0; i < SIDE * SIDE; i++)
        wrong += hypot(cells[i][0] - (i == WAVES ? SIDE * SIDE : 0), cells[i][1]) > 1e-6;
    printf("a peak of %.0f, %d wrong cells\n", cells[WAVES][0], wrong);
    return wrong != 0;
}
