/* Many small matrix products, each by OpenBLAS on one of the pool's threads.
 * cc blas_batch.c $(pkg-config --cflags --libs fastexec openblas) */
#include <fastexec/fastexec.h>

#include <cblas.h>
#include <stdio.h>

enum {
    SIDE = 96,
    BATCH = 64
};

static double matrices[BATCH][SIDE * SIDE], squares[BATCH][SIDE * SIDE];

static void square_some(size_t begin, size_t end, void *unused) {
    (void)unused;
    for (size_t i = begin; i < end; i++)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, SIDE, SIDE, SIDE, 1, matrices[i],
                    SIDE, matrices[i], SIDE, 0, squares[i], SIDE);
}

int main(void) {
    /* The pool already has a thread for each CPU. */
    openblas_set_num_threads(1);

    for (int i = 0; i < BATCH; i++)
        for (int cell = 0; cell < SIDE * SIDE; cell++)
            matrices[i][cell] = i;
    if (fx_parallel_for(NULL, 0, BATCH, 0, square_some, NULL) != 0)
        return 1;

    int wrong = 0;
    for (int i = 0; i < BATCH; i++)
        for (int cell = 0; cell < SIDE * SIDE; cell++)
            wrong += squares[i][cell] != SIDE * i * i;
    printf("%d products, %d wrong cells\n", BATCH, wrong);
    return wrong != 0;
}
