/* Parking and waking: the parker, wait queues, interrupts and the workers' idle protocol. */
#include "core/base/clock.h"
#include "core/base/waiter.h"
#include "core/sched/idle.h"
#include "tests/model/kit.h"

#include <stdlib.h>

/* ---- The parker alone orders what its wakers wrote. */

static fx_parker parker;
static _Atomic(int) hints[2];

static void hint_and_unpark(void *hint) {
    atomic_store_explicit((_Atomic(int) *)hint, 1, memory_order_relaxed);
    fx__unpark(&parker);
}

MODEL(wait_parker_loses_no_wake, 10000) {
    model_spawn(hint_and_unpark, &hints[0]);
    model_spawn(hint_and_unpark, &hints[1]);
    for (int i = 0; i < 2; i++)
        while (!atomic_load_explicit(&hints[i], memory_order_relaxed))
            fx__park(&parker, FX_FOREVER);
}

/* ---- One wake for each token, among waiters that may give up. */

static fx_wait_queue queue;
static _Atomic(int) tokens;
static fx_signal interrupt;
static bool never_blocks;

static bool take_token(void *unused) {
    int seen = atomic_load(&tokens);
    while (seen > 0)
        if (atomic_compare_exchange_strong(&tokens, &seen, seen - 1))
            return true;
    return false;
}

static void give_token(void *unused) {
    atomic_fetch_add(&tokens, 1);
    if (!fx__has_waiters(&queue))
        return;
    if (never_blocks)
        fx__wake_soon(&queue, model_choose(4) == 0);
    else
        fx__wake_one(&queue);
}

static int wait_for_token(int64_t deadline) {
    return fx__wait(&(fx_wait){
        .ready = take_token, .queue = &queue, .deadline = deadline, .interruptible = true});
}

static void patient(void *unused) {
    REQUIRE(wait_for_token(FX_FOREVER) == 0);
}

static void impatient(void *unused) {
    fx__waiter()->record.identity.cancel = &interrupt;
    if (wait_for_token(model_choose(2) ? FX_FOREVER : fx__deadline(FX_US(5))) == 0)
        give_token(NULL);
}

MODEL(wait_queue_passes_on_a_wake_that_a_leaver_got, 20000) {
    never_blocks = model_choose(2);
    model_spawn(impatient, NULL);
    model_spawn(patient, NULL);
    model_spawn(patient, NULL);
    model_spawn(give_token, NULL);
    dawdle();
    give_token(NULL);
    fx__raise(&interrupt);
}

static int reason;

static void sleeper(void *unused) {
    fx__waiter()->record.identity.stop = &interrupt;
    REQUIRE(fx_sleep(FX_FOREVER) == -EINTR && reason == 1);
}

MODEL(wait_sleep_hears_an_interrupt, 5000) {
    model_spawn(sleeper, NULL);
    reason = 1;
    fx__raise(&interrupt);
}

/* ---- A waiter frees the queue as soon as it has had the lock. */

typedef struct {
    fx_wait_queue queue;
    atomic_bool open;
} door;

static bool is_open(void *arg) {
    return atomic_load(&((door *)arg)->open);
}

static void opener(void *arg) {
    door *way = arg;
    fx__lock(&way->queue.lock);
    atomic_store(&way->open, true);
    fx__wake_and_unlock(&way->queue, SIZE_MAX);
}

MODEL(wait_queue_can_be_freed_by_its_waiter, 10000) {
    door *way = calloc(1, sizeof *way);
    model_spawn(opener, way);
    fx__wait(
        &(fx_wait){.ready = is_open, .arg = way, .queue = &way->queue, .deadline = FX_FOREVER});
    fx__lock(&way->queue.lock);
    fx__unlock(&way->queue.lock);
    free(way);
}

/* ---- Each worker keeps the one job that it finds, so every job needs a wake of its own. */

enum {
    WORKERS = 3
};

static fx_idle idle;
static fx_parker parkers[WORKERS];

static unsigned has_tokens(void *unused) {
    return atomic_load(&tokens) > 0 ? FX_ANY_WORKER : 0;
}

static fx_parker *parker_of(void *unused, unsigned index) {
    return &parkers[index];
}

static void worker(void *own) {
    unsigned index = (unsigned)((fx_parker *)own - parkers);
    fx__idle_search(&idle);
    while (!take_token(NULL))
        fx__idle_sleep(&idle, index, model_choose(8) ? FX_FOREVER : fx__deadline(FX_US(5)));
    fx__idle_found(&idle);
}

static void producer(void *unused) {
    dawdle();
    atomic_fetch_add(&tokens, 1);
    if (model_choose(8))
        fx__idle_notify(&idle);
    else
        fx__idle_insist(&idle);
}

MODEL(wait_idle_workers_strand_no_job, 30000) {
    REQUIRE(fx__idle_init(&idle, WORKERS, (fx_idle_ops){has_tokens, parker_of}, NULL) == 0);
    int threads[2 * WORKERS], count = 0;
    for (unsigned i = 0, workers = 1 + model_choose(WORKERS); i < workers; i++) {
        atomic_store(&idle.workers, i + 1);
        threads[count++] = model_spawn(worker, &parkers[i]);
        threads[count++] = model_spawn(producer, NULL);
    }
    while (count > 0)
        model_join(threads[--count]);
    REQUIRE(atomic_load(&idle.counts) == 0);
    fx__idle_destroy(&idle);
}
