/* Solves a Poisson problem by conjugate gradient, on a sparse matrix in compressed rows. The answer
 * has the same bits on any number of threads. */
#include <fastexec/fastexec.h>

#include <math.h>
#include <stdio.h>

enum {
    SIDE = 100,
    SIZE = SIDE * SIDE
};

static int row_start[SIZE + 1], column[5 * SIZE];
static double entry[5 * SIZE];
static double exact[SIZE], x[SIZE], r[SIZE], p[SIZE], q[SIZE];

static void build_matrix(void) {
    int count = 0;
    for (int row = 0; row < SIZE; row++) {
        int around[] = {row - SIDE, row % SIDE > 0 ? row - 1 : -1, row,
                        row % SIDE < SIDE - 1 ? row + 1 : -1, row + SIDE};
        for (int k = 0; k < 5; k++) {
            if (around[k] < 0 || around[k] >= SIZE)
                continue;
            column[count] = around[k];
            entry[count++] = around[k] == row ? 4 : -1;
        }
        row_start[row + 1] = count;
    }
}

static double row_times(size_t row, const double *vector) {
    double sum = 0;
    for (int k = row_start[row]; k < row_start[row + 1]; k++)
        sum += entry[k] * vector[column[k]];
    return sum;
}

/* Each pass updates its vectors and adds up a dot product on the way. */
static void start(size_t begin, size_t end, void *dot, void *unused) {
    (void)unused;
    for (size_t i = begin; i < end; i++) {
        x[i] = 0;
        p[i] = r[i] = row_times(i, exact);
        *(double *)dot += r[i] * r[i];
    }
}

static void multiply(size_t begin, size_t end, void *dot, void *unused) {
    (void)unused;
    double sum = 0;
    for (size_t i = begin; i < end; i++) {
        q[i] = row_times(i, p);
        sum += p[i] * q[i];
    }
    *(double *)dot += sum;
}

static void advance(size_t begin, size_t end, void *dot, void *arg) {
    double step = *(double *)arg, sum = 0;
    for (size_t i = begin; i < end; i++) {
        x[i] += step * p[i];
        r[i] -= step * q[i];
        sum += r[i] * r[i];
    }
    *(double *)dot += sum;
}

static void turn(size_t begin, size_t end, void *arg) {
    double keep = *(double *)arg;
    for (size_t i = begin; i < end; i++)
        p[i] = r[i] + keep * p[i];
}

static void add(void *left, const void *right, void *unused) {
    (void)unused;
    *(double *)left += *(const double *)right;
}

static double sum_over_rows(fx_fold_fn pass, double scale) {
    double sum = 0;
    return fx_parallel_reduce(NULL, 0, SIZE, 0, &sum, sizeof sum, pass, add, &scale) ? NAN : sum;
}

static int solve(void *final_residual) {
    double residual = sum_over_rows(start, 0);
    for (int iteration = 0; iteration < SIZE && residual > 1e-20; iteration++) {
        double step = residual / sum_over_rows(multiply, 0);
        double next = sum_over_rows(advance, step), keep = next / residual;
        fx_parallel_for(NULL, 0, SIZE, 0, turn, &keep);
        residual = next;
    }
    *(double *)final_residual = residual;
    return 0;
}

int main(void) {
    build_matrix();
    for (int i = 0; i < SIZE; i++)
        exact[i] = sin(i * 0.01);

    double on_one, on_all, worst = 0;
    fx_forkjoin_limit(NULL, 1, solve, &on_one);
    solve(&on_all);
    for (int i = 0; i < SIZE; i++)
        worst = fmax(worst, fabs(x[i] - exact[i]));

    printf("largest error %.1e; squared residual %a on one thread, %a on %d\n", worst, on_one,
           on_all, fx_forkjoin_parallelism(NULL));
    return worst < 1e-6 && on_one == on_all ? 0 : 1;
}
