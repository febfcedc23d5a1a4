#include "topology/placement.h"

#include "topology/plan.h"
#include "topology/quota.h"

#include <errno.h>
#include <fastexec/pinning.h>
#include <stdlib.h>
#include <sys/param.h>

struct fx_placement {
    fx_plan plan;
    fx_cpu_mask allowed;
};

/* On a pinned worker, its pool's whole mask. */
static _Thread_local const fx_cpu_mask *pinned_from;

static int read_own_mask(fx_cpu_mask *mask) {
    return sched_getaffinity(0, sizeof *mask, mask->bits) == 0 ? 0 : -errno;
}

static int read_allowed(fx_cpu_mask *mask) {
    if (!pinned_from)
        return read_own_mask(mask);
    *mask = *pinned_from;
    return 0;
}

int fx_cpu_count(void) {
    fx_cpu_mask allowed;
    unsigned count = read_allowed(&allowed) == 0 ? fx__mask_count(&allowed) : 1;
    unsigned quota = fx__quota();
    return (int)(MIN(count, quota));
}

int fx__placement_create(fx_placement **placement, const char *pinning, unsigned workers, char *why,
                         size_t why_size) {
    fx_placement *made = malloc(sizeof *made);
    if (!made)
        return -ENOMEM;
    fx_host host = {.allowed = &made->allowed, .quota = fx__quota, .machine = fx__machine_shared};
    int error = read_allowed(&made->allowed);
    if (!error)
        error = fx__plan_make(&made->plan, &host, pinning, workers, why, why_size);
    if (error)
        free(made);
    else
        *placement = made;
    return error;
}

void fx__placement_destroy(fx_placement *placement) {
    if (placement)
        fx__plan_free(&placement->plan);
    free(placement);
}

bool fx__placement_is_automatic(const fx_placement *placement) {
    return placement->plan.is_automatic;
}

bool fx__placement_allows(const fx_placement *placement, unsigned cpu) {
    return fx__mask_has(&placement->allowed, cpu);
}

unsigned fx__placement_cpu(const fx_placement *placement, unsigned index) {
    return placement->plan.cpus[index % placement->plan.cpu_count];
}

int fx__placement_bind(const fx_placement *placement, unsigned index, pthread_attr_t *attr) {
    fx_cpu_mask mask = {0};
    if (placement->plan.cpus) {
        fx__mask_add(&mask, fx__placement_cpu(placement, index));
        return -pthread_attr_setaffinity_np(attr, sizeof mask, mask.bits);
    }
    /* A thread that can inherit the right mask starts sooner than one that is given it. */
    const cpu_set_t *wanted = placement->allowed.bits;
    if (read_own_mask(&mask) == 0 && CPU_EQUAL_S(sizeof mask, mask.bits, wanted))
        return 0;
    return -pthread_attr_setaffinity_np(attr, sizeof mask, wanted);
}

void fx__placement_enter(const fx_placement *placement) {
    pinned_from = placement->plan.cpus ? &placement->allowed : NULL;
}

unsigned fx__placement_victim(const fx_placement *placement, unsigned thief, unsigned step,
                              unsigned count) {
    return fx__victims_pick(placement->plan.victims, thief, step, count);
}
