/* Starting the library's threads. */
#ifndef FX_BASE_THREAD_H
#define FX_BASE_THREAD_H

#include "topology/placement.h"

#include <pthread.h>

typedef struct {
    const fx_placement *placement; /* outlives the thread */
    unsigned index;                /* in the placement */
    size_t stack_size;             /* 0 for the system's default */
} fx_thread_spec;

/* fx__placement_create(), with the cause of a refusal in fx_error_detail(). */
int fx__place_threads(fx_placement **placement, const char *pinning, unsigned threads);

/* Starts a joinable thread that takes no asynchronous signal. Returns 0 or -errno. */
int fx__thread_start(pthread_t *thread, const fx_thread_spec *spec, void *(*main)(void *),
                     void *arg);

/* A new thread's first call. It becomes "pool-suffix", shortening `pool` to fit the kernel's 15
 * bytes, and drops the floating-point mode inherited from whoever happened to start it. */
void fx__thread_enter(const fx_placement *placement, const char *pool, const char *suffix);

/* The same, for "pool-index". */
void fx__worker_enter(const fx_placement *placement, const char *pool, unsigned index);

/* Refuses a stack size that no thread could have. */
int fx__check_stack_size(size_t stack_size);

#endif
