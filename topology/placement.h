/* Where a pool's workers run and whom they steal from, as plain arrays. */
#ifndef FX_TOPOLOGY_PLACEMENT_H
#define FX_TOPOLOGY_PLACEMENT_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct fx_placement fx_placement;

/* As fx_cpu_count(), but from the main thread's mask, whichever thread asks. */
int fx__process_cpu_count(void);

/* Plans for a pool of `workers` threads, from the CPUs the calling thread may use (or, on a pinned
 * worker, those it was pinned from), or from the main thread's for the `whole_process`. `pinning`
 * is FX_PIN_* or a CPU list; NULL is FX_PIN_NONE. Returns 0, -ENOMEM, or another -errno with the
 * cause written to `why`. */
int fx__placement_create(fx_placement **placement, const char *pinning, unsigned workers,
                         bool whole_process, char *why, size_t why_size);
void fx__placement_destroy(fx_placement *placement);

/* Whether the user asked for pinning, so that a worker must not run without it. */
bool fx__placement_is_required(const fx_placement *placement);

/* The CPU of worker `index`, in a pool that is pinned. */
unsigned fx__placement_cpu(const fx_placement *placement, unsigned index);

/* Makes `attr` start worker `index` on its CPU, or on the pool's whole mask if the pool is not
 * pinned. Any index is valid: those past the plan wrap around. Call it on the thread that will
 * create the worker. Returns 0 or -errno. */
int fx__placement_bind(const fx_placement *placement, unsigned index, pthread_attr_t *attr);

/* Called first by each worker, so that pools it makes see the mask it was pinned from. The
 * placement outlives the thread. */
void fx__placement_enter(const fx_placement *placement);

/* The `step`th nearest of the other workers to `thief`, among workers 0 to `count` - 1. Steps 0 to
 * `count` - 2 name each of them once. `count` may differ from the number planned for, which makes
 * the order of nearness approximate. */
unsigned fx__placement_victim(const fx_placement *placement, unsigned thief, unsigned step,
                              unsigned count);

#endif
