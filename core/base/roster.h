/* A list that one visitor at a time may walk while members come and go. Zero is empty. */
#ifndef FX_BASE_ROSTER_H
#define FX_BASE_ROSTER_H

#include "core/base/lock.h"

#include <stddef.h>
#include <sys/queue.h>

typedef struct fx_roster_entry {
    LIST_ENTRY(fx_roster_entry) link;
} fx_roster_entry;

typedef struct {
    LIST_HEAD(, fx_roster_entry) entries;
    fx_roster_entry *visited;
    fx_lock lock;
} fx_roster;

void fx__roster_add(fx_roster *roster, fx_roster_entry *entry);

/* Blocks the thread for as long as the entry is being visited. */
void fx__roster_remove(fx_roster *roster, fx_roster_entry *entry);

/* Ends the visit to one entry, and begins that to the next. Call it until it returns NULL. */
fx_roster_entry *fx__roster_visit_next(fx_roster *roster);

#endif
