/* Starting the library's threads. */
#ifndef FX_BASE_THREAD_H
#define FX_BASE_THREAD_H

#include "topology/placement.h"

#include <limits.h>
#include <pthread.h>

/* Starts the threads of one pool with its creator's CPUs, signal mask and priority, whichever
 * thread asks for them. */
typedef struct fx_launcher fx_launcher;

/* The fields of a pool's config that concern its threads. */
typedef struct {
    const char *pinning;
    unsigned threads;  /* to plan the placement for */
    size_t stack_size; /* usable bytes; 0 for the system's default */
    bool block_signals;
    size_t least_stack_size; /* replaces the size above, or the default, if it is larger */
    /* For threads that serve everyone: they get the main thread's CPUs and priority, which are the
     * ones that taskset and renice act on, and not the creator's. */
    bool whole_process;
} fx_thread_settings;

/* Called by the pool's creator. Returns 0 or -errno, with the cause in fx_error_detail(). */
int fx__launcher_create(fx_launcher **launcher, const fx_thread_settings *settings);

/* Once its threads have ended. NULL is ignored. */
void fx__launcher_destroy(fx_launcher *launcher);

const fx_placement *fx__launcher_placement(const fx_launcher *launcher);

/* The index of a timer thread. It is placed after the workers. It has no less than the default
 * stack, since it runs continuations and hooks, and `stack_size` was chosen for tasks. */
#define FX_TIMER_THREAD UINT_MAX

/* Starts a joinable thread, as worker `index` of the placement. Returns 0 or -errno, with the
 * cause in fx_error_detail(). */
int fx__thread_start(const fx_launcher *launcher, unsigned index, pthread_t *thread,
                     void *(*main)(void *), void *arg);

/* A new thread's first call. It becomes "pool-suffix", shortening `pool` to fit the kernel's 15
 * bytes, and drops what it inherited from whoever happened to start it. */
void fx__thread_enter(const fx_launcher *launcher, const char *pool, const char *suffix);

/* The same, for "pool-index". */
void fx__worker_enter(const fx_launcher *launcher, const char *pool, unsigned index);

/* For a new thread that will run on other stacks. Makes the deeper half of its own the stack for
 * SA_ONSTACK handlers, unless it has one. That costs no memory, and leaves nothing to free. */
void fx__use_as_signal_stack(const fx_launcher *launcher);

#endif
