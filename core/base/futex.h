/* The futex system call. Neither function changes errno. */
#ifndef FX_BASE_FUTEX_H
#define FX_BASE_FUTEX_H

#include <stdatomic.h>
#include <stdint.h>

/* Sleeps while *word == expected, until the deadline at most. May return early. */
void fx__futex_wait(_Atomic(uint32_t) *word, uint32_t expected, int64_t deadline);

/* Wakes one sleeper. The word is not read, so it may already have been freed. */
void fx__futex_wake(_Atomic(uint32_t) *word);

#endif
