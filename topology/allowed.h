/* The CPUs that a thread may give to a pool. */
#ifndef FX_TOPOLOGY_ALLOWED_H
#define FX_TOPOLOGY_ALLOWED_H

#include "topology/cpus.h"

#include <sys/types.h>

/* The affinity mask of `thread` (0 for the caller), as it was before OpenMP bound the thread. If
 * the kernel will not tell, it is every online CPU. */
void fx__allowed_cpus(pid_t thread, fx_cpu_mask *mask);

#endif
