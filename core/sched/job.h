/* What the queues carry: two words that mean something only to their user. */
#ifndef FX_SCHED_JOB_H
#define FX_SCHED_JOB_H

#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    uintptr_t code; /* below 2^62, since the inbox keeps two bits beside it */
    void *data;
} fx_job;

#define FX_NO_JOB ((fx_job){0, NULL})

/* Atomic, because a taker reads a slot before it knows that the job is its own. */
typedef struct {
    _Atomic(uintptr_t) code;
    _Atomic(void *) data;
} fx_slot;

#endif
