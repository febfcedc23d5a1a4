#include "topology/order.h"

#include <errno.h>
#include <stdlib.h>

typedef struct {
    fx_site site;
    uint16_t cpu;
    uint16_t sibling; /* how many of the given CPUs come before it on its core */
    uint16_t turn;    /* its place within its branch, while spreading */
} candidate;

/* Zero for equally good CPUs in the same branch, `levels` down. */
static int compare_branches(const candidate *a, const candidate *b, unsigned levels) {
    if (a->sibling != b->sibling)
        return a->sibling - b->sibling;
    if (a->site.speed != b->site.speed)
        return b->site.speed - a->site.speed;
    return fx__site_compare(&a->site, &b->site, levels);
}

static int by_core(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    return a->site.core != b->site.core ? a->site.core - b->site.core : a->cpu - b->cpu;
}

static int by_branch_then_turn(const void *left, const void *right, void *levels) {
    const candidate *a = left, *b = right;
    int order = compare_branches(a, b, *(unsigned *)levels);
    if (!order)
        order = a->turn - b->turn;
    if (!order)
        order = fx__site_compare(&a->site, &b->site, FX_MAX_LEVELS);
    return order ? order : a->cpu - b->cpu;
}

static void number_siblings(candidate *all, unsigned count) {
    qsort(all, count, sizeof *all, by_core);
    for (unsigned i = 1; i < count; i++)
        if (all[i].site.core == all[i - 1].site.core)
            all[i].sibling = (uint16_t)(all[i - 1].sibling + 1);
}

/* Within each branch `levels` down, deals out the CPUs of its sub-branches in turn. */
static void interleave(candidate *all, unsigned count, unsigned levels) {
    qsort_r(all, count, sizeof *all, by_branch_then_turn, &levels);
    for (unsigned i = 0; i < count; i++) {
        bool follows = i > 0 && compare_branches(&all[i - 1], &all[i], levels) == 0;
        all[i].turn = follows ? (uint16_t)(all[i - 1].turn + 1) : 0;
    }
}

int fx__order_cpus(const fx_machine *machine, bool spread, uint16_t *cpus, unsigned count) {
    candidate *all = malloc(count * sizeof *all);
    if (!all)
        return -ENOMEM;
    for (unsigned i = 0; i < count; i++)
        all[i] = (candidate){.site = fx__machine_site(machine, cpus[i]), .cpu = cpus[i]};
    number_siblings(all, count);
    /* Compact is the last round alone: with every turn still 0, it sorts by path. */
    for (unsigned levels = spread ? machine->levels : 1; levels-- > 0;)
        interleave(all, count, levels);
    for (unsigned i = 0; i < count; i++)
        cpus[i] = all[i].cpu;
    free(all);
    return 0;
}
