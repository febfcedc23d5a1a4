/* Stops one thread, at a chosen step or at whatever instruction a signal finds it on. */
#ifndef TESTS_STRESS_FREEZER_H
#define TESTS_STRESS_FREEZER_H

#include <pthread.h>
#include <stdbool.h>

/* Starts afresh, with no victim. Nobody is frozen while taking or holding a lock that `may_lock`
 * says the promises allow; any other lock is no excuse. */
void freezer_reset(bool (*may_lock)(const volatile void *lock));

/* Freezes `thread` before its `nth` step from now, counted from 1. */
void freeze_at_step(pthread_t thread, long nth);

/* Freezes `thread` now, and returns once it has stopped. */
void freeze_by_signal(pthread_t thread);

bool is_frozen(void);

/* Waits until the victim is frozen, and returns true; or until it has gone to sleep, or called
 * freezer_give_up(), before reaching its step. */
bool await_freeze(void);
void freezer_give_up(void);

/* Waits until `progress(arg)` reaches `goal`. If it sticks, aborts and says where the victim is. */
void await_progress(long (*progress)(void *), void *arg, long goal);

void thaw(void);

/* A moment's sleep. On a busy machine a yield would give away a whole time slice. */
void nap(void);

/* With spinning off, runs trial(1, size), trial(2, size), ... until one finds that there is no such
 * step. Slow builds leave out steps at random. */
void at_each_step(bool (*trial)(long nth, int size), int size);

#endif
