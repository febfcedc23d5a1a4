/* The sizes of threads' stacks. */
#ifndef FX_BASE_THREAD_STACK_H
#define FX_BASE_THREAD_STACK_H

#include <pthread.h>
#include <stddef.h>

/* The usable bytes that a thread gets unless its pool says otherwise. */
size_t fx__default_stack_size(void);

/* What to ask of pthread_create() on top of the bytes that tasks are to have. */
size_t fx__stack_overhead(void);

/* Under mlockall() a whole stack is resident from the start. This gives back its deepest `size`
 * bytes, until they are touched. The thread must not be using them. */
void fx__shed_stack(pthread_t thread, size_t size);

#endif
