/* A circular list, known by a pointer to its oldest link. NULL is empty. Nothing points back at
 * that pointer, so it may live in a table that moves. */
#ifndef FX_IO_LIST_H
#define FX_IO_LIST_H

#include <stddef.h>

typedef struct fx_list_node {
    struct fx_list_node *next, *previous;
} fx_list_node;

static inline void fx__list_append(fx_list_node **oldest, fx_list_node *link) {
    if (!*oldest) {
        *oldest = link->next = link->previous = link;
        return;
    }
    link->next = *oldest;
    link->previous = (*oldest)->previous;
    link->previous->next = link->next->previous = link;
}

static inline void fx__list_remove(fx_list_node **oldest, fx_list_node *link) {
    if (*oldest == link)
        *oldest = link->next == link ? NULL : link->next;
    link->previous->next = link->next;
    link->next->previous = link->previous;
}

#endif
