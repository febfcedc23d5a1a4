#include "tests/stress/freezer.h"

#include "core/base/spin.h"
#include "tests/stress/steps.h"
#include "tests/support/executor_kit.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    IDLE,
    ARMED,
    FROZEN,
    THAWED,
    MISSED
};

static atomic_int phase;
static _Atomic(pthread_t) victim;
static atomic_long countdown;
static _Atomic(bool (*)(const volatile void *)) is_allowed_lock;
static step frozen_at;

/* The allowed lock that this thread is in, and the one it is just leaving. */
static _Thread_local const volatile void *volatile excuse;
static _Thread_local volatile bool leaving;

void nap(void) {
    nanosleep(&(struct timespec){0, FX_US(20)}, NULL);
}

static bool advance(int from, int to) {
    return atomic_compare_exchange_strong(&phase, &from, to);
}

static void freeze(step at) {
    frozen_at = at;
    if (!advance(ARMED, FROZEN))
        return;
    while (phase == FROZEN)
        nap();
    phase = IDLE;
}

/* A free lock is taken by fx__try_lock() alone. */
static bool is_locking(const step *s) {
    return strcmp(s->function, "fx__try_lock") == 0 || strcmp(s->function, "fx__await_lock") == 0;
}

/* An unlock's steps are its exchange and then, perhaps, a wake. */
static void track_locks(const step *s) {
    if (leaving && s->address != excuse)
        excuse = NULL;
    if (!excuse)
        leaving = false;
    if (is_locking(s) && (s->address == excuse || !excuse)) {
        excuse = is_allowed_lock(s->address) ? s->address : NULL;
        leaving = false;
    } else if (s->address == excuse && strcmp(s->function, "fx__unlock") == 0) {
        leaving = true;
    }
}

static void watch(const step *s) {
    track_locks(s);
    if (phase != ARMED || excuse || !pthread_equal(pthread_self(), victim))
        return;
    if (--countdown == 0)
        freeze(*s);
    else if (s->kind == STEP_SLEEP && countdown > 0)
        advance(ARMED, MISSED);
}

static void on_signal(int number) {
    int saved = errno;
    if (excuse)
        countdown = 1; /* the first step after the lock, then */
    else
        freeze((step){.function = "the instruction that a signal found"});
    errno = saved;
}

void freezer_reset(bool (*may_lock)(const volatile void *lock)) {
    is_allowed_lock = may_lock;
    phase = IDLE;
    steps_watch(watch);
    /* One of the few signals that workers take. */
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
}

void freeze_at_step(pthread_t thread, long nth) {
    victim = thread;
    countdown = nth;
    phase = ARMED;
}

void freeze_by_signal(pthread_t thread) {
    freeze_at_step(thread, 0);
    CHECK(pthread_kill(thread, SIGPROF) == 0);
    CHECK(await_freeze());
}

bool is_frozen(void) {
    return phase == FROZEN;
}

bool await_freeze(void) {
    EVENTUALLY(phase != ARMED);
    return is_frozen();
}

void freezer_give_up(void) {
    advance(ARMED, MISSED);
}

void await_progress(long (*progress)(void *), void *arg, long goal) {
    int64_t start = fx_now();
    for (long made; (made = progress(arg)) < goal;) {
        if (fx_now() - start > KIT_PATIENCE / 3) {
            fprintf(stderr, "stuck at %ld of %ld, with a thread frozen in %s, line %d\n", made,
                    goal, frozen_at.function, frozen_at.line);
            abort();
        }
        nap();
    }
}

void thaw(void) {
    if (advance(FROZEN, THAWED))
        EVENTUALLY(phase == IDLE);
}

void at_each_step(bool (*trial)(long nth, int size), int size) {
    long longest_stride = kit_rounds(100) == 100 ? 1 : 40;
    long nth = 1;
    fx__spin_limit = 0;
    while (trial(nth, size))
        nth += 1 + random() % longest_stride;
    print_message("%ld steps\n", nth - 1);
    assert_true(nth > 1);
}
