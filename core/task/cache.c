/* Each thread keeps up to two magazines of free blocks of each size. One thread often makes what
 * another frees, so full magazines pass through a shared depot. A depot shelf changes hands by
 * exchange, which has no ABA problem, and the number of shelves caps what a burst can leave.
 *
 * As many blocks as the depot holds come from malloc(), and any more from slabs. */
#include "core/task/cache.h"

#include "core/base/cpu.h"
#include "core/base/memory.h"
#include "core/base/sanitizers.h"
#include "core/task/future.h"
#include "core/task/slab.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    MAGAZINE = 64,
    SHELVES = 256
};

/* A small block or a plain future has its lines to itself, since two threads work on neighbours at
 * once. */
typedef enum {
    SMALL,
    PLAIN,
    LARGE,
    HUGE,
    SIZES
} block_size;

typedef fx_block_tag tag;

static const size_t room[SIZES] = {FX_SMALL_BLOCK, FX_CACHE_LINE - sizeof(tag), FX_LARGE_BLOCK,
                                   FX_HUGE_BLOCK};

_Static_assert(sizeof(fx_future) <= FX_CACHE_LINE - sizeof(tag), "a future fits in a block");

typedef struct {
    tag *loose;
    tag *full; /* a whole magazine, or NULL */
    unsigned loose_count;
    unsigned fresh; /* blocks to allocate before looking in the depot again */
} stock;

FX_SHARED_THREAD_LOCAL struct {
    stock stocks[SIZES];
    bool registered; /* for flush() at thread exit */
} fx__cache;

static _Atomic(tag *) depot[SIZES][SHELVES];
static _Atomic(size_t) from_malloc[SIZES]; /* blocks, in use or cached */
static fx_slabs slabs[SIZES];
static pthread_key_t exit_key;
static bool has_exit_key, slabs_survive_fork;

static void *block_of(block_size size, tag *end) {
    return (char *)end - room[size];
}

static tag *tag_of(block_size size, void *block) {
    return (tag *)((char *)block + room[size]);
}

/* Aligned by hand, since aligned_alloc() takes several times as long and wastes as much. */
static void *allocate(block_size size) {
    size_t line = size <= PLAIN ? room[size] + sizeof(tag) : alignof(max_align_t);
    char *memory = malloc(line - alignof(max_align_t) + room[size] + sizeof(tag));
    if (!memory)
        return NULL;
    char *block = fx__align_up(memory, line);
    tag_of(size, block)->memory = memory;
    atomic_fetch_add(&from_malloc[size], 1);
    return block;
}

__attribute__((noinline)) static void free_list(block_size size, tag *list) {
    tag *in_slabs = NULL;
    for (tag *next; list; list = next) {
        next = list->next;
        ASAN_UNPOISON_MEMORY_REGION(block_of(size, list), room[size]);
        if (fx__is_in_slab(list, room[size])) {
            list->next = in_slabs;
            in_slabs = list;
        } else {
            free(list->memory);
            atomic_fetch_sub(&from_malloc[size], 1);
        }
    }
    if (in_slabs)
        fx__slabs_give_back(&slabs[size], in_slabs);
}

static void shelve(block_size size, tag *magazine) {
    /* Each block in the depot could keep a slab of its own mapped. */
    size_t shelves = fx__slabs_in_surplus(&slabs[size]) ? 0 : SHELVES;
    for (size_t i = 0; magazine && i < shelves; i++)
        if (!atomic_load(&depot[size][i]))
            magazine = atomic_exchange(&depot[size][i], magazine);
    free_list(size, magazine);
}

static tag *unshelve(block_size size) {
    tag *magazine = NULL;
    for (size_t i = 0; !magazine && i < SHELVES; i++)
        if (atomic_load(&depot[size][i]))
            magazine = atomic_exchange(&depot[size][i], NULL);
    return magazine;
}

