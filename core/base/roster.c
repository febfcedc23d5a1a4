#include "core/base/roster.h"

#include "core/base/spin.h"

void fx__roster_add(fx_roster *roster, fx_roster_entry *entry) {
    fx__lock(&roster->lock);
    LIST_INSERT_HEAD(&roster->entries, entry, link);
    fx__unlock(&roster->lock);
}

void fx__roster_remove(fx_roster *roster, fx_roster_entry *entry) {
    fx__lock(&roster->lock);
    while (roster->visited == entry) {
        fx__unlock(&roster->lock);
        fx__nap();
        fx__lock(&roster->lock);
    }
    LIST_REMOVE(entry, link);
    fx__unlock(&roster->lock);
}

fx_roster_entry *fx__roster_visit_next(fx_roster *roster) {
    fx__lock(&roster->lock);
    fx_roster_entry *last = roster->visited;
    fx_roster_entry *next = last ? LIST_NEXT(last, link) : LIST_FIRST(&roster->entries);
    roster->visited = next;
    fx__unlock(&roster->lock);
    return next;
}
