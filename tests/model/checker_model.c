/* The checker checked: small programs that are known to be right, or wrong in one way. */
#include "core/base/fence.h"
#include "core/base/futex.h"
#include "tests/model/model.h"

#include <fastexec/time.h>

#include <stdlib.h>

static _Atomic(uint32_t) flags[2];
static int data;

/* Each side returns whether it saw the other's store, and one of them must. */
typedef bool (*side)(int own);
static bool seen_by_other;

static void other_side(void *body) {
    seen_by_other = (*(side *)body)(1);
}

static void store_buffering(side first, side second) {
    int other = model_spawn(other_side, &second);
    bool seen = first(0);
    model_join(other);
    REQUIRE(seen || seen_by_other);
}

static bool with_seq_cst(int own) {
    atomic_store(&flags[own], 1);
    return atomic_load(&flags[!own]);
}

static bool with_release(int own) {
    atomic_store_explicit(&flags[own], 1, memory_order_release);
    return atomic_load(&flags[!own]);
}

static bool around(void (*fence)(void), int own) {
    atomic_store_explicit(&flags[own], 1, memory_order_relaxed);
    fence();
    return atomic_load_explicit(&flags[!own], memory_order_relaxed);
}

static bool with_light_fence(int own) {
    return around(fx__light_fence, own);
}

static bool is_unpaired;

static void heavy_fence(void) {
    is_unpaired = !fx__heavy_fence();
}

static bool with_heavy_fence(int own) {
    return around(heavy_fence, own) || is_unpaired;
}

MODEL(checker_accepts_seq_cst, 2000) {
    store_buffering(with_seq_cst, with_seq_cst);
}

MODEL_EXPECTING(MODEL_ASSERTION, checker_sees_store_buffering, 2000) {
    store_buffering(with_release, with_seq_cst);
}

MODEL(checker_accepts_the_fence_pair, 2000) {
    fx__fence_init();
    store_buffering(with_light_fence, with_heavy_fence);
}

MODEL_EXPECTING(MODEL_ASSERTION, checker_sees_two_light_fences, 2000) {
    fx__fence_init();
    store_buffering(with_light_fence, with_light_fence);
}

static void publish_relaxed(void *unused) {
    data = 1;
    atomic_store_explicit(&flags[0], 1, memory_order_relaxed);
}

MODEL_EXPECTING(MODEL_RACE, checker_sees_a_race_on_plain_data, 2000) {
    model_spawn(publish_relaxed, NULL);
    if (atomic_load(&flags[0]))
        REQUIRE(data == 1);
}

static void signal_then_look(void *word) {
    atomic_store((_Atomic(int) *)word, 1);
    atomic_load((_Atomic(int) *)word);
}

MODEL_EXPECTING(MODEL_BAD_MEMORY, checker_sees_use_after_free, 1) {
    _Atomic(int) *word = calloc(1, sizeof *word);
    model_spawn(signal_then_look, word);
    free(word);
}

MODEL_EXPECTING(MODEL_LEAK, checker_sees_a_leak, 1) {
    model_join(model_spawn(signal_then_look, calloc(1, sizeof(int))));
}

MODEL_EXPECTING(MODEL_DEADLOCK, checker_sees_a_lost_wake, 2000) {
    model_spawn(publish_relaxed, NULL);
    fx__futex_wait(&flags[0], 0, FX_FOREVER);
}

MODEL_EXPECTING(MODEL_LIVELOCK, checker_sees_an_endless_spin, 1) {
    while (!atomic_load(&flags[0]))
        fx__pause();
}

MODEL(checker_resets_variables, 2) {
    static _Thread_local int own;
    REQUIRE(data++ == 0 && own++ == 0);
}