static void flush(void *unused) {
    (void)unused;
    for (block_size size = 0; size < SIZES; size++) {
        free_list(size, fx__cache.stocks[size].loose);
        shelve(size, fx__cache.stocks[size].full);
        fx__cache.stocks[size] = (stock){0};
    }
    fx__cache.registered = false;
}

static void lock_slabs(void) {
    for (block_size size = 0; size < SIZES; size++)
        fx__lock(&slabs[size].lock);
}

static void unlock_slabs(void) {
    for (block_size size = 0; size < SIZES; size++)
        fx__unlock(&slabs[size].lock);
}

__attribute__((constructor)) static void watch_exits_and_forks(void) {
    slabs_survive_fork = pthread_atfork(lock_slabs, unlock_slabs, unlock_slabs) == 0;
    has_exit_key = pthread_key_create(&exit_key, flush) == 0;
}

static bool may_cache(void) {
    if (fx__unlikely(!fx__cache.registered))
        fx__cache.registered = has_exit_key && pthread_setspecific(exit_key, &fx__cache) == 0;
    return fx__cache.registered;
}

FX_HOT void give_back(block_size size, void *block) {
    stock *own = &fx__cache.stocks[size];
    tag *end = tag_of(size, block);
    if (!may_cache()) {
        end->next = NULL;
        free_list(size, end);
        return;
    }
    if (fx__unlikely(own->loose_count == MAGAZINE)) {
        shelve(size, own->full);
        *own = (stock){.full = own->loose};
    }
    ASAN_POISON_MEMORY_REGION(block, room[size]);
    end->next = own->loose;
    own->loose = end;
    own->loose_count++;
}

static bool needs_slabs(block_size size) {
    return slabs_survive_fork && (fx__slabs_in_surplus(&slabs[size]) ||
                                  atomic_load(&from_malloc[size]) >= (size_t)MAGAZINE * SHELVES);
}

/* Not inlined, like free_list(), so that the usual path saves no registers. */
__attribute__((noinline)) static bool restock(block_size size) {
    stock *own = &fx__cache.stocks[size];
    if (own->fresh > 0) {
        own->fresh--;
        return false;
    }
    if (!may_cache())
        return false;
    unsigned count = MAGAZINE;
    tag *blocks = own->full ? own->full : unshelve(size);
    if (!blocks && needs_slabs(size))
        blocks = fx__slabs_take(&slabs[size], room[size], &count);
    *own = blocks ? (stock){.loose = blocks, .loose_count = count} : (stock){.fresh = MAGAZINE};
    return blocks != NULL;
}

FX_HOT void *take(block_size size) {
    stock *own = &fx__cache.stocks[size];
    if (fx__unlikely(!own->loose) && !restock(size))
        return allocate(size);
    void *block = block_of(size, own->loose);
    own->loose = own->loose->next;
    own->loose_count--;
    if (own->loose && size == SMALL)
        fx__prefetch_write(own->loose);
    else if (own->loose)
        fx__future_prefetch(block_of(size, own->loose));
    ASAN_UNPOISON_MEMORY_REGION(block, room[size]);
    return block;
}

void *fx__small_block_new(void) {
    return take(SMALL);
}

fx_future *fx__plain_block_new(void) {
    return take(PLAIN);
}

fx_future *fx__large_block_new(void) {
    return take(LARGE);
}

fx_future *fx__huge_block_new(void) {
    return take(HUGE);
}

void fx__small_block_free(void *block) {
    give_back(SMALL, block);
}

void fx__plain_block_free(fx_future *block) {
    give_back(PLAIN, block);
}

void fx__large_block_free(fx_future *block) {
    give_back(LARGE, block);
}

void fx__huge_block_free(fx_future *block) {
    give_back(HUGE, block);
}

void fx__future_cache_trim(void) {
    flush(NULL);
    for (block_size size = 0; size < SIZES; size++)
        for (tag *magazine; (magazine = unshelve(size));)
            free_list(size, magazine);
}
