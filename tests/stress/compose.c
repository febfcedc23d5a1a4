/* Continuations, combinations and a completion queue, hung on a round's futures while those end,
 * are cancelled and are released. */
#include "tests/stress/round.h"
#include "tests/support/queue_kit.h"

#include <stdlib.h>

static fx_executor *step_pool, *step_queue;
static fx_completion_queue *queue;
/* Each rises when something is hung on a future, and falls when it happens. */
static atomic_long cleanups_owed, calls_owed, takes_owed;

static void add(atomic_long *counter, long amount) {
    atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

typedef struct {
    int runs;
    bool cancelled;
} step_record;

static int follow_success(void *arg, void *input, void **result) {
    *result = input;
    ((step_record *)arg)->runs++;
    return 0;
}

static int follow_cancel(void *arg, int error, void **result) {
    CHECK(error == -ECANCELED);
    ((step_record *)arg)->runs++;
    return 0;
}

static void clean_step(void *arg) {
    step_record *record = arg;
    CHECK(record->runs == 1 || (record->runs == 0 && record->cancelled));
    free(record);
    add(&cleanups_owed, -1);
}

static void add_step(fx_future *source, dice *d) {
    step_record *record = calloc(1, sizeof *record);
    CHECK(record);
    fx_step step = {follow_success, follow_cancel,
                    record,         clean_step,
                    NULL,           one_in(d, 2) ? NULL : one_in(d, 2) ? step_pool : step_queue};
    fx_future *next;
    add(&cleanups_owed, 1);
    CHECK(fx_future_then_step(source, &step, &next) == 0);
    if (one_in(d, 2))
        compose(next, d);
    if (one_in(d, 4))
        record->cancelled = fx_future_cancel(next, one_in(d, 2));
    fx_future_release(next);
}

static void hear_end(fx_future *future, void *unused) {
    int error = fx_future_error(future);
    CHECK(fx_future_state(future) != FX_FUTURE_PENDING && (error == 0 || error == -ECANCELED));
    add(&calls_owed, -1);
}

static void listen_to(fx_future *future) {
    add(&calls_owed, 1);
    CHECK(fx_future_on_done(future, hear_end, NULL) == 0);
}

static void combine_with_promise(fx_future *source, dice *d) {
    fx_future *inputs[2] = {source}, *both;
    fx_promise *promise;
    CHECK(fx_promise_create(&promise, &inputs[1]) == 0);
    if (one_in(d, 3))
        CHECK(fx_future_any_of(inputs, 2, &both) == 0);
    else
        CHECK((one_in(d, 2) ? fx_future_all_of : fx_future_first_success)(inputs, 2, &both) == 0);
    listen_to(both);
    if (one_in(d, 3))
        fx_future_cancel(one_in(d, 2) ? both : inputs[1], false);
    fx_future_release(both);
    fx_future_release(inputs[1]);
    fx_promise_complete(promise, NULL);
    fx_promise_release(promise);
}

static void take_what_has_ended(void) {
    for (fx_future *ended; fx_completion_queue_take(queue, 0, &ended, NULL) == 0;) {
        CHECK(fx_future_state(ended) != FX_FUTURE_PENDING);
        fx_future_release(ended);
        add(&takes_owed, -1);
    }
}

void compose(fx_future *source, dice *d) {
    int choice = below(d, 5);
    if (choice == 0) {
        listen_to(source);
    } else if (choice == 1) {
        combine_with_promise(source, d);
    } else if (choice == 2) {
        add(&takes_owed, 1);
        CHECK(fx_completion_queue_add(queue, source, NULL) == 0);
        take_what_has_ended();
    } else {
        add_step(source, d);
    }
}

void compose_begin(dice *d) {
    step_pool = make(fx_preset_fixed(2, FX_UNBOUNDED));
    step_queue = make_queue(step_pool, choose_queue(d, FX_UNBOUNDED));
    CHECK(fx_completion_queue_create(&queue) == 0);
}

static bool all_has_happened(void) {
    take_what_has_ended();
    return cleanups_owed == 0 && calls_owed == 0 && takes_owed == 0;
}

void compose_end(void) {
    EVENTUALLY(all_has_happened());
    CHECK(fx_executor_destroy(step_pool) == 0 && fx_executor_destroy(step_queue) == 0);
    fx_completion_queue_destroy(queue);
    step_pool = step_queue = NULL;
    queue = NULL;
}
