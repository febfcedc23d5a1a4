#include "core/base/thread.h"

#include "core/base/error.h"

#include <fenv.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NAME_LENGTH = 15
};

struct fx_launcher {
    fx_placement *placement;
    size_t stack_size;
};

static int check_stack_size(size_t stack_size) {
    size_t least = (size_t)PTHREAD_STACK_MIN;
    size_t most = (size_t)1 << 32;
    if (stack_size && (stack_size < least || stack_size > most))
        return fx__fail(-EINVAL, "stack_size (%zu) is outside %zu to %zu", stack_size, least, most);
    return 0;
}

int fx__launcher_create(fx_launcher **launcher, const fx_thread_settings *settings) {
    int error = check_stack_size(settings->stack_size);
    if (error)
        return error;
    fx_launcher *made = malloc(sizeof *made);
    if (!made)
        return -ENOMEM;
    made->stack_size = settings->stack_size;
    char why[FX_DETAIL_SIZE] = "";
    error = fx__placement_create(&made->placement, settings->pinning, settings->threads, why,
                                 sizeof why);
    if (error) {
        free(made);
        return error == -EINVAL ? fx__fail(error, "%s", why) : error;
    }
    *launcher = made;
    return 0;
}

void fx__launcher_destroy(fx_launcher *launcher) {
    if (launcher)
        fx__placement_destroy(launcher->placement);
    free(launcher);
}

const fx_placement *fx__launcher_placement(const fx_launcher *launcher) {
    return launcher->placement;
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

int fx__thread_start(const fx_launcher *launcher, unsigned index, pthread_t *thread,
                     void *(*main)(void *), void *arg) {
    pthread_attr_t attr;
    pthread_attr_init(&attr);
    int error = block_signals(&attr);
    if (!error && launcher->stack_size)
        error = -pthread_attr_setstacksize(&attr, launcher->stack_size);
    if (!error)
        error = fx__placement_bind(launcher->placement, index, &attr);
    if (!error)
        error = -pthread_create(thread, &attr, main, arg);
    pthread_attr_destroy(&attr);
    return error ? fx__fail(error, "no thread could be started: %s", fx_strerror(error)) : 0;
}

void fx__thread_enter(const fx_launcher *launcher, const char *pool, const char *suffix) {
    size_t length = strnlen(pool, NAME_LENGTH - 1 - strlen(suffix));
    while (length > 0 && (pool[length] & 0xc0) == 0x80)
        length--; /* not in the middle of a UTF-8 character */
    char name[NAME_LENGTH + 1];
    if (snprintf(name, sizeof name, "%.*s-%s", (int)length, pool, suffix) > 0)
        pthread_setname_np(pthread_self(), name);
    fesetenv(FE_DFL_ENV);
    fx__placement_enter(launcher->placement);
}

void fx__worker_enter(const fx_launcher *launcher, const char *pool, unsigned index) {
    char suffix[sizeof "4294967295"];
    snprintf(suffix, sizeof suffix, "%u", index);
    fx__thread_enter(launcher, pool, suffix);
}
