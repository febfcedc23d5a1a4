/* Each thread keeps up to two magazines of free blocks of each size. One thread often makes what
 * another frees, so full magazines pass through a shared depot. A depot shelf changes hands by
 * exchange, which has no ABA problem, and the number of shelves caps what a burst can leave. */
#include "core/task/cache.h"

#include "core/base/cpu.h"
#include "core/base/memory.h"
#include "core/task/future.h"

#include <pthread.h>
#include <stdlib.h>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#endif

enum {
    MAGAZINE = 64,
    SHELVES = 256
};

/* A plain future has its lines to itself, since two threads work on neighbours at once. */
typedef enum {
    PLAIN,
    LARGE,
    SIZES
} block_size;

/* Comes after a block's room, so that AddressSanitizer can watch all of that. */
typedef struct tag {
    struct tag *next;
    void *memory; /* from malloc() */
} tag;

static const size_t room[SIZES] = {FX_CACHE_LINE - sizeof(tag), FX_LARGE_BLOCK};

_Static_assert(sizeof(fx_future) <= FX_CACHE_LINE - sizeof(tag), "a future fits in a block");

typedef struct {
    tag *loose;
    tag *full; /* a whole magazine, or NULL */
    unsigned loose_count;
    unsigned fresh; /* blocks to allocate before looking in the depot again */
} stock;

static _Thread_local struct {
    stock stocks[SIZES];
    bool registered; /* for flush() at thread exit */
} cache;

static _Atomic(tag *) depot[SIZES][SHELVES];
static pthread_key_t exit_key;
static bool has_exit_key;

static void *block_of(block_size size, tag *end) {
    return (char *)end - room[size];
}

static tag *tag_of(block_size size, void *block) {
    return (tag *)((char *)block + room[size]);
}

/* Aligned by hand, since aligned_alloc() takes several times as long and wastes as much. */
static void *allocate(block_size size) {
    size_t line = size == PLAIN ? FX_CACHE_LINE : alignof(max_align_t);
    char *memory = malloc(line - alignof(max_align_t) + room[size] + sizeof(tag));
    if (!memory)
        return NULL;
    char *block = fx__align_up(memory, line);
    tag_of(size, block)->memory = memory;
    return block;
}

static void free_list(tag *list) {
    for (tag *next; list; list = next) {
        next = list->next;
        free(list->memory);
    }
}

static void shelve(block_size size, tag *magazine) {
    for (size_t i = 0; magazine && i < SHELVES; i++)
        if (!atomic_load(&depot[size][i]))
            magazine = atomic_exchange(&depot[size][i], magazine);
    free_list(magazine);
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
        free_list(cache.stocks[size].loose);
        shelve(size, cache.stocks[size].full);
        cache.stocks[size] = (stock){0};
    }
    cache.registered = false;
}

__attribute__((constructor)) static void make_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, flush) == 0;
}

static bool may_cache(void) {
    if (fx__unlikely(!cache.registered))
        cache.registered = has_exit_key && pthread_setspecific(exit_key, &cache) == 0;
    return cache.registered;
}

FX_HOT void give_back(block_size size, void *block) {
    stock *own = &cache.stocks[size];
    tag *end = tag_of(size, block);
    if (!may_cache()) {
        free(end->memory);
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

static bool restock(block_size size) {
    stock *own = &cache.stocks[size];
    if (own->fresh > 0) {
        own->fresh--;
        return false;
    }
    tag *magazine = own->full || !may_cache() ? own->full : unshelve(size);
    *own =
        magazine ? (stock){.loose = magazine, .loose_count = MAGAZINE} : (stock){.fresh = MAGAZINE};
    return magazine != NULL;
}

FX_HOT void *take(block_size size) {
    stock *own = &cache.stocks[size];
    if (fx__unlikely(!own->loose) && !restock(size))
        return allocate(size);
    void *block = block_of(size, own->loose);
    own->loose = own->loose->next;
    own->loose_count--;
    if (own->loose)
        fx__future_prefetch(block_of(size, own->loose));
    ASAN_UNPOISON_MEMORY_REGION(block, room[size]);
    return block;
}

fx_future *fx__plain_block_new(void) {
    fx__waiter()->waits_in_a_row = 0;
    return take(PLAIN);
}

fx_future *fx__large_block_new(void) {
    return take(LARGE);
}

void fx__plain_block_free(fx_future *block) {
    give_back(PLAIN, block);
}

void fx__large_block_free(fx_future *block) {
    give_back(LARGE, block);
}

void fx__future_cache_trim(void) {
    flush(NULL);
    for (block_size size = 0; size < SIZES; size++)
        for (tag *magazine; (magazine = unshelve(size));)
            free_list(magazine);
}
