/* Turns a pinning setting into CPUs and a steal order, for any machine. */
#ifndef FX_TOPOLOGY_PLAN_H
#define FX_TOPOLOGY_PLAN_H

#include "topology/cpus.h"
#include "topology/victims.h"

/* What a plan depends on. The functions are costly, so are called only if the answer matters. */
typedef struct {
    const fx_cpu_mask *allowed;
    unsigned (*quota)(void);
    int (*machine)(const fx_machine **machine);
} fx_host;

typedef struct {
    uint16_t *cpus; /* worker i runs on cpus[i % cpu_count]; NULL if workers are not pinned */
    unsigned cpu_count;
    bool is_required;    /* the user asked for pinning, and did not leave it to FX_PIN_AUTO */
    fx_victims *victims; /* NULL if no worker is nearer than another */
} fx_plan;

/* Arguments and results are those of fx__placement_create. A failure leaves nothing to free. */
int fx__plan_make(fx_plan *plan, const fx_host *host, const char *pinning, unsigned workers,
                  char *why, size_t why_size);
void fx__plan_free(fx_plan *plan);

#endif
