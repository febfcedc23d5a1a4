/* An executor and the queues below it, kept in memory for the length of a dump. */
#ifndef FX_OBSERVE_FAMILY_H
#define FX_OBSERVE_FAMILY_H

#include "core/executor/executor.h"

typedef struct {
    fx_executor *executor;       /* a reference */
    struct fx_sighting *running; /* one of its tasks in progress, or NULL */
} fx_relative;

/* Zero is empty. */
typedef struct {
    fx_relative *members; /* by address */
    size_t count, capacity;
} fx_family;

/* Returns 0 or -ENOMEM. Destroy it in either case. */
int fx__family_gather(fx_family *family, fx_executor *head);
void fx__family_destroy(fx_family *family);

/* NULL unless the address, which may be of anything, is a member's. */
fx_relative *fx__family_find(const fx_family *family, const void *executor);

#endif
