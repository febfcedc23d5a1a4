/* A circular list, known by a pointer to its oldest link. NULL is empty. Nothing points back at
 * that pointer, so it may live in a table that moves. */
#ifndef FX_IO_LINK_H
#define FX_IO_LINK_H

#include <stddef.h>

typedef struct fx_link {
    struct fx_link *next, *previous;
} fx_link;

static inline void fx__link_append(fx_link **oldest, fx_link *link) {
    if (!*oldest) {
        *oldest = link->next = link->previous = link;
        return;
    }
    link->next = *oldest;
    link->previous = (*oldest)->previous;
    link->previous->next = link->next->previous = link;
}

static inline void fx__link_remove(fx_link **oldest, fx_link *link) {
    if (*oldest == link)
        *oldest = link->next == link ? NULL : link->next;
    link->previous->next = link->next;
    link->next->previous = link->previous;
}

#endif
