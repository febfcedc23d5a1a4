/* Factors a symmetric positive definite matrix as L L', with one OpenBLAS call for each task.
 * The loops are those of the serial algorithm. What each call reads and writes gives the order.
 *
 *     cc cholesky.c $(pkg-config --cflags --libs fastexec openblas) -lm
 *
 * Use Debian's libopenblas-pthread-dev: its serial build is not safe to call from two threads. */
#include <fastexec/fastexec.h>

#include <cblas.h>
#include <math.h>
#include <stdio.h>

void dpotrf_(const char *triangle, const int *order, double *matrix, const int *stride, int *error,
             size_t triangle_length);

enum {
    TILES = 8,
    SIZE = 64, /* the order of a tile, which is stored by columns */
    ORDER = TILES * SIZE
};

static double tiles[TILES][TILES][SIZE * SIZE];

/* Step k's work on the tile in row i and column j. */
typedef struct {
    int i, j, k;
} task;

static int run(void *arg) {
    const task *at = arg;
    double *out = tiles[at->i][at->j];
    const double *left = tiles[at->i][at->k], *right = tiles[at->j][at->k];
    int size = SIZE, error = 0;
    if (at->i == at->k)
        dpotrf_("L", &size, out, &size, &error, 1);
    else if (at->j == at->k)
        cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, SIZE, SIZE, 1,
                    right, SIZE, out, SIZE);
    else if (at->i == at->j)
        cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, SIZE, SIZE, -1, left, SIZE, 1, out,
                    SIZE);
    else
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, SIZE, SIZE, SIZE, -1, left, SIZE,
                    right, SIZE, 1, out, SIZE);
    return error ? -EDOM : 0; /* not positive definite, so the remaining tasks are dropped */
}

static int factor(void) {
    static task tasks[TILES * TILES * TILES];
    task *next = tasks;
    fx_group group;
    fx_group_init(&group, NULL);
    for (int k = 0; k < TILES; k++)
        for (int j = k; j < TILES; j++)
            for (int i = j; i < TILES; i++, next++) {
                *next = (task){i, j, k};
                fx_access uses[] = {FX_READS(tiles[i][k]), FX_READS(tiles[j][k]),
                                    FX_WRITES(tiles[i][j])};
                fx_group_fork_after(&group, run, next, uses, 3);
            }
    return fx_group_join(&group);
}

static double *cell(int row, int column) {
    return &tiles[row / SIZE][column / SIZE][column % SIZE * SIZE + row % SIZE];
}

static double original(int row, int column) {
    return 1.0 / (1 + row + column) + (row == column);
}

int main(void) {
    openblas_set_num_threads(1); /* the pool has the threads */
    for (int row = 0; row < ORDER; row++)
        for (int column = 0; column <= row; column++)
            *cell(row, column) = original(row, column);
    int error = factor();
    if (error) {
        fprintf(stderr, "%s\n", fx_strerror(error));
        return 1;
    }

    int wrong = 0;
    for (int row = 0; row < ORDER; row++)
        for (int column = row % 7; column <= row; column += 7) {
            double product = 0;
            for (int k = 0; k <= column; k++)
                product += *cell(row, k) * *cell(column, k);
            wrong += !(fabs(product - original(row, column)) < 1e-12);
        }
    printf("%d sampled cells of L L' differ from the matrix\n", wrong);
    return wrong != 0;
}
