/* A wake that does not wait for the queue's lock, against a waiter that holds it. */
#include "core/base/waiter.h"
#include "tests/model/model.h"

static fx_wait_queue queue;
static atomic_bool flag;

static bool is_set(void *unused) {
    return atomic_load(&flag);
}

static void await_flag(void *unused) {
    REQUIRE(fx__wait(&(fx_wait){.ready = is_set, .queue = &queue, .deadline = FX_FOREVER}) == 0);
}

static void pass_through(void *unused) {
    fx_parker parker = {0};
    fx_wait_node node = {.parker = &parker};
    fx__wait_queue_add(&queue, &node);
    fx__wait_queue_remove(&queue, &node);
}

MODEL(wake_for_all_is_paid_by_the_holder_of_the_lock, 10000) {
    int threads[] = {model_spawn(await_flag, NULL), model_spawn(pass_through, NULL)};
    for (unsigned i = model_choose(8); i > 0; i--)
        model_yield();
    atomic_store(&flag, true);
    fx__wake_soon(&queue, true);
    model_join(threads[0]);
    model_join(threads[1]);
}
