/* A step is an atomic operation or a system call of the library. Tests watch them, to count them or
 * to hold a thread up between any two. */
#ifndef TESTS_STRESS_STEPS_H
#define TESTS_STRESS_STEPS_H

#include <stdbool.h>

typedef enum {
    STEP_READ,
    STEP_WRITE,
    STEP_SLEEP,
    STEP_WAKE,
    STEP_MEMBARRIER
} step_kind;

typedef struct {
    step_kind kind;
    const volatile void *address;
    const char *function;
    int line;
} step;

/* From now on `watcher`, unless it is NULL, runs before each step, on the thread that takes it. */
void steps_watch(void (*watcher)(const step *));

/* Makes the kernel seem to lack membarrier. Call it before the first pool is made. */
void steps_hide_membarrier(void);

/* Threads that are now asleep on a futex of the library's. */
int steps_sleepers(void);

/* Returns `address`. */
void *step_take(step_kind kind, void *address, const char *function, int line);

#endif
