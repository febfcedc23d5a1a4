/* The timers that a careful C programmer writes: a binary heap under a mutex, and one thread that
 * waits for the first and runs it. Each timer knows its place, so a cancel does not search. */
#ifndef BENCH_BASELINE_MUTEX_TIMERS_H
#define BENCH_BASELINE_MUTEX_TIMERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct mutex_timers mutex_timers;
typedef struct mutex_timer mutex_timer;

mutex_timers *mutex_timers_create(size_t capacity);
void mutex_timers_destroy(mutex_timers *timers);

/* Every timer must be given to mutex_timers_cancel(), even after it has run. */
mutex_timer *mutex_timers_schedule(mutex_timers *timers, int (*run)(void *), void *arg,
                                   int64_t delay);

/* Frees the timer, and returns whether it was still waiting. */
bool mutex_timers_cancel(mutex_timers *timers, mutex_timer *timer);

#endif
