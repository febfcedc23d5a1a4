/* Counts the library's requests for resources, and refuses chosen ones. Requests that hwloc and
 * libc make for themselves do not pass through here. */
#ifndef TESTS_FAULTS_INJECT_H
#define TESTS_FAULTS_INJECT_H

#include <stdbool.h>

typedef enum {
    HEAP,
    MAPPING,
    THREAD,
    DESCRIPTOR,
    RESOURCES
} resource;

typedef enum {
    ONCE,
    FROM_THEN_ON
} persistence;

/* Refuses the `nth` request from now, counted from 1 over all threads. */
void inject_fault(resource kind, long nth, persistence how);
void inject_nothing(void);

/* Requests refused since inject_fault(). */
long faults_injected(void);

/* Requests so far. For the heap, frees count too. */
long requests_for(resource kind);

/* Blocks, mapped bytes, unjoined threads or open descriptors. */
long amount_held(resource kind);

#endif
