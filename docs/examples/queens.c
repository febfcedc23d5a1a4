/* Counts the ways to place N queens, with a run-time number of forks in each row and no cut-off. */
#include <fastexec/fastexec.h>

#include <stdio.h>

enum {
    N = 11,
    KNOWN_ANSWER = 2680
};

/* Each argument has a bit for each column: taken, or attacked along a diagonal in this row. */
FX_TASK(long, place, unsigned, taken, unsigned, rising, unsigned, falling) {
    if (taken == (1U << N) - 1)
        return 1;

    FX_HANDLE(place) children[N];
    int count = 0;
    for (unsigned queen = 1; queen < 1U << N; queen <<= 1)
        if (!((taken | rising | falling) & queen))
            FX_FORK_AT(children[count++], place, taken | queen, (rising | queen) << 1,
                       (falling | queen) >> 1);

    long ways = 0;
    while (count > 0)
        ways += FX_JOIN_AT(children[--count], place);
    return ways;
}

int main(void) {
    long ways = FX_RUN(NULL, place, 0, 0, 0);
    printf("%d queens: %ld ways\n", N, ways);
    return ways == KNOWN_ANSWER ? 0 : 1;
}
