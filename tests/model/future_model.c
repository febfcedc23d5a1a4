/* A future's word: completion against cancel, release, listeners and the end of its owner. Futures
 * here are freed rather than cached, so that any late touch is seen. */
#include "core/task/future.h"
#include "tests/model/kit.h"

#include <stdlib.h>

static errand job;
static fx_future_owner *owner;
static fx_future *future;
static model_tally places_released, cancels, failures_read, heard;

static void hear_cancel(fx_future_owner *pool, bool had_credit) {
    model_yield();
    REQUIRE(pool->name);
    model_add(&places_released, had_credit);
}

static void free_owner(fx_future_owner *pool) {
    free(pool);
}

static void free_future(fx_future *spent) {
    free(spent);
}

static void make_future(fx_task task, uint64_t handles) {
    static const fx_owner_ops ops = {.cancelled = hear_cancel, .free = free_owner};
    static const fx_future_kind kind = {.free = free_future};
    choose_spinning();
    owner = malloc(sizeof *owner);
    REQUIRE(fx__owner_init(owner, &ops, "pool", errand_reported, NULL) == 0);
    future = malloc(sizeof *future);
    fx__future_init(future, &kind, &task, owner, FX_ENTRY | FX_CREDITED | handles * FX_HOLD);
}

static void claim_and_run(uint64_t flags) {
    uint64_t word = fx__future_claim(future, flags);
    model_add(&places_released, (word & FX_CREDITED) != 0);
    if (word)
        fx__future_ran(future, fx__future_call(future));
}

/* The pool ends as soon as its one entry is dealt with. */
static void worker(void *unused) {
    claim_and_run(FX_ENTRY);
    fx__owner_release(owner);
}

/* ---- What the holder of a handle may do. Each ends by releasing it. */

static void get(void *unused) {
    void *result = NULL;
    int error = fx_future_get(future, model_choose(4) ? FX_FOREVER : FX_US(5), &result);
    if (error == 0)
        REQUIRE(result == &job && job.data == 2 && !job.error);
    if (error == FX_FAILED) {
        REQUIRE(fx_future_error(future) == job.error && job.data == 2);
        model_count(&failures_read);
    }
    fx_future_release(future);
}

static void cancel(void *unused) {
    if (fx_future_cancel(future, model_choose(2)))
        REQUIRE(model_count(&cancels) == 1 && fx_future_state(future) == FX_FUTURE_CANCELLED);
    fx_future_release(future);
}

static void hear(fx_listener *listener, fx_future *source) {
    int state = fx_future_state(source);
    REQUIRE(state != FX_FUTURE_PENDING && (state == FX_FUTURE_CANCELLED || job.data == 2));
    model_add(&heard, 1);
    free(listener);
}

static void listen(void *unused) {
    fx_listener *listener = malloc(sizeof *listener);
    listener->hear = hear;
    model_add(&heard, -1);
    fx__future_listen(future, listener);
    fx_future_release(future);
}

static void visit_owner(void *unused) {
    fx_future_owner *pool = fx__future_live_owner(future);
    REQUIRE(!pool || pool->name);
    fx__owner_release(pool);
    fx_future_release(future);
}

static void pass_on(void *unused) {
    fx_future_release(fx_future_retain(future));
    fx_future_release(future);
}

static void check_fate(void) {
    int ran = model_tallied(&job.ran);
    REQUIRE(ran || model_tallied(&cancels));
    REQUIRE(model_tallied(&job.cleaned) == 1 && model_tallied(&places_released) == 1);
    REQUIRE(model_tallied(&job.reported) == (ran && job.error && !model_tallied(&failures_read)));
    REQUIRE(model_tallied(&heard) == 0);
}

MODEL(future_has_one_fate_and_one_cleanup, 100000) {
    static void (*const uses[])(void *) = {get, get, cancel, cancel, listen, visit_owner, pass_on};
    unsigned handles = 1 + model_choose(3);
    job.error = model_choose(2) ? 7 : 0;
    make_future(errand_task(&job), handles);
    int threads[4] = {model_spawn(worker, NULL)};
    for (unsigned i = 1; i <= handles; i++)
        threads[i] = model_spawn(uses[model_choose(sizeof uses / sizeof *uses)], NULL);
    for (unsigned i = 0; i <= handles; i++)
        model_join(threads[i]);
    check_fate();
}

static void borrow(void *unused) {
    claim_and_run(0);
    fx__owner_release(owner);
    get(NULL);
}

MODEL(future_is_run_by_its_getter_or_its_worker, 20000) {
    job.error = model_choose(2) ? 7 : 0;
    make_future(errand_task(&job), 2);
    fx__owner_retain(owner); /* the getter is one of its workers */
    int threads[] = {model_spawn(worker, NULL), model_spawn(borrow, NULL)};
    (model_choose(2) ? cancel : pass_on)(NULL);
    model_join(threads[0]);
    model_join(threads[1]);
    check_fate();
}

static int run_until_interrupted(void *unused) {
    if (model_choose(2))
        return fx_sleep(FX_FOREVER);
    while (!fx_interrupted())
        model_yield();
    return -EINTR;
}

static void cancel_without_handle(void *unused) {
    dawdle();
    REQUIRE(fx_future_cancel(future, true));
}

MODEL(future_is_freed_by_the_getter_that_a_cancel_wakes, 20000) {
    make_future((fx_task){.run = run_until_interrupted}, 1);
    model_spawn(worker, NULL);
    model_spawn(cancel_without_handle, NULL);
    REQUIRE(fx_future_get(future, FX_FOREVER, NULL) == -ECANCELED);
    fx_future_release(future);
}
