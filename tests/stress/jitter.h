/* Random pauses between the library's steps. */
#ifndef TESTS_STRESS_JITTER_H
#define TESTS_STRESS_JITTER_H

#include "tests/stress/dice.h"

void jitter_start(dice *d);

#endif
