/* The kind of round that checks the rules of interrupts, helping, shutdown and context. */
#ifndef TESTS_STRESS_TREES_H
#define TESTS_STRESS_TREES_H

#include <stdint.h>

/* Runs a few random trees, with pauses between the library's steps. */
void run_trees(uint64_t seed);

#endif
