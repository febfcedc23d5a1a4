#include "bench/workloads/cholesky.h"

#include <dlfcn.h>
#include <stdlib.h>

/* Through Fortran's interface, in which every argument is a pointer. */
static void (*dpotrf)(const char *, int *, double *, int *, int *);
static void (*dtrsm)(const char *, const char *, const char *, const char *, int *, int *,
                     const double *, const double *, int *, double *, int *);
static void (*dsyrk)(const char *, const char *, int *, int *, const double *, const double *,
                     int *, const double *, double *, int *);
static void (*dgemm)(const char *, const char *, int *, int *, int *, const double *,
                     const double *, int *, const double *, int *, const double *, double *, int *);

static const double one = 1, minus_one = -1;
static int size;     /* the order of a tile */
static size_t tiles; /* along one side */
static double *matrix;

/* Loaded only here, since it starts threads that would disturb other scenarios. */
static void load_blas(void) {
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    void *blas = dlopen("libopenblas.so.0", RTLD_NOW);
    if (!blas)
        bench_skip();
    dpotrf = dlsym(blas, "dpotrf_");
    dtrsm = dlsym(blas, "dtrsm_");
    dsyrk = dlsym(blas, "dsyrk_");
    dgemm = dlsym(blas, "dgemm_");
    BENCH_REQUIRE(dpotrf && dtrsm && dsyrk && dgemm);
}

static void factor_tile(const bench_tile_call *call) {
    int error;
    dpotrf("L", &size, call->out, &size, &error);
    BENCH_REQUIRE(error == 0);
}

static void solve_tile(const bench_tile_call *call) {
    dtrsm("R", "L", "T", "N", &size, &size, &one, call->in[0], &size, call->out, &size);
}

static void update_diagonal(const bench_tile_call *call) {
    dsyrk("L", "N", &size, &size, &minus_one, call->in[0], &size, &one, call->out, &size);
}

static void update_tile(const bench_tile_call *call) {
    dgemm("N", "T", &size, &size, &size, &minus_one, call->in[0], &size, call->in[1], &size, &one,
          call->out, &size);
}

/* The lower triangle, a row of tiles after another. */
static double *tile(size_t row, size_t column) {
    return matrix + (row * (row + 1) / 2 + column) * (size_t)size * (size_t)size;
}

static size_t list_calls(bench_tile_call *calls) {
    bench_tile_call *next = calls;
    for (size_t k = 0; k < tiles; k++) {
        *next++ = (bench_tile_call){factor_tile, tile(k, k), {tile(k, k), tile(k, k)}};
        for (size_t i = k + 1; i < tiles; i++)
            *next++ = (bench_tile_call){solve_tile, tile(i, k), {tile(k, k), tile(i, k)}};
        for (size_t i = k + 1; i < tiles; i++) {
            for (size_t j = k + 1; j < i; j++)
                *next++ = (bench_tile_call){update_tile, tile(i, j), {tile(i, k), tile(j, k)}};
            *next++ = (bench_tile_call){update_diagonal, tile(i, i), {tile(i, k), tile(i, i)}};
        }
    }
    return (size_t)(next - calls);
}

/* A heavy diagonal makes it positive definite. */
static void fill_matrix(size_t cells) {
    for (size_t i = 0; i < cells; i++)
        matrix[i] = (double)(i % 17) / 17;
    for (size_t k = 0; k < tiles; k++)
        for (int i = 0; i < size; i++)
            tile(k, k)[i * size + i] += (double)tiles * size;
}

void bench_run_cholesky(void (*factor)(bench_tile_call *calls, size_t count)) {
    load_blas();
    size = (int)bench_param("tile");
    tiles = (size_t)(bench_param("order") / size);
    size_t cells = tiles * (tiles + 1) / 2 * (size_t)size * (size_t)size;
    matrix = bench_alloc(cells, sizeof *matrix);
    bench_tile_call *calls = bench_alloc(tiles * (tiles + 1) * (tiles + 2) / 6, sizeof *calls);
    size_t count = list_calls(calls);
    while (bench_next()) {
        fill_matrix(cells);
        bench_start();
        factor(calls, count);
        bench_stop(1);
        double sum = 0;
        for (size_t i = 0; i < cells; i++)
            sum += matrix[i];
        bench_result((uint64_t)(sum * 1e6));
    }
    free(calls);
    free(matrix);
}
