/* Multiplies matrices by halving the longest dimension, which suits every size of cache. */
#include <fastexec/fastexec.h>

#include <stdio.h>

enum {
    N = 300,
    SMALL = 32 /* blocks this size fit the first-level cache */
};

static double a[N * N], b[N * N], c[N * N];

/* Adds left (rows x inner) times right (inner x columns) to out. All are blocks of N x N arrays. */
FX_VOID_TASK(multiply, double *, out, const double *, left, const double *, right, int, rows, int,
             inner, int, columns) {
    if (rows > SMALL && rows >= inner && rows >= columns) {
        int half = rows / 2;
        FX_FORK(top, multiply, out, left, right, half, inner, columns);
        FX_CALL(multiply, out + half * N, left + half * N, right, rows - half, inner, columns);
        FX_JOIN(top);
    } else if (columns > SMALL && columns >= inner) {
        int half = columns / 2;
        FX_FORK(side, multiply, out, left, right, rows, inner, half);
        FX_CALL(multiply, out + half, left, right + half, rows, inner, columns - half);
        FX_JOIN(side);
    } else if (inner > SMALL) {
        /* Both halves write the same cells, so they take turns. */
        int half = inner / 2;
        FX_CALL(multiply, out, left, right, rows, half, columns);
        FX_CALL(multiply, out, left + half, right + half * N, rows, inner - half, columns);
    } else {
        for (int i = 0; i < rows; i++)
            for (int k = 0; k < inner; k++)
                for (int j = 0; j < columns; j++)
                    out[i * N + j] += left[i * N + k] * right[k * N + j];
    }
}

int main(void) {
    for (int i = 0; i < N * N; i++) {
        a[i] = i % 7 - 3;
        b[i] = i % 11 - 5;
    }
    FX_RUN(NULL, multiply, c, a, b, N, N, N);

    int wrong = 0;
    for (int cell = 0; cell < N * N; cell++) {
        double expected = 0;
        for (int k = 0; k < N; k++)
            expected += a[cell / N * N + k] * b[k * N + cell % N];
        wrong += c[cell] != expected;
    }
    printf("%d of %d cells differ from the plain product\n", wrong, N * N);
    return wrong != 0;
}
