#include "core/fiber/stacks.h"

#include "core/base/clock.h"
#include "core/base/everyone.h"
#include "core/base/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* Valgrind takes a switch between stacks that it does not know for one very large frame. */
#if __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#else
#define VALGRIND_STACK_REGISTER(bottom, top) 0U
#define VALGRIND_STACK_DEREGISTER(id) ((void)(id))
#endif

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102 /* Linux 6.13 */
#endif

/* So that a program which takes fibers from the static library takes debugger.c too. */
__asm__(".globl fx__layout_for_debuggers");

enum {
    GUARD_SIZE = 64 << 10, /* a frame with a large buffer would leap a single page */
    SLAB_SIZE = 32 << 20,
    MOST_PER_SLAB = 64,
    LINE = 64,
    COLOURS = 16, /* tops are staggered by lines, or all would compete for the same cache sets */
    REVIEW_PERIOD = 1000000000,
    TRIM_STEP = 32,
};

void fx__stacks_init(fx_stacks *stacks, size_t size, size_t record_size) {
    TAILQ_INIT(&stacks->inherited);
    stacks->size = size;
    stacks->record_size = record_size;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    stacks->guard_size = roundup(GUARD_SIZE, page);
    /* The extra page makes up for the stagger. */
    stacks->stride = stacks->guard_size + roundup(size, page) + page;
}

static uint64_t all_slots(const fx_stack_slab *slab) {
    return UINT64_MAX >> (MOST_PER_SLAB - slab->slots);
}

/* Under mlockall() a slot costs memory even while vacant, so a slab at most doubles their number.
 * Locked memory takes no guard regions, so where they work we can save those extra mappings. */
static size_t next_slab_slots(const fx_stacks *stacks) {
    size_t most = MIN(howmany(SLAB_SIZE, stacks->stride), MOST_PER_SLAB);
    if (stacks->guard_kind == FX_GUARD_REGIONS)
        return most;
    return stacks->slots == 0 ? 1 : MIN(stacks->slots, most);
}

static fx_stack_slab *add_slab(fx_stacks *stacks) {
    size_t slots = next_slab_slots(stacks);
    fx_stack_slab *slab = fx__alloc_lines(sizeof *slab + slots * stacks->record_size);
    char *base = slab ? fx__map(slots * stacks->stride) : NULL;
    if (!base) {
        free(slab);
        return NULL;
    }
    slab->base = base;
    slab->slots = slots;
    slab->vacant = all_slots(slab);
    stacks->slots += slots;
    LIST_INSERT_HEAD(&stacks->open, slab, link);
    fx__roster_add(&fx__everyone.slabs, &slab->entry);
    return slab;
}

static void drop_slab(fx_stacks *stacks, fx_stack_slab *slab) {
    fx__roster_remove(&fx__everyone.slabs, &slab->entry);
    LIST_REMOVE(slab, link);
    stacks->slots -= slab->slots;
    fx__unmap(slab->base, slab->slots * stacks->stride);
    free(slab);
}

static void drop_slabs(fx_stacks *stacks, fx_stack_slab *slab) {
    for (fx_stack_slab *next; slab; slab = next) {
        next = LIST_NEXT(slab, link);
        drop_slab(stacks, slab);
    }
}

void fx__stacks_destroy(fx_stacks *stacks) {
    for (fx_stack *stack = stacks->free; stack; stack = stack->next_free)
        VALGRIND_STACK_DEREGISTER(stack->valgrind_id);
    drop_slabs(stacks, LIST_FIRST(&stacks->open));
    drop_slabs(stacks, LIST_FIRST(&stacks->full));
}

static fx_stack *record_at(const fx_stacks *stacks, fx_stack_slab *slab, unsigned index) {
    return (fx_stack *)(slab->records + index * stacks->record_size);
}

static void visit_slabs(fx_stacks *stacks, fx_stack_slab *slab, void (*visit)(fx_stack *)) {
    for (; slab; slab = LIST_NEXT(slab, link))
        for (uint64_t used = all_slots(slab) & ~slab->vacant; used; used &= used - 1)
            visit(record_at(stacks, slab, (unsigned)__builtin_ctzll(used)));
}

void fx__stacks_each(fx_stacks *stacks, void (*visit)(fx_stack *)) {
    visit_slabs(stacks, LIST_FIRST(&stacks->open), visit);
    visit_slabs(stacks, LIST_FIRST(&stacks->full), visit);
}

static fx_stack *search_guards(fx_stacks *stacks, fx_stack_slab *slab, uintptr_t address) {
    for (; slab; slab = LIST_NEXT(slab, link)) {
        size_t offset = address - (uintptr_t)slab->base;
        if (offset < slab->slots * stacks->stride && offset % stacks->stride < stacks->guard_size)
            return record_at(stacks, slab, (unsigned)(offset / stacks->stride));
    }
    return NULL;
}

fx_stack *fx__stacks_guarded_by(fx_stacks *stacks, uintptr_t address) {
    fx_stack *stack = search_guards(stacks, LIST_FIRST(&stacks->open), address);
    return stack ? stack : search_guards(stacks, LIST_FIRST(&stacks->full), address);
}

