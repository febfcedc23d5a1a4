/* What descriptor waits on threads and on fibers share. */
#ifndef FX_IO_DESCRIPTOR_H
#define FX_IO_DESCRIPTOR_H

#include <fastexec/descriptor.h>

/* Looks once. Returns 0 if ready, -ETIMEDOUT if not, or another error. */
int fx__poll_now(int fd, short events);

/* Writes to the eventfd that a thread sleeps on. Nothing else could wake that thread, so a failure
 * stops the process. */
void fx__ring_bell(int bell);

#endif
