/* The pool for calls that name none. */
#include "core/base/error.h"
#include "forkjoin/environment.h"
#include "forkjoin/pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* After a failure, calls run serially for this long. Trying costs far more than a short call. */
#define RETRY_AFTER FX_MS(10)

static _Atomic(fx_forkjoin *) shared;
static fx_lock making;

/* Under `making`. The child of a fork() makes its own pool from them. */
static fx_forkjoin_config settings = FX_FORKJOIN_CONFIG_INIT;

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

static int start(const fx_forkjoin_config *config) {
    fx_forkjoin *made;
    int error = usable_pool() ? -EBUSY : fx__create_from_environment(&made, config);
    if (!error)
        atomic_store(&shared, made);
    return error;
}

static void make_pool(void) {
    static int64_t retry_at;
    if (!usable_pool() && fx_now() >= retry_at && start(&settings) != 0)
        retry_at = fx_now() + RETRY_AFTER;
}

/* Keeps `config`, with copies of its text, if the pool starts. */
static int start_and_keep(fx_forkjoin_config config) {
    char *name = strdup(config.name ? config.name : "forkjoin");
    char *pinning = strdup(config.pinning ? config.pinning : FX_PIN_NONE);
    int error = name && pinning ? start(&config) : -ENOMEM;
    if (error) {
        free(name);
        free(pinning);
        return error;
    }
    config.name = name;
    config.pinning = pinning;
    settings = config;
    return 0;
}

int fx_forkjoin_start_shared(const fx_forkjoin_config *config) {
    fx_forkjoin_config wanted = FX_FORKJOIN_CONFIG_INIT;
    int error = fx__config_read(&wanted, config, "FX_FORKJOIN_CONFIG_INIT");
    if (error)
        return error;
    fx__lock(&making);
    error = start_and_keep(wanted);
    fx__unlock(&making);
    return error;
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