static bool protect(char *guard, size_t size) {
    if (mprotect(guard, size, PROT_NONE) != 0)
        return false;
    /* Under mlockall() it has pages. If the kernel keeps them, it guards just as well. */
    fx__discard_locked(guard, size);
    return true;
}

static bool install_guard(fx_stacks *stacks, char *guard) {
    size_t size = stacks->guard_size;
    bool installed =
        stacks->guard_kind != FX_GUARD_PROTECT && madvise(guard, size, MADV_GUARD_INSTALL) == 0;
    if (stacks->guard_kind == FX_GUARD_UNTRIED) {
        /* Emulators accept advice that they ignore, so see whether a read would really fault. */
        installed = installed && madvise(guard, size, MADV_POPULATE_READ) != 0 && errno == EFAULT;
        stacks->guard_kind = installed ? FX_GUARD_REGIONS : FX_GUARD_PROTECT;
    }
    return installed || protect(guard, size);
}

static fx_stack *cut_stack(fx_stacks *stacks) {
    fx_stack_slab *slab = LIST_EMPTY(&stacks->open) ? add_slab(stacks) : LIST_FIRST(&stacks->open);
    if (!slab)
        return NULL;
    unsigned index = (unsigned)__builtin_ctzll(slab->vacant);
    uint64_t bit = UINT64_C(1) << index;
    char *slot = slab->base + index * stacks->stride;
    if (!(slab->guarded & bit) && !install_guard(stacks, slot))
        return NULL;
    slab->guarded |= bit;
    slab->vacant &= ~bit;
    if (!slab->vacant) {
        LIST_REMOVE(slab, link);
        LIST_INSERT_HEAD(&stacks->full, slab, link);
    }
    fx_stack *stack = record_at(stacks, slab, index);
    *stack = (fx_stack){.slab = slab,
                        .is_taken = true,
                        .bottom = slot + stacks->guard_size,
                        .top = slot + stacks->stride - LINE * (1 + index % COLOURS)};
    stack->valgrind_id = VALGRIND_STACK_REGISTER(stack->bottom, stack->top);
    return stack;
}

static fx_stack *pop_free(fx_stacks *stacks) {
    fx_stack *stack = stacks->free;
    stacks->free = stack->next_free;
    if (--stacks->free_count < stacks->least_free)
        stacks->least_free = stacks->free_count;
    return stack;
}

fx_stack *fx__stacks_take(fx_stacks *stacks) {
    if (!stacks->free)
        return cut_stack(stacks);
    fx_stack *stack = pop_free(stacks);
    stack->is_taken = true;
    if (stacks->free) {
        fx__stack_prefetch(stacks->free->top - FX_STACK_HEAD);
        __builtin_prefetch(stacks->free->next_free);
    }
    return stack;
}

static void vacate(fx_stacks *stacks, fx_stack *stack) {
    fx_stack_slab *slab = stack->slab;
    VALGRIND_STACK_DEREGISTER(stack->valgrind_id);
    if (!slab->vacant) {
        LIST_REMOVE(slab, link);
        LIST_INSERT_HEAD(&stacks->open, slab, link);
    }
    slab->vacant |= UINT64_C(1) << (size_t)(stack->bottom - slab->base) / stacks->stride;
    /* Only unmapping also gives back the page tables. */
    if (slab->vacant == all_slots(slab))
        drop_slab(stacks, slab);
    else
        fx__discard(stack->bottom, stacks->stride - stacks->guard_size);
}

static bool has_surplus(const fx_stacks *stacks) {
    return stacks->surplus > 0 && stacks->least_free > FX_STACKS_KEPT;
}

/* Whether the oldest inherited stack has stayed with its taker for a whole period. */
static bool has_lasted(const fx_stacks *stacks) {
    const fx_stack *oldest = TAILQ_FIRST(&stacks->inherited);
    return oldest && (uint16_t)(stacks->reviews - oldest->review) >= 2;
}

static void shrink(fx_stacks *stacks, fx_stack *stack) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a listed stack has its `sp` */
    ptrdiff_t unused = (char *)*stack->sp - FX_RED_ZONE - stack->bottom;
    if (unused > 0)
        fx__discard(stack->bottom, (size_t)unused / page * page);
    fx__stacks_unlist(stacks, stack);
}

static bool is_trimming(const fx_stacks *stacks) {
    return has_surplus(stacks) || has_lasted(stacks);
}

int64_t fx__stacks_trim(fx_stacks *stacks) {
    if (stacks->free_count <= FX_STACKS_KEPT && TAILQ_EMPTY(&stacks->inherited))
        return FX_FOREVER;
    if (!is_trimming(stacks) && fx__expired(stacks->review_at)) {
        stacks->surplus = stacks->least_free;
        stacks->least_free = stacks->free_count;
        stacks->review_at = fx__deadline(REVIEW_PERIOD);
        stacks->reviews++;
    }
    for (int i = 0; i < TRIM_STEP && has_surplus(stacks); i++, stacks->surplus--)
        vacate(stacks, pop_free(stacks));
    for (int i = 0; i < TRIM_STEP && has_lasted(stacks); i++)
        shrink(stacks, TAILQ_FIRST(&stacks->inherited));
    return is_trimming(stacks) ? 0 : stacks->review_at;
}
