/* Each thread keeps up to two magazines of free futures. One thread often makes what another frees,
 * so full magazines pass through a shared depot. A depot shelf changes hands by exchange, which has
 * no ABA problem, and the number of shelves caps what a burst can leave behind: 2 MiB. */
#include "core/future/cache.h"

#include "core/base/cpu.h"
#include "core/future/future.h"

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

/* A future has its lines to itself, since two threads work on neighbours at once. */
typedef struct block {
    alignas(FX_CACHE_LINE) fx_future future;
    struct block *next;
} block;

_Static_assert(sizeof(block) == FX_CACHE_LINE, "a future fits in one pair of lines");

typedef struct {
    block *loose;
    block *full; /* a whole magazine, or NULL */
    unsigned loose_count;
    bool registered; /* for flush() at thread exit */
} thread_cache;

static _Thread_local thread_cache cache;
static _Atomic(block *) depot[SHELVES];
static pthread_key_t exit_key;
static bool has_exit_key;

static void free_list(block *list) {
    for (block *next; list; list = next) {
        next = list->next;
        free(list);
    }
}

static void shelve(block *magazine) {
    for (size_t i = 0; magazine && i < SHELVES; i++)
        if (!atomic_load(&depot[i]))
            magazine = atomic_exchange(&depot[i], magazine);
    free_list(magazine);
}

static block *unshelve(void) {
    block *magazine = NULL;
    for (size_t i = 0; !magazine && i < SHELVES; i++)
        if (atomic_load(&depot[i]))
            magazine = atomic_exchange(&depot[i], NULL);
    return magazine;
}

static void flush(void *unused) {
    (void)unused;
    free_list(cache.loose);
    shelve(cache.full);
    cache = (thread_cache){0};
}

__attribute__((constructor)) static void make_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, flush) == 0;
}

static bool may_cache(void) {
    if (fx__unlikely(!cache.registered))
        cache.registered = has_exit_key && pthread_setspecific(exit_key, &cache) == 0;
    return cache.registered;
}

static void give_back(fx_future *future) {
    block *spent = (block *)future;
    if (!may_cache()) {
        free(spent);
        return;
    }
    if (fx__unlikely(cache.loose_count == MAGAZINE)) {
        shelve(cache.full);
        cache.full = cache.loose;
        cache.loose = NULL;
        cache.loose_count = 0;
    }
    ASAN_POISON_MEMORY_REGION(future, sizeof *future);
    spent->next = cache.loose;
    cache.loose = spent;
    cache.loose_count++;
}

static block *take(void) {
    if (fx__unlikely(!cache.loose)) {
        cache.loose = cache.full || !may_cache() ? cache.full : unshelve();
        cache.full = NULL;
        if (!cache.loose)
            return aligned_alloc(alignof(block), sizeof(block));
        cache.loose_count = MAGAZINE;
    }
    block *taken = cache.loose;
    cache.loose = taken->next;
    cache.loose_count--;
    if (cache.loose)
        fx__future_prefetch(&cache.loose->future);
    ASAN_UNPOISON_MEMORY_REGION(taken, sizeof *taken);
    return taken;
}

fx_future *fx__future_new(const fx_task *task, fx_future_owner *owner, uint64_t word) {
    static const fx_future_kind cached = {.free = give_back};
    block *taken = take();
    if (!taken)
        return NULL;
    fx__waiter()->waits_in_a_row = 0;
    fx__future_init(&taken->future, &cached, task, owner, word);
    return &taken->future;
}

void fx__future_cache_trim(void) {
    flush(NULL);
    for (block *magazine; (magazine = unshelve());)
        free_list(magazine);
}
