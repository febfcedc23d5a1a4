/* Promises, continuations, combined futures and completion queues. */
#include "bench/scenarios/calls/call.h"

enum {
    ERROR = 7
};

static long complete_promises(long count) {
    call_make_promises(count);
    call_fulfil_all(count);
    return call_collect_all(count);
}

static int recover_with_one(void *unused, int error, void **result) {
    return bench_add_one(unused, NULL, result) || error != ERROR;
}

static long fail_and_recover(long count) {
    long cleaned = 0;
    for (long i = 0; i < count; i++) {
        fx_promise *promise;
        fx_future *failed, *recovered;
        BENCH_OK(fx_promise_create_owning(&promise, &failed, call_count_cleanup, &cleaned));
        BENCH_OK(fx_future_recover(failed, recover_with_one, NULL, &recovered));
        BENCH_REQUIRE(fx_promise_fail(promise, ERROR) && fx_future_error(failed) == ERROR);
        fx_promise_release(promise);
        fx_future_release(failed);
        BENCH_REQUIRE(bench_collect(recovered) == 1);
    }
    return cleaned;
}

static long retain(long count) {
    call_make_promises(1);
    call_fulfil_all(1);
    long sum = 0;
    for (long i = 0; i < count; i++)
        sum += bench_collect(fx_future_retain(call_futures[0]));
    fx_future_release(call_futures[0]);
    return sum;
}

static void count_done(fx_future *future, void *counter) {
    (void)future;
    call_increment(counter);
}

static long hear_done(long count) {
    long heard = 0;
    call_make_promises(1);
    for (long i = 0; i < count; i++)
        BENCH_OK(fx_future_on_done(call_futures[0], count_done, &heard));
    call_fulfil_all(1);
    fx_future_release(call_futures[0]);
    return heard;
}

static long fan_out(long count) {
    fx_promise *promise;
    fx_future *source;
    BENCH_OK(fx_promise_create(&promise, &source));
    fx_step step = {.then = bench_add_one, .executor = call_pool};
    for (long i = 0; i < count; i++)
        BENCH_OK(fx_future_then_step(source, &step, &call_futures[i]));
    fx_future_release(source);
    call_fulfil(promise, NULL);
    return call_collect_all(count);
}

static long chain_on_pool(long count) {
    call_make_promises(1);
    fx_future *end = call_futures[0];
    for (long i = 0; i < count; i++) {
        fx_future *source = end;
        BENCH_OK(fx_future_then_on(source, call_pool, bench_add_one, NULL, &end));
        fx_future_release(source);
    }
    call_fulfil(call_promises[0], NULL);
    return bench_collect(end);
}

static long combine(long count, int (*by)(fx_future *const *, size_t, fx_future **), long result) {
    fx_future *combined;
    call_make_promises(count);
    BENCH_OK(by(call_futures, (size_t)count, &combined));
    call_fulfil_all(count);
    BENCH_REQUIRE(bench_collect(combined) == result);
    return call_collect_all(count);
}

static long all_of(long count) {
    return combine(count, fx_future_all_of, 0);
}

static long first_success(long count) {
    return combine(count, fx_future_first_success, 1);
}

static long any_of(long count) {
    return combine(count, fx_future_any_of, 1);
}

static int next_round(void *left, void *input, fx_future **rest) {
    (void)input;
    if (--*(long *)left == 0)
        return 0;
    return fx_future_compose(call_futures[0], next_round, left, rest);
}

static long compose_loop(long count) {
    call_make_promises(1);
    long left = count;
    fx_future *loop;
    fx_compose_step step = {.then = next_round, .arg = &left};
    BENCH_OK(fx_future_compose_step(call_futures[0], &step, &loop));
    call_fulfil_all(1);
    bench_collect(loop);
    fx_future_release(call_futures[0]);
    return count - left;
}

static long pass_through(fx_completion_queue *queue, long count) {
    call_make_promises(count);
    for (long i = 0; i < count; i++) {
        BENCH_OK(fx_completion_queue_add(queue, call_futures[i], NULL));
        fx_future_release(call_futures[i]);
    }
    call_fulfil_all(count);
    long sum = 0;
    fx_future *ended;
    for (long i = 0; i < count; i++) {
        BENCH_OK(fx_completion_queue_take(queue, CALL_NEVER, &ended, NULL));
        sum += bench_collect(ended);
    }
    BENCH_REQUIRE(fx_completion_queue_take(queue, 0, &ended, NULL) == -ETIMEDOUT);
    return sum;
}

static long queue_completions(long count) {
    fx_completion_queue *queue;
    BENCH_OK(fx_completion_queue_create(&queue));
    long sum = pass_through(queue, count);
    fx_completion_queue_destroy(queue);
    return sum;
}

static long signal_completions(long count) {
    fx_completion_queue *queue;
    BENCH_OK(fx_completion_queue_create(&queue));
    BENCH_REQUIRE(fx_completion_queue_fd(queue) >= 0);
    long sum = 0;
    for (long i = 0; i < count; i++)
        sum += pass_through(queue, 1);
    fx_completion_queue_destroy(queue);
    return sum;
}

/* clang-format off */
CALL_ROWS(
    {"call/promise", "Make promises, complete them, then get each result",
     complete_promises, CALL_BATCHES},
    {"call/recover", "Make a promise that owns data, fail it and recover",
     fail_and_recover, .n = 50000},
    {"call/retain", "Retain, get and release a future that has ended", retain, .n = 500000},
    {"call/on-done", "Add callbacks to one promise, then complete it", hear_done, CALL_BATCHES},
    {"call/then-step", "Add steps on a pool to one promise, complete it, get each result",
     fan_out, CALL_BATCHES},
    {"call/then-on", "Build and complete a chain of steps on a pool", chain_on_pool, CALL_BATCHES},
    {"call/all-of", "As call/promise, combined by all-of", all_of, CALL_BATCHES},
    {"call/first-success", "As call/promise, combined by first-success",
     first_success, CALL_BATCHES},
    {"call/any-of", "As call/promise, combined by any-of", any_of, CALL_BATCHES},
    {"call/compose", "Loop by steps that each return the next one's future",
     compose_loop, .n = 50000},
    {"call/completion", "As call/promise, through a completion queue",
     queue_completions, CALL_BATCHES},
    {"call/completion-fd", "The same one at a time, setting and clearing the descriptor",
     signal_completions, .n = 20000})
/* clang-format on */
