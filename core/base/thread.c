#include "core/base/thread.h"

#include "core/base/error.h"
#include "core/base/lock.h"
#include "core/base/quote.h"
#include "core/base/thread_priority.h"
#include "core/base/thread_stack.h"

#include <fenv.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    NAME_LENGTH = 15
};

struct fx_launcher {
    fx_placement *placement;
    unsigned threads;
    size_t stack_size; /* usable bytes */
    size_t asked_size; /* those that the config asked for, which may be fewer */
    fx_lock shedding;  /* keeps a new thread at the top of its stack */
    fx_thread_priority priority;
    sigset_t creators_signals; /* those that it blocked */
    bool block_signals;
};

/* On one of the library's threads, what started it. */
static _Thread_local const fx_launcher *own_launcher;

static int check_stack_size(size_t stack_size) {
    size_t least = (size_t)PTHREAD_STACK_MIN;
    size_t most = (size_t)1 << 32;
    if (stack_size && (stack_size < least || stack_size > most))
        return fx__fail(-EINVAL, "stack_size (%zu) is outside %zu to %zu", stack_size, least, most);
    return 0;
}

/* No thread can read another's signal mask, and one that opened more signals than the caller does
 * could take a signal that the program waits for. So even a launcher for the whole process goes by
 * its caller, less what the library itself blocked there. */
static int read_signals(sigset_t *blocked, bool whole_process) {
    if (whole_process && own_launcher) {
        *blocked = own_launcher->creators_signals;
        return 0;
    }
    sigemptyset(blocked);
    int error = -pthread_sigmask(SIG_BLOCK, NULL, blocked);
    return error ? fx__fail(error, "the signal mask cannot be read: %s", fx_strerror(error)) : 0;
}

static int place(fx_launcher *launcher, const fx_thread_settings *settings) {
    char why[FX_DETAIL_SIZE] = "";
    int error = fx__placement_create(&launcher->placement, settings->pinning, settings->threads,
                                     settings->whole_process, why, sizeof why);
    return error && *why ? fx__fail(error, "%s", why) : error;
}

int fx__launcher_create(fx_launcher **launcher, const fx_thread_settings *settings) {
    int error = check_stack_size(settings->stack_size);
    if (error)
        return error;
    fx_launcher *made = malloc(sizeof *made);
    if (!made)
        return -ENOMEM;
    size_t stack_size = settings->stack_size ? settings->stack_size : fx__default_stack_size();
    made->stack_size = MAX(stack_size, settings->least_stack_size);
    made->asked_size = settings->least_stack_size ? settings->least_stack_size : stack_size;
    made->shedding = (fx_lock){0};
    made->priority = fx__priority_of(settings->whole_process ? getpid() : 0);
    made->threads = settings->threads;
    made->block_signals = settings->block_signals;
    error = read_signals(&made->creators_signals, settings->whole_process);
    if (!error)
        error = place(made, settings);
    if (error)
        free(made);
    else
        *launcher = made;
    return error;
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
static void fill_with_asynchronous_signals(sigset_t *mask) {
    static const int open[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPROF};
    sigfillset(mask);
    for (size_t i = 0; i < sizeof open / sizeof *open; i++)
        sigdelset(mask, open[i]);
}

static int set_signals(const fx_launcher *launcher, pthread_attr_t *attr) {
    sigset_t mask = launcher->creators_signals;
    if (launcher->block_signals)
        fill_with_asynchronous_signals(&mask);
    sigaddset(&mask, SIGPIPE); /* so that a task's write gives EPIPE */
    return -pthread_attr_setsigmask_np(attr, &mask);
}

typedef struct {
    unsigned index;
    size_t stack_size;
    void *(*main)(void *);
    void *arg;
} request;

static int try_start(const fx_launcher *launcher, const request *wanted, bool sets_cpus,
                     pthread_t *thread) {
    pthread_attr_t attr;
    int error = -pthread_attr_init(&attr);
    if (error)
        return error;
    error = set_signals(launcher, &attr);
    if (!error)
        error = -pthread_attr_setstacksize(&attr, wanted->stack_size + fx__stack_overhead());
    if (!error && sets_cpus)
        error = fx__placement_bind(launcher->placement, wanted->index, &attr);
    if (!error)
        error = -pthread_create(thread, &attr, wanted->main, wanted->arg);
    pthread_attr_destroy(&attr);
    return error;
}

static int start(const fx_launcher *launcher, const request *wanted, pthread_t *thread) {
    int error = try_start(launcher, wanted, true, thread);
    /* Unless something ran out, the likely cause is a filter or a cpuset that refuses the CPUs. */
    if (error && error != -EAGAIN && error != -ENOMEM) {
        if (fx__placement_is_required(launcher->placement))
            return fx__fail(error, "pinning: no thread could be started on CPU %u: %s",
                            fx__placement_cpu(launcher->placement, wanted->index),
                            fx_strerror(error));
        error = try_start(launcher, wanted, false, thread);
    }
    return error ? fx__fail(error, "no thread could be started: %s", fx_strerror(error)) : 0;
}

static fx_lock *shedding_lock(const fx_launcher *launcher) {
    return (fx_lock *)&launcher->shedding;
}

int fx__thread_start(const fx_launcher *launcher, unsigned index, pthread_t *thread,
                     void *(*main)(void *), void *arg) {
    request wanted = {index, launcher->stack_size, main, arg};
    if (index == FX_TIMER_THREAD) {
        size_t usual = fx__default_stack_size();
        wanted.stack_size = MAX(wanted.stack_size, usual);
        wanted.index = launcher->threads;
    }
    if (wanted.stack_size == launcher->asked_size)
        return start(launcher, &wanted, thread);
    fx__lock(shedding_lock(launcher));
    int error = start(launcher, &wanted, thread);
    if (!error)
        fx__shed_stack(*thread, wanted.stack_size - launcher->asked_size);
    fx__unlock(shedding_lock(launcher));
    return error;
}

void fx__thread_enter(const fx_launcher *launcher, const char *pool, const char *suffix) {
    if (launcher->asked_size < fx__default_stack_size()) {
        fx__lock(shedding_lock(launcher));
        fx__unlock(shedding_lock(launcher));
    }
    fx__priority_adopt(&launcher->priority);
    size_t length = fx__fitting_length(pool, NAME_LENGTH - 1 - strlen(suffix));
    char name[NAME_LENGTH + 1];
    if (snprintf(name, sizeof name, "%.*s-%s", (int)length, pool, suffix) > 0)
        (void)pthread_setname_np(pthread_self(), name); /* a thread works as well without */
    fesetenv(FE_DFL_ENV);
    own_launcher = launcher;
    fx__placement_enter(launcher->placement);
}

void fx__worker_enter(const fx_launcher *launcher, const char *pool, unsigned index) {
    char suffix[sizeof "4294967295"];
    snprintf(suffix, sizeof suffix, "%u", index);
    fx__thread_enter(launcher, pool, suffix);
}

/* If the thread itself gets that deep, the kernel sees so, and puts a handler's frame below it. */
void fx__use_as_signal_stack(const fx_launcher *launcher) {
    char *top = __builtin_frame_address(0);
    stack_t ours = {.ss_sp = top - launcher->stack_size, .ss_size = launcher->stack_size / 2};
    stack_t earlier;
    if (sigaltstack(&ours, &earlier) == 0 && !(earlier.ss_flags & SS_DISABLE))
        (void)sigaltstack(&earlier, NULL); /* a sanitizer's, which it will unmap */
}
