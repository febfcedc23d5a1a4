#include "topology/placement.h"

#include "topology/allowed.h"
#include "topology/plan.h"
#include "topology/quota.h"

#include <errno.h>
#include <fastexec/pinning.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

struct fx_placement {
    fx_plan plan;
    fx_cpu_mask allowed;
};

/* On a pinned worker, its pool's whole mask. */
static _Thread_local const fx_cpu_mask *pinned_from;

static void read_allowed(bool whole_process, fx_cpu_mask *mask) {
    if (pinned_from && !whole_process)
        *mask = *pinned_from;
    else
        fx__allowed_cpus(whole_process ? getpid() : 0, mask);
}

static int count_cpus(bool whole_process) {
    fx_cpu_mask allowed;
    read_allowed(whole_process, &allowed);
    unsigned count = fx__mask_count(&allowed), quota = fx__quota();
    return (int)(MIN(count, quota));
}

int fx_cpu_count(void) {
    return count_cpus(false);
}

int fx__process_cpu_count(void) {
    return count_cpus(true);
}

int fx__placement_create(fx_placement **placement, const char *pinning, unsigned workers,
                         bool whole_process, char *why, size_t why_size) {
    fx_placement *made = malloc(sizeof *made);
    if (!made)
        return -ENOMEM;
    read_allowed(whole_process, &made->allowed);
    fx_host host = {.allowed = &made->allowed, .quota = fx__quota, .machine = fx__machine_shared};
    int error = fx__plan_make(&made->plan, &host, pinning, workers, why, why_size);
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

bool fx__placement_is_required(const fx_placement *placement) {
    return placement->plan.is_required;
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
    /* A thread that can inherit the right mask starts sooner than one that is given it. If
     * masks cannot be read, the pool's is a guess, which must not override the real one. */
    if (sched_getaffinity(0, sizeof mask, mask.bits) != 0 ||
        fx__mask_equal(&mask, &placement->allowed))
        return 0;
    return -pthread_attr_setaffinity_np(attr, sizeof mask, placement->allowed.bits);
}

void fx__placement_enter(const fx_placement *placement) {
    pinned_from = placement->plan.cpus ? &placement->allowed : NULL;
}

unsigned fx__placement_victim(const fx_placement *placement, unsigned thief, unsigned step,
                              unsigned count) {
    return fx__victims_pick(placement->plan.victims, thief, step, count);
}
