/* What is set up once for the process, and what fork() does to it. */
#ifndef FX_BASE_PROCESS_H
#define FX_BASE_PROCESS_H

/* Rises in the child of each fork(). A pool made under another value has no threads here. */
extern unsigned fx__generation;

/* Call before making a pool. Returns 0 or -ENOMEM. */
int fx__process_init(void);

#endif
