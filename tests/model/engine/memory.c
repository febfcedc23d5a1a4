/* Each address that the code under test touches has a cell. Real memory always holds the newest
 * value; the cell holds the older ones that an atomic load may still return.
 *
 * Plain accesses arrive through the calls that clang emits for ThreadSanitizer. */
#include "tests/model/engine/engine.h"

#include <string.h>

enum {
    BUCKETS = 2 * MODEL_CELLS,
    WORD = sizeof(uint64_t),
    SPURIOUS_FAILURE_ODDS = 8,
    SHORT_RANGE = 256
};

typedef struct {
    size_t size; /* of the widest write */
    bool atomic, revoked;
    uint64_t values[RELACY_HISTORY];
    unsigned newest;
    unsigned bucket;
    const void *last_caller;
} cell;

static cell cells[MODEL_CELLS];
static char *addresses[MODEL_CELLS];
static unsigned cell_count;
static uint16_t buckets[BUCKETS]; /* a cell's index plus one */
static bool watching;             /* constructors run before any model does */

void memory_begin(void) {
    watching = true;
}

void memory_end(void) {
    watching = false;
    for (unsigned i = 0; i < cell_count; i++) {
        buckets[cells[i].bucket] = 0;
        heap_undo_write(addresses[i], cells[i].size);
    }
    cell_count = 0;
}

static unsigned find_cell(const volatile void *address) {
    unsigned bucket = (unsigned)((uintptr_t)address * UINT64_C(0x9e3779b97f4a7c15) >> 40) % BUCKETS;
    for (; buckets[bucket]; bucket = (bucket + 1) % BUCKETS)
        if (addresses[buckets[bucket] - 1] == address)
            return buckets[bucket] - 1U;
    if (cell_count == MODEL_CELLS)
        model_fail(MODEL_TOO_LARGE, "more than %d addresses", MODEL_CELLS);
    unsigned index = cell_count++;
    buckets[bucket] = (uint16_t)cell_count;
    addresses[index] = (char *)address;
    cells[index] = (cell){.bucket = bucket, .revoked = heap_is_dead(addresses[index])};
    relacy_new_cell(index);
    return index;
}

static void touch(unsigned index, bool write, const void *caller) {
    cell *place = &cells[index];
    if (place->revoked)
        model_fail(MODEL_BAD_MEMORY, "code at %p uses %p, which is not allocated", caller,
                   (void *)addresses[index]);
    if (!relacy_access(index, write))
        model_fail(MODEL_RACE, "code at %p %s %p, last used by code at %p", caller,
                   write ? "writes" : "reads", (void *)addresses[index], place->last_caller);
    place->last_caller = caller;
    place->atomic &= !write;
}

static void note_size(cell *place, size_t size) {
    if (size > place->size)
        place->size = size;
}

void memory_access(const volatile void *address, size_t size, bool write, const void *caller) {
    if (!watching)
        return;
    unsigned index = find_cell(address);
    touch(index, write, caller);
    if (write)
        note_size(&cells[index], size);
}

static void touch_known(const void *start, size_t size, bool write, bool revoke,
                        const void *caller) {
    for (unsigned i = 0; i < cell_count; i++) {
        if ((uintptr_t)addresses[i] - (uintptr_t)start < size) {
            touch(i, write, caller);
            cells[i].revoked = revoke;
        }
    }
}

void memory_access_range(const void *address, size_t size, bool write, const void *caller) {
    if (size > SHORT_RANGE) {
        touch_known(address, size, write, false, caller);
        return;
    }
    for (size_t offset = 0; offset < size; offset += WORD / 2)
        memory_access((const char *)address + offset, WORD / 2, write, caller);
}

void memory_revoke(const void *address, size_t size, const void *caller) {
    touch_known(address, size, true, true, caller);
}

#define PLAIN_ACCESS(name, size, write)                                                            \
    void __tsan_##name##size(void *address) {                                                      \
        memory_access(address, size, write, __builtin_return_address(0));                          \
    }
