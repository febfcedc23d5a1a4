/* The CPU time that cgroups allow this process. */
#ifndef FX_TOPOLOGY_QUOTA_H
#define FX_TOPOLOGY_QUOTA_H

#include <stdio.h>

/* Opens a file under /proc or a cgroup mount for reading, or returns NULL. */
typedef FILE *(*fx_open_fn)(const char *path);

/* The tightest v1 or v2 quota on our group and its parents, in CPUs, rounded up: from 1 to
 * FX_MAX_CPUS, which is also the answer when there is none. */
unsigned fx__quota_read(fx_open_fn open_file);

/* The same for the real files, at most a second old. */
unsigned fx__quota(void);

#endif
