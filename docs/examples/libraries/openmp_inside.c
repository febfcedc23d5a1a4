/* Calling code that uses OpenMP from a parallel loop, without a new team for each of our threads.
 * cc -fopenmp openmp_inside.c $(pkg-config --cflags --libs fastexec) */
#include <fastexec/fastexec.h>

#include <omp.h>
#include <stdio.h>

enum {
    CASES = 32,
    TERMS = 100000
};

typedef struct {
    long sum;
    int threads;
} answer;

/* Stands for a library that was written with OpenMP. */
static answer add_multiples(long factor) {
    long sum = 0;
    int threads = 0;
#pragma omp parallel reduction(+ : sum, threads)
    {
        threads++;
#pragma omp for
        for (long i = 1; i <= TERMS; i++)
            sum += factor * i;
    }
    return (answer){sum, threads};
}

static void solve_some(size_t begin, size_t end, void *answers) {
    /* The setting belongs to the calling thread, so it must be made here. That thread may be the
     * loop's caller, which wants its own back. */
    int own = omp_get_max_threads();
    omp_set_num_threads(1);
    for (size_t i = begin; i < end; i++)
        ((answer *)answers)[i] = add_multiples((long)i);
    omp_set_num_threads(own);
}

int main(void) {
    answer answers[CASES];
    if (fx_parallel_for(NULL, 0, CASES, 0, solve_some, answers) != 0)
        return 1;

    int wrong = 0;
    for (long i = 0; i < CASES; i++)
        wrong += answers[i].sum != i * TERMS * (TERMS + 1) / 2 || answers[i].threads != 1;
    printf("%d cases, %d wrong; outside the loop OpenMP has %d threads\n", CASES, wrong,
           add_multiples(1).threads);
    return wrong != 0;
}