#define PLAIN_ACCESSES(size)                                                                       \
    PLAIN_ACCESS(read, size, false)                                                                \
    PLAIN_ACCESS(write, size, true)                                                                \
    PLAIN_ACCESS(unaligned_read, size, false)                                                      \
    PLAIN_ACCESS(unaligned_write, size, true)

PLAIN_ACCESSES(1)
PLAIN_ACCESSES(2)
PLAIN_ACCESSES(4)
PLAIN_ACCESSES(8)
PLAIN_ACCESSES(16)

void __tsan_init(void) {
}

/* A fiber counts as its carrier. */
void *__tsan_create_fiber(unsigned flags) {
    return NULL;
}

void *__tsan_get_current_fiber(void) {
    return NULL;
}

void __tsan_switch_to_fiber(void *fiber, unsigned flags) {
}

void __tsan_destroy_fiber(void *fiber) {
}

/* ---- Atomics */

/* To a plain write or a free, an atomic operation is a read: it must be ordered against them. */
static unsigned open_atomic(const volatile void *address, size_t size, const void *caller) {
    unsigned index = find_cell(address);
    cell *place = &cells[index];
    touch(index, false, caller);
    uint64_t value = 0;
    memcpy(&value, addresses[index], size);
    if (!place->atomic || place->values[place->newest] != value) {
        place->atomic = true;
        place->newest = relacy_init(index);
        place->values[place->newest] = value;
    }
    return index;
}

static void publish(unsigned index, unsigned newest, uint64_t value, size_t size) {
    cell *place = &cells[index];
    place->newest = newest;
    place->values[newest] = size < WORD ? value & ((UINT64_C(1) << 8 * size) - 1) : value;
    memcpy(addresses[index], &value, size);
    note_size(place, size);
}

static uint64_t combine(model_operation operation, uint64_t old, uint64_t operand) {
    switch (operation) {
    case MODEL_ADD:
        return old + operand;
    case MODEL_SUB:
        return old - operand;
    case MODEL_AND:
        return old & operand;
    case MODEL_OR:
        return old | operand;
    case MODEL_XOR:
        return old ^ operand;
    default:
        return operand;
    }
}

uint64_t model_atomic(model_site *site, const volatile void *address, size_t size, uint64_t operand,
                      uint64_t expected, bool *swapped) {
    site->hits++;
    schedule_step(site);
    unsigned index = open_atomic(address, size, __builtin_return_address(0));
    cell *place = &cells[index];
    uint64_t old = place->values[place->newest];
    if (site->operation == MODEL_LOAD) {
        uint64_t seen = place->values[relacy_load(index, site->order)];
        report_step(site, address, seen, seen != old);
        return seen;
    }
    /* A compare-and-swap that fails is only a load, and so may be stale. */
    if (swapped && model_choose(2)) {
        uint64_t seen = place->values[relacy_load(index, site->failure_order)];
        if (seen != expected) {
            *swapped = false;
            report_step(site, address, seen, seen != old);
            return seen;
        }
    }
    if (swapped)
        *swapped = old == expected &&
                   (site->operation == MODEL_CAS || model_choose(SPURIOUS_FAILURE_ODDS) != 0);
    if (swapped && !*swapped)
        relacy_failed_update(index, site->failure_order);
    else if (site->operation == MODEL_STORE)
        publish(index, relacy_store(index, site->order), operand, size);
    else
        publish(index, relacy_update(index, site->order), combine(site->operation, old, operand),
                size);
    report_step(site, address, place->values[place->newest], false);
    return old;
}

void model_fence(model_site *site) {
    site->hits++;
    schedule_step(site);
    if (site->operation == MODEL_FENCE)
        relacy_fence(site->order);
    else if (site->order == __ATOMIC_SEQ_CST)
        relacy_light_fence();
    report_step(site, NULL, 0, false);
}

bool model_leaves_out(model_site *site) {
    site->hits++;
    if (site->weakened)
        schedule_step(site);
    return site->weakened;
}
