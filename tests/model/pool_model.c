/* The thread pool through its public calls: admission against shutdown and retirement, batches,
 * parking and the bound. */
#include "tests/model/kit.h"

enum {
    ERRANDS = 6
};

static fx_executor *pool;
static errand errands[ERRANDS];
static model_tally gate;

static void destroy_and_check_fates(void) {
    REQUIRE(fx_executor_destroy(pool) == 0);
    for (errand *job = errands; job < errands + ERRANDS; job++) {
        REQUIRE(model_tallied(&job->ran) + model_tallied(&job->unstarted) == job->accepted);
        REQUIRE(job->data <= 2);
    }
}

/* Small pools of every shape, whose workers may retire at any moment. */
static fx_executor_config any_config(int64_t capacity) {
    int max = 1 + (int)model_choose(2);
    fx_executor_config config = pool_config((int)model_choose((unsigned)max + 1), max, capacity);
    config.keep_alive = model_choose(2) ? MODEL_NEVER : FX_US(2);
    config.core_timeout = model_choose(2);
    return config;
}

static void offer_two(void *first) {
    for (errand *job = first; job < (errand *)first + 2; job++) {
        dawdle();
        int error = model_choose(2) ? errand_execute(pool, job) : errand_submit(pool, job, NULL);
        REQUIRE(error == 0 || error == -ESHUTDOWN || error == -EAGAIN);
    }
}

static void await_termination(void *unused) {
    REQUIRE(fx_executor_await_termination(pool, FX_FOREVER) == 0);
    for (errand *job = errands; job < errands + ERRANDS; job++)
        REQUIRE(!model_tallied(&job->started) || (model_tallied(&job->ran) && job->data != 1));
}

MODEL(pool_admission_against_shutdown, 6000) {
    fx_executor_config config = any_config(model_choose(2) ? 8 : model_choose(2));
    config.rejection = model_choose(2) ? FX_REJECT_BLOCK : FX_REJECT_ABORT;
    pool = pool_create(&config);
    int threads[] = {model_spawn(offer_two, errands), model_spawn(offer_two, errands + 2)};
    dawdle();
    dawdle();
    REQUIRE((model_choose(2) ? fx_executor_shutdown(pool)
                             : fx_executor_shutdown_now(pool, errand_unstarted, NULL)) == 0);
    await_termination(NULL);
    model_join(threads[0]);
    model_join(threads[1]);
    destroy_and_check_fates();
}

static void run_two_in_turn(void *first) {
    for (errand *job = first; job < (errand *)first + 2; job++) {
        dawdle();
        REQUIRE(errand_execute(pool, job) == 0);
        model_await(&job->ran, 1);
    }
}

MODEL(pool_admission_against_parking_and_retirement, 6000) {
    fx_executor_config config = any_config(model_choose(3));
    config.rejection = FX_REJECT_BLOCK;
    pool = pool_create(&config);
    int other = model_spawn(run_two_in_turn, errands);
    run_two_in_turn(errands + 2);
    model_join(other);
    destroy_and_check_fates();
}

/* Gives the only busy worker a backlog, so that it claims batches. */
static void queue_behind_gate(void) {
    errands[0].gate = &gate;
    for (errand *job = errands; job < errands + ERRANDS; job++)
        REQUIRE(errand_execute(pool, job) == 0);
    model_count(&gate);
}

MODEL(pool_strands_nothing_behind_a_blocked_task, 5000) {
    fx_executor_config config = pool_config(2, 2, 16);
    pool = pool_create(&config);
    unsigned blocked = 2 + model_choose(ERRANDS - 3);
    errands[1].gate = &gate;
    errands[blocked].gate = &errands[blocked + 1].ran;
    queue_behind_gate();
    REQUIRE(fx_executor_await_idle(pool, FX_FOREVER) == 0);
    for (errand *job = errands; job < errands + ERRANDS; job++)
        REQUIRE(job->data == 2);
    destroy_and_check_fates();
}

MODEL(pool_shutdown_now_takes_back_a_batch, 4000) {
    fx_executor_config config = pool_config(1, 1, 16);
    pool = pool_create(&config);
    queue_behind_gate();
    dawdle();
    REQUIRE(fx_executor_shutdown_now(pool, errand_unstarted, NULL) == 0);
    int left = 0;
    for (errand *job = errands; job < errands + ERRANDS; job++)
        left += !model_tallied(&job->started) && !model_tallied(&job->unstarted);
    REQUIRE(left <= 1); /* the one in the worker's hand */
    destroy_and_check_fates();
}

MODEL(pool_bound_is_exact, 4000) {
    int capacity = 1 + (int)model_choose(3);
    fx_executor_config config = pool_config(1, 1, capacity);
    pool = pool_create(&config);
    errands[5].gate = &gate;
    REQUIRE(errand_execute(pool, &errands[5]) == 0);
    model_await(&errands[5].started, 1);
    int other = model_spawn(offer_two, errands);
    offer_two(errands + 2);
    model_join(other);
    int accepted = 0;
    for (int i = 0; i < 4; i++)
        accepted += errands[i].accepted;
    REQUIRE(accepted == capacity);
    model_count(&gate);
    destroy_and_check_fates();
}

static void open_gate_after_doze(void *unused) {
    fx_sleep(FX_MS(1));
    dawdle();
    model_count(&gate);
}

