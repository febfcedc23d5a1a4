/* Workers are listed in the order of their CPUs' paths, so those under one branch of the machine
 * fill a span of entries. A thief searches ever wider spans around its own entry. */
#include "topology/victims.h"

#include <stdlib.h>

typedef struct {
    unsigned start, size;
} span;

typedef struct {
    fx_site site;
    unsigned worker;
    span around[FX_MAX_LEVELS + 1]; /* [n]: the entries that share n steps of this one's path */
} entry;

struct fx_victims {
    unsigned workers, levels;
    unsigned *entry_of; /* by worker; stored after the entries */
    entry entries[];
};

static int by_path(const void *left, const void *right) {
    const entry *a = left, *b = right;
    int order = fx__site_compare(&a->site, &b->site, FX_MAX_LEVELS);
    return order ? order : (a->worker > b->worker) - (a->worker < b->worker);
}

static void find_spans(entry *entries, unsigned count, unsigned level) {
    for (unsigned start = 0, end = 0; start < count; start = end) {
        while (end < count &&
               fx__site_compare(&entries[start].site, &entries[end].site, level) == 0)
            end++;
        for (unsigned i = start; i < end; i++)
            entries[i].around[level] = (span){start, end - start};
    }
}

fx_victims *fx__victims_create(const fx_machine *machine, const uint16_t *cpus, unsigned cpu_count,
                               unsigned workers) {
    fx_victims *victims = malloc(sizeof *victims + workers * (sizeof(entry) + sizeof(unsigned)));
    if (!victims)
        return NULL;
    entry *entries = victims->entries;
    victims->workers = workers;
    victims->levels = machine->levels;
    victims->entry_of = (unsigned *)(entries + workers);
    for (unsigned i = 0; i < workers; i++)
        entries[i] = (entry){.site = fx__machine_site(machine, cpus[i % cpu_count]), .worker = i};
    qsort(entries, workers, sizeof *entries, by_path);
    for (unsigned i = 0; i < workers; i++)
        victims->entry_of[entries[i].worker] = i;
    for (unsigned level = 0; level <= machine->levels; level++)
        find_spans(entries, workers, level);
    return victims;
}

/* The worker at `rank` by nearness to `thief`, from 1 to workers - 1. */
static unsigned nearest(const fx_victims *victims, unsigned thief, unsigned rank) {
    unsigned own = victims->entry_of[thief];
    const span *outer = &victims->entries[own].around[victims->levels];
    span inner = {own, 1};
    while (outer->size <= rank)
        inner = *outer--;
    /* Neighbours start at different places in the wider span, so they do not mob one victim. */
    unsigned skip = (rank - inner.size + own - inner.start) % (outer->size - inner.size);
    unsigned offset = (inner.start + inner.size - outer->start + skip) % outer->size;
    return victims->entries[outer->start + offset].worker;
}

unsigned fx__victims_pick(const fx_victims *victims, unsigned thief, unsigned step,
                          unsigned count) {
    unsigned rank = step + 1;
    if (!victims || thief >= victims->workers)
        return thief + rank < count ? thief + rank : thief + rank - count;
    if (rank >= victims->workers)
        return rank;
    /* nearest() is one-to-one, so following it until it lands below `count` is one-to-one too. */
    do
        rank = nearest(victims, thief, rank);
    while (rank >= count);
    return rank;
}
