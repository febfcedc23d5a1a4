#include "topology/plan.h"

#include "topology/order.h"
#include "topology/words.h"

#include <errno.h>
#include <fastexec/pinning.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    PIN_NONE,
    PIN_AUTO,
    PIN_COMPACT,
    PIN_SPREAD,
    PIN_LIST
} pin_mode;

static pin_mode mode_of(const char *pinning) {
    if (!pinning || fx__spells(pinning, FX_PIN_NONE))
        return PIN_NONE;
    if (fx__spells(pinning, FX_PIN_AUTO))
        return PIN_AUTO;
    if (fx__spells(pinning, FX_PIN_COMPACT))
        return PIN_COMPACT;
    return fx__spells(pinning, FX_PIN_SPREAD) ? PIN_SPREAD : PIN_LIST;
}

static bool fills_host(const fx_host *host, unsigned workers) {
    return workers == fx__mask_count(host->allowed) && workers <= host->quota();
}

static int take_allowed(fx_plan *plan, const fx_cpu_mask *allowed) {
    unsigned count = fx__mask_count(allowed);
    if (!(plan->cpus = malloc(count * sizeof *plan->cpus)))
        return -ENOMEM;
    for (unsigned cpu = 0; plan->cpu_count < count; cpu++)
        if (fx__mask_has(allowed, cpu))
            plan->cpus[plan->cpu_count++] = (uint16_t)cpu;
    return 0;
}

static int take_list(fx_plan *plan, const fx_cpu_mask *allowed, const char *list, char *why,
                     size_t why_size) {
    if (!(plan->cpus = malloc(FX_MAX_CPUS * sizeof *plan->cpus)))
        return -ENOMEM;
    int count = fx__cpu_list_parse(list, allowed, plan->cpus, why, why_size);
    if (count < 0)
        return count;
    plan->cpu_count = (unsigned)count;
    return 0;
}

static int fit_to_machine(fx_plan *plan, const fx_host *host, pin_mode mode, unsigned workers) {
    /* Of two workers each has one victim, and if they fill the host neither has a choice of CPU. */
    bool has_near_victims = workers > 2 && plan->cpu_count > 1;
    bool needs_order =
        mode != PIN_LIST && plan->cpu_count > 1 && (mode != PIN_AUTO || has_near_victims);
    if (!has_near_victims && !needs_order)
        return 0;
    const fx_machine *machine;
    int error = host->machine(&machine);
    if (!error && needs_order)
        error = fx__order_cpus(machine, mode == PIN_SPREAD, plan->cpus, plan->cpu_count);
    if (error || !has_near_victims)
        return error;
    plan->victims = fx__victims_create(machine, plan->cpus, plan->cpu_count, workers);
    return plan->victims ? 0 : -ENOMEM;
}

int fx__plan_make(fx_plan *plan, const fx_host *host, const char *pinning, unsigned workers,
                  char *why, size_t why_size) {
    *plan = (fx_plan){0};
    pin_mode mode = mode_of(pinning);
    if (mode == PIN_NONE || (mode == PIN_AUTO && !fills_host(host, workers)))
        return 0;
    plan->is_required = mode != PIN_AUTO;
    int error = mode == PIN_LIST ? take_list(plan, host->allowed, pinning, why, why_size)
                                 : take_allowed(plan, host->allowed);
    if (!error && (error = fit_to_machine(plan, host, mode, workers)) && error != -ENOMEM)
        snprintf(why, why_size,
                 "pinning: hwloc could not read the machine's layout (%s); check HWLOC_XMLFILE and "
                 "other HWLOC_ variables",
                 strerrordesc_np(-error));
    if (!error)
        return 0;
    fx__plan_free(plan);
    *plan = (fx_plan){0};
    return mode == PIN_AUTO && error != -ENOMEM ? 0 : error;
}

void fx__plan_free(fx_plan *plan) {
    free(plan->cpus);
    free(plan->victims);
}
