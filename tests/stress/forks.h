/* Fork-join computations that check their own results. The inline half of fork and join is compiled
 * into them with its steps. */
#ifndef TESTS_STRESS_FORKS_H
#define TESTS_STRESS_FORKS_H

#include <fastexec/forkjoin.h>

#include <stdbool.h>
#include <stdint.h>

/* A full binary tree of forks, which calls leaf(arg) 2^depth times. */
void fork_tree(fx_forkjoin *pool, int depth, void (*leaf)(void *), void *arg);

/* Typed tasks, loops, groups and joins, nested at random; sometimes under a limit, or submitted. */
void fork_at_random(fx_forkjoin *pool, uint64_t seed, bool may_be_interrupted);

#endif
