/* What dependencies need of a group. */
#ifndef FX_FORKJOIN_GROUP_H
#define FX_FORKJOIN_GROUP_H

#include "forkjoin/fp_switch.h"
#include "forkjoin/place.h"

static inline bool fx__owns_group(const fx_group *group) {
    const fx_waiter *self = fx__current;
    return fx__likely(self && group->owner == self && group->place == self->forkjoin);
}

/* Adds a child, for any caller that fx_group_fork() accepts. */
void fx__group_add(fx_group *group, const fx_forked_call *call);

/* Owner. Returns once every child so far has ended or been dropped. */
void fx__group_settle(fx_group *group);

#endif
