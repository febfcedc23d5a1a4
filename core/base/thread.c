#include "core/base/thread.h"

#include "core/base/error.h"

#include <fenv.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum {
    NAME_LENGTH = 15
};

int fx__place_threads(fx_placement **placement, const char *pinning, unsigned threads) {
    char why[FX_DETAIL_SIZE] = "";
    int error = fx__placement_create(placement, pinning, threads, why, sizeof why);
    return error == -EINVAL ? fx__fail(error, "%s", why) : error;
}

/* Faults must reach the thread that caused them, and profilers must see the workers. */
static int block_signals(pthread_attr_t *attr) {
    static const int open[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPROF};
    sigset_t mask;
    sigfillset(&mask);
    for (size_t i = 0; i < sizeof open / sizeof *open; i++)
        sigdelset(&mask, open[i]);
    return -pthread_attr_setsigmask_np(attr, &mask);
}

int fx__thread_start(pthread_t *thread, const fx_thread_spec *spec, void *(*main)(void *),
                     void *arg) {
    pthread_attr_t attr;
    pthread_attr_init(&attr);
    int error = block_signals(&attr);
    if (!error && spec->stack_size)
        error = -pthread_attr_setstacksize(&attr, spec->stack_size);
    if (!error)
        error = fx__placement_bind(spec->placement, spec->index, &attr);
    if (!error)
        error = -pthread_create(thread, &attr, main, arg);
    pthread_attr_destroy(&attr);
    return error;
}

void fx__thread_enter(const fx_placement *placement, const char *pool, const char *suffix) {
    size_t length = strnlen(pool, NAME_LENGTH - 1 - strlen(suffix));
    while (length > 0 && (pool[length] & 0xc0) == 0x80)
        length--; /* not in the middle of a UTF-8 character */
    char name[NAME_LENGTH + 1];
    if (snprintf(name, sizeof name, "%.*s-%s", (int)length, pool, suffix) > 0)
        pthread_setname_np(pthread_self(), name);
    fesetenv(FE_DFL_ENV);
    fx__placement_enter(placement);
}

void fx__worker_enter(const fx_placement *placement, const char *pool, unsigned index) {
    char suffix[sizeof "4294967295"];
    snprintf(suffix, sizeof suffix, "%u", index);
    fx__thread_enter(placement, pool, suffix);
}

int fx__check_stack_size(size_t stack_size) {
    size_t least = (size_t)PTHREAD_STACK_MIN;
    size_t most = (size_t)1 << 32;
    if (stack_size && (stack_size < least || stack_size > most))
        return fx__fail(-EINVAL, "stack_size (%zu) is outside %zu to %zu", stack_size, least, most);
    return 0;
}
