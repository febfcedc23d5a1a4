/* A thread's nice value and scheduling policy. */
#ifndef FX_BASE_THREAD_PRIORITY_H
#define FX_BASE_THREAD_PRIORITY_H

#include <sched.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    bool is_known; /* false if the kernel would not tell */
    int nice, policy;
    struct sched_param param;
} fx_thread_priority;

/* What a thread started by `thread` (0 for the caller) would inherit. */
fx_thread_priority fx__priority_of(pid_t thread);

/* Gives the calling thread as much of `wanted` as the kernel allows. */
void fx__priority_adopt(const fx_thread_priority *wanted);

#endif
