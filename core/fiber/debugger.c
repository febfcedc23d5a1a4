/* What fastexec-gdb.py must know of our structures. It is in a section of its own, because a
 * stripped library has no debugging information, and no symbol for what it does not export. */
#include "core/base/everyone.h"
#include "core/fiber/carrier.h"

typedef struct {
    const char *name;
    uintptr_t value;
} fact;

#define OFFSET(type, member)                                                                       \
    { #type "." #member, offsetof(type, member) }
#define VALUE(expression)                                                                          \
    { #expression, (uintptr_t)(expression) }

__attribute__((section(".fastexec_layout"), retain)) const fact fx__layout_for_debuggers[] = {
    VALUE(&fx__everyone.slabs.entries),
    VALUE(fx__wait_words),
    VALUE(FX_FOR_DESCRIPTOR),
    VALUE(FX_PARKED),
    VALUE(sizeof(fx_fiber)),
    OFFSET(fx_stack_slab, entry),
    OFFSET(fx_stack_slab, slots),
    OFFSET(fx_stack_slab, records),
    OFFSET(fx_fiber, carrier),
    OFFSET(fx_fiber, stack.is_taken),
    OFFSET(fx_fiber, stack.bottom),
    OFFSET(fx_fiber, stack.top),
    OFFSET(fx_fiber, context.sp),
    OFFSET(fx_fiber, waiter.parker.state),
    OFFSET(fx_fiber, waiter.parked),
    OFFSET(fx_fiber, waiter.record.identity.name),
    OFFSET(fx_parked, wait),
    OFFSET(fx_wait, reason),
    OFFSET(fx_wait, object),
    OFFSET(fx_carrier, member.number),
    OFFSET(fx_carrier, worker.sched),
    OFFSET(fx_carrier, stacks.guard_size),
    OFFSET(fx_sched, settings.name),
};