/* A queue this large has its workers skip the fence when they give a place back. */
MODEL(pool_blocked_submitter_hears_of_a_single_place, 1500) {
    enum {
        CAPACITY = 64
    };
    static model_tally admitted;
    fx_executor_config config = pool_config(1, 1, CAPACITY);
    config.rejection = FX_REJECT_BLOCK;
    pool = pool_create(&config);
    errands[0].gate = &gate;
    errands[1].gate = &admitted;
    REQUIRE(errand_execute(pool, &errands[0]) == 0 && errand_execute(pool, &errands[1]) == 0);
    for (int i = 1; i < CAPACITY; i++)
        REQUIRE(fx_executor_execute(pool, do_nothing, NULL) == 0);
    model_spawn(open_gate_after_doze, NULL);
    REQUIRE(errand_execute(pool, &errands[2]) == 0);
    model_count(&admitted);
    destroy_and_check_fates();
}

static void submit_and_cancel(void *first) {
    for (errand *job = first; job < (errand *)first + 2; job++) {
        fx_future *future;
        job->error = model_choose(2) ? 7 : 0;
        int error = errand_submit(pool, job, &future);
        REQUIRE(error == 0 || error == -EAGAIN);
        if (error)
            continue;
        if (model_choose(2))
            fx_future_cancel(future, true);
        if (fx_future_get(future, FX_FOREVER, NULL) == 0)
            REQUIRE(job->data == 2);
        fx_future_release(future);
    }
}

MODEL(pool_cancels_and_policies_leave_one_cleanup, 5000) {
    static const fx_rejection policies[] = {FX_REJECT_BLOCK, FX_REJECT_DISCARD_OLDEST,
                                            FX_REJECT_DISCARD_OLDEST, FX_REJECT_CALLER_RUNS};
    fx_executor_config config = any_config(model_choose(2));
    config.rejection = policies[model_choose(4)];
    pool = pool_create(&config);
    int other = model_spawn(submit_and_cancel, errands);
    submit_and_cancel(errands + 2);
    model_join(other);
    REQUIRE(fx_executor_await_idle(pool, FX_FOREVER) == 0);
    REQUIRE(fx_executor_destroy(pool) == 0);
    for (errand *job = errands; job < errands + ERRANDS; job++)
        REQUIRE(model_tallied(&job->cleaned) == job->accepted);
}

static int get_child(void *child) {
    fx_future *future;
    REQUIRE(errand_submit(pool, child, &future) == 0);
    REQUIRE(fx_future_get(future, FX_FOREVER, NULL) == 0 && ((errand *)child)->data == 2);
    fx_future_release(future);
    model_count(&gate);
    return 0;
}

MODEL(pool_worker_gets_its_own_child, 3000) {
    fx_executor_config config = any_config(2);
    pool = pool_create(&config);
    REQUIRE(fx_executor_execute(pool, get_child, errands) == 0);
    model_await(&gate, 1);
    destroy_and_check_fates();
}

MODEL(pool_resizing_loses_no_task, 4000) {
    fx_executor_config config = pool_config(2, 2, 4 * model_choose(2));
    config.rejection = FX_REJECT_BLOCK;
    pool = pool_create(&config);
    REQUIRE(fx_executor_prestart_all(pool) == 2);
    int other = model_spawn(run_two_in_turn, errands);
    dawdle();
    REQUIRE(fx_executor_set_core_threads(pool, (int)model_choose(2)) == 0);
    REQUIRE(fx_executor_set_max_threads(pool, 1) == 0);
    run_two_in_turn(errands + 2);
    model_join(other);
    destroy_and_check_fates();
}

static int shut_down_from_inside(void *unused) {
    return fx_executor_shutdown(pool);
}

static void shut_down(void *unused) {
    REQUIRE(fx_executor_shutdown(pool) == 0);
}

MODEL(pool_is_destroyed_as_soon_as_it_terminates, 3000) {
    fx_executor_config config = any_config(2);
    pool = pool_create(&config);
    REQUIRE(errand_execute(pool, errands) == 0);
    if (model_choose(2))
        model_spawn(shut_down, NULL);
    else
        REQUIRE(fx_executor_execute(pool, shut_down_from_inside, NULL) == 0);
    await_termination(NULL);
    destroy_and_check_fates();
}

static model_tally exits;

static void note_exit(int worker, void *unused) {
    model_count(&exits);
}

MODEL(pool_sleepers_hear_that_it_has_shrunk, 1000) {
    fx_executor_config config = pool_config(2, 2, 1);
    config.on_thread_exit = note_exit;
    pool = pool_create(&config);
    REQUIRE(fx_executor_prestart_all(pool) == 2);
    dawdle();
    REQUIRE(fx_executor_set_core_threads(pool, 1) == 0);
    REQUIRE(fx_executor_set_max_threads(pool, 1) == 0);
    model_await(&exits, 1);
    destroy_and_check_fates();
}

static int overfill(void *filled) {
    REQUIRE(errand_execute(pool, &errands[1]) == 0);
    model_count(filled);
    REQUIRE(errand_execute(pool, &errands[2]) == -EDEADLK);
    return 0;
}

MODEL(pool_blocked_worker_hears_that_the_only_other_has_retired, 1000) {
    static model_tally filled;
    fx_executor_config config = pool_config(2, 2, 1);
    config.rejection = FX_REJECT_BLOCK;
    pool = pool_create(&config);
    errands[0].gate = &gate;
    REQUIRE(errand_execute(pool, &errands[0]) == 0);
    REQUIRE(fx_executor_execute(pool, overfill, &filled) == 0);
    model_await(&filled, 1);
    REQUIRE(fx_executor_set_core_threads(pool, 1) == 0);
    REQUIRE(fx_executor_set_max_threads(pool, 1) == 0);
    model_count(&gate);
    REQUIRE(fx_executor_await_idle(pool, FX_FOREVER) == 0);
    destroy_and_check_fates();
}
