/* One carrier's guarded stacks. They are cut from shared mappings, reused newest first, and given
 * back to the system once they have gone unused for a while. */
#ifndef FX_FIBER_STACKS_H
#define FX_FIBER_STACKS_H

#include "core/base/cpu.h"
#include "core/base/roster.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

enum {
    FX_STACKS_KEPT = 64, /* free stacks that are never trimmed */
    FX_RED_ZONE = 128,   /* below the stack pointer, and still in use on x86-64 */
    FX_STACK_HEAD = 576, /* about the bytes in use by a task that does little but wait */
};

/* The start of the taker's own record. Records are packed together, away from their stacks, so that
 * walking a list of them does not cost a TLB miss for each. */
typedef struct fx_stack {
    struct fx_stack *next_free;
    struct fx_stack_slab *slab;
    char *bottom, *top; /* aligned to 64 */
    unsigned valgrind_id;
    bool is_taken, has_served;
    uint16_t review; /* the count of reviews when it was listed as inherited */

    /* While it may have pages that an earlier task touched. Else `sp` is NULL. */
    TAILQ_ENTRY(fx_stack) link;
    void *const *sp;
} fx_stack;

/* One mapping. Each slot is a guard with a stack above it. */
typedef struct fx_stack_slab {
    fx_roster_entry entry; /* in fx__everyone */
    LIST_ENTRY(fx_stack_slab) link;
    char *base;
    size_t slots;
    uint64_t vacant;  /* a bit a slot: neither taken nor on the free list */
    uint64_t guarded; /* a guard outlasts the trimming of its stack */
    alignas(64) char records[];
} fx_stack_slab;

typedef enum {
    FX_GUARD_UNTRIED,
    FX_GUARD_REGIONS, /* MADV_GUARD_INSTALL has been seen to work */
    FX_GUARD_PROTECT, /* mprotect, at two mappings a stack */
} fx_guard_kind;

typedef struct {
    fx_stack *free; /* used before, and still resident */
    size_t free_count;
    size_t least_free; /* since the last review */
    size_t surplus;    /* free stacks that the last review found unused, and are not yet trimmed */
    int64_t review_at;
    uint16_t reviews;                 /* wraps */
    TAILQ_HEAD(, fx_stack) inherited; /* taken, and serving a later task than their first */

    size_t size; /* as asked for */
    size_t guard_size, stride, record_size;
    size_t slots; /* in all slabs */
    fx_guard_kind guard_kind;
    LIST_HEAD(, fx_stack_slab) open, full; /* with and without a vacant slot */
} fx_stacks;

/* `stacks` starts zeroed. Each will have at least `size` bytes. */
void fx__stacks_init(fx_stacks *stacks, size_t size, size_t record_size);
void fx__stacks_destroy(fx_stacks *stacks);

/* Starts fetching the frames from `low` up, which the first few calls or returns will need. */
static inline void fx__stack_prefetch(const char *low) {
    for (size_t offset = 0; offset < FX_STACK_HEAD; offset += 64)
        fx__prefetch_write(low + offset);
}

/* NULL if there is no memory, or no way to guard it. */
fx_stack *fx__stacks_take(fx_stacks *stacks);

/* Call as each task starts on a stack. If the task lasts, trimming gives back the pages below `*sp`
 * that earlier ones touched. `*sp` must be its stack pointer whenever fx__stacks_trim() runs. */
static inline void fx__stacks_serve(fx_stacks *stacks, fx_stack *stack, void *const *sp) {
    if (stack->has_served && !stack->sp) {
        stack->sp = sp;
        stack->review = stacks->reviews;
        TAILQ_INSERT_TAIL(&stacks->inherited, stack, link);
    }
    stack->has_served = true;
}

static inline void fx__stacks_unlist(fx_stacks *stacks, fx_stack *stack) {
    if (stack->sp)
        TAILQ_REMOVE(&stacks->inherited, stack, link);
    stack->sp = NULL;
}

/* The stack may still be in use until the next call of any other function here. */
static inline void fx__stacks_give(fx_stacks *stacks, fx_stack *stack) {
    fx__stacks_unlist(stacks, stack);
    stack->is_taken = false;
    stack->next_free = stacks->free;
    stacks->free = stack;
    stacks->free_count++;
}

/* Visits every stack that is taken, and those that have been given back and not trimmed. */
void fx__stacks_each(fx_stacks *stacks, void (*visit)(fx_stack *));

/* The stack whose guard has that address, or NULL. A signal handler may call this. */
fx_stack *fx__stacks_guarded_by(fx_stacks *stacks, uintptr_t address);

/* Does a little trimming, if any is due, and returns the deadline for the next call. Call it
 * from none of these stacks, and also while busy. */
int64_t fx__stacks_trim(fx_stacks *stacks);

#endif
