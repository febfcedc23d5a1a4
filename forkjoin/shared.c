/* The pool for calls that name none. */
#include "forkjoin/pool.h"

#include <pthread.h>

/* After a failure, calls run serially for this long. Trying costs far more than a short call. */
#define RETRY_AFTER FX_MS(10)

static _Atomic(fx_forkjoin *) shared;
static fx_lock making;

/* The child of a fork() may inherit the lock from a thread that it does not have. */
static void free_lock(void) {
    atomic_store(&making.word, FX_UNLOCKED);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, free_lock);
}

static fx_forkjoin *usable_pool(void) {
    fx_forkjoin *pool = atomic_load(&shared);
    return fx__likely(pool && !fx__forkjoin_is_serial(pool)) ? pool : NULL;
}

static void make_pool(void) {
    static int64_t retry_at;
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    fx_forkjoin *made;
    if (usable_pool() || fx_now() < retry_at)
        return;
    config.parallelism = fx__process_cpu_count();
    if (fx__forkjoin_create(&made, &config, true) == 0)
        atomic_store(&shared, made);
    else
        retry_at = fx_now() + RETRY_AFTER;
}

static __attribute__((noinline)) fx_forkjoin *first_use(void) {
    static fx_forkjoin stand_in = {.parallelism = 1};
    fx__lock(&making);
    make_pool();
    fx__unlock(&making);
    fx_forkjoin *pool = usable_pool();
    return pool ? pool : &stand_in;
}

fx_forkjoin *fx__shared_pool(void) {
    fx_forkjoin *pool = usable_pool();
    return pool ? pool : first_use();
}
