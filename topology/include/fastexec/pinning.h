/** @file
 * How many CPUs a pool may use, and which of them its workers run on.
 *
 * The `pinning` field of a pool's config is text: one of the FX_PIN_ names, in any case, or a CPU
 * list such as `"0-3,8"`. A list holds CPU numbers, ranges (`4-7`) and ranges with a stride
 * (`0-14:2`), parted by commas or white space. Workers take its CPUs in the order written, and
 * start again from the first if there are more workers than CPUs. NULL means FX_PIN_NONE.
 *
 * The text is read only while the pool is created. Creation fails with `-EINVAL` if the text is
 * malformed, is a hexadecimal mask, or names a CPU that the calling thread may not use.
 *
 * A thread or process that a task starts on a pinned worker inherits that one CPU. */
#ifndef FASTEXEC_PINNING_H
#define FASTEXEC_PINNING_H

#include <fastexec/version.h>

/** Let the kernel move workers among all the allowed CPUs. The default for every kind of pool. */
#define FX_PIN_NONE "none"

/** FX_PIN_COMPACT if the pool has one thread for each allowed CPU and no CPU quota is tighter,
 * otherwise FX_PIN_NONE. Small pools in separate processes thus never pile onto the same cores.
 * Where the system refuses to pin, the workers run unpinned. */
#define FX_PIN_AUTO "auto"

/** Pin workers to neighbouring cores, so that they share caches. Fast cores are used before slow
 * ones, and every core before any core's second hardware thread. */
#define FX_PIN_COMPACT "compact"

/** Pin workers to each socket, NUMA node and cache in turn, for the most cache and memory
 * bandwidth. Cores are preferred as for FX_PIN_COMPACT. */
#define FX_PIN_SPREAD "spread"

FX_BEGIN_DECLS

/**
 * The number of CPUs that the calling thread may use, which is what FX_AUTO means.
 *
 * It is the size of the thread's affinity mask (which reflects any cpuset), capped by the tightest
 * cgroup v1 or v2 CPU quota on the process's group or a parent, rounded up. On a pinned worker the
 * mask is the one that the worker was pinned from, and on a thread that libgomp has bound it is all
 * of OpenMP's places. A change of mask shows at once, and a change of
 * quota within a second. Any thread may call this.
 *
 * @return At least 1.
 */
FX_API int fx_cpu_count(void);

FX_END_DECLS

#endif
