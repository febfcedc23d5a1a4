/* Counts the library's steps, on a made-up machine with 128 CPUs. */
#ifndef TESTS_STRESS_CENSUS_H
#define TESTS_STRESS_CENSUS_H

typedef struct {
    long wakes;         /* futex wakes */
    long membarriers;   /* each interrupts every running CPU */
    long shared_writes; /* atomic writes to cache lines that more than one thread wrote */
    long handovers;     /* of those, the ones that followed another thread's */
    long reads;         /* atomic reads */
    long hottest;       /* the most shared writes to one line, but for a worker's to its own */
} census;

/* Call it before the first pool is made. Pools are then placed on the made-up machine, and their
 * threads run wherever they can. */
void pretend_machine(void);

void census_begin(void);
census census_end(void);

#endif
