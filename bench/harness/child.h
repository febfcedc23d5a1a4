/* A process that we talk to in lines, and can freeze. It dies when we do. */
#ifndef BENCH_HARNESS_CHILD_H
#define BENCH_HARNESS_CHILD_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

typedef struct {
    pid_t pid; /* 0 when there is none */
    FILE *input;
    FILE *output;
} child;

/* Runs a program, confined to the first `cpus` of our CPUs unless that is 0. */
child child_start(char *const *arguments, long cpus);

/* False if the child closed its output or stayed silent for `timeout` nanoseconds. */
bool child_read_line(child *process, char *line, int size, int64_t timeout);

/* Returns once none of its threads is running. */
void child_freeze(const child *process);
void child_thaw(const child *process);

int64_t child_cpu_time(const child *process);

/* Closes its input, gives it `patience` nanoseconds to end, then kills it. Returns wait status. */
int child_finish(child *process, int64_t patience);

#endif
