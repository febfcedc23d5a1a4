/* Queues through their public calls: the duty, the bound, the cap, priority and shutdown. */
#include "tests/model/queue_kit.h"

static model_tally gate;

static void run_two_in_turn(void *first) {
    for (errand *job = first; job < (errand *)first + 2; job++) {
        dawdle();
        REQUIRE(errand_execute(queue, job) == 0);
        model_await(&job->ran, 1);
    }
}

static void race_two_submitters(void) {
    int other = model_spawn(run_two_in_turn, errands);
    run_two_in_turn(errands + 2);
    model_join(other);
    REQUIRE(fx_executor_await_idle(queue, FX_FOREVER) == 0);
    close_and_check_fates();
}

MODEL(queue_submission_against_a_turn_going_idle, 800) {
    open_family(one_or_two(), queue_config(1, 4));
    race_two_submitters();
    REQUIRE(guarded == 4);
}

static void run_one_and_await_the_parent(void *arg) {
    errand *job = arg;
    dawdle();
    REQUIRE(errand_execute(queue, job) == 0);
    REQUIRE(fx_executor_await_idle(middle && model_choose(2) ? middle : pool, FX_FOREVER) == 0);
    REQUIRE(model_tallied(&job->ran) == 1);
}

MODEL(queue_parent_is_not_idle_while_a_turn_is_on_its_way, 800) {
    open_family(1, queue_config(1, 4));
    int other = model_spawn(run_one_and_await_the_parent, errands);
    run_one_and_await_the_parent(errands + 1);
    model_join(other);
    close_and_check_fates();
}

MODEL(queue_blocked_submitter_hears_of_room, 800) {
    fx_queue_config config = queue_config(1, model_choose(2));
    config.rejection = FX_REJECT_BLOCK;
    open_family(1, config);
    errands[0].gate = config.queue_capacity ? &gate : NULL;
    REQUIRE(errand_execute(queue, &errands[0]) == 0 && errand_execute(queue, &errands[1]) == 0);
    model_count(&gate);
    REQUIRE(errand_execute(queue, &errands[2]) == 0);
    close_and_check_fates();
}

MODEL(queue_bulkhead_widens_to_its_cap_and_no_further, 600) {
    open_family(3, queue_config(2, 4));
    errands[0].gate = &errands[3].ran;
    for (errand *job = errands; job < errands + 4; job++) {
        dawdle();
        REQUIRE(errand_execute(queue, job) == 0);
    }
    close_and_check_fates();
}

static void offer_two(void *first) {
    for (errand *job = first; job < (errand *)first + 2; job++) {
        dawdle();
        int error = model_choose(2) ? errand_execute(queue, job) : errand_submit(queue, job, NULL);
        REQUIRE(error == 0 || error == -ESHUTDOWN || error == -EAGAIN);
    }
}

MODEL(queue_bound_is_exact, 400) {
    int capacity = (int)model_choose(4), accepted = 0;
    open_family(1, queue_config(1, capacity));
    errands[4].gate = &gate;
    REQUIRE(errand_execute(queue, &errands[4]) == 0);
    model_await(&errands[4].started, 1);
    int other = model_spawn(offer_two, errands);
    offer_two(errands + 2);
    model_join(other);
    for (int i = 0; i < 4; i++)
        accepted += errands[i].accepted;
    REQUIRE(accepted == capacity);
    model_count(&gate);
    close_and_check_fates();
}

static void submit_and_cancel(void *first) {
    for (errand *job = first; job < (errand *)first + 2; job++) {
        fx_future *future;
        if (errand_submit(queue, job, &future) != 0)
            continue;
        if (model_choose(2))
            fx_future_cancel(future, true);
        if (fx_future_get(future, FX_FOREVER, NULL) == 0)
            REQUIRE(job->data == 2);
        fx_future_release(future);
    }
}

static void stop_somehow(fx_unstarted_fn each) {
    fx_executor *executor = model_choose(2) ? queue : pool;
    dawdle();
    dawdle();
    REQUIRE((model_choose(2) ? fx_executor_shutdown(executor)
                             : fx_executor_shutdown_now(executor, each, NULL)) == 0);
    REQUIRE(fx_executor_await_termination(executor, FX_FOREVER) == 0);
    REQUIRE(fx_executor_state(queue) == FX_EXECUTOR_TERMINATED && !model_tallied(&in_progress));
}

MODEL(queue_cancels_and_policies_leave_one_cleanup, 800) {
    fx_queue_config config = queue_config(one_or_two(), model_choose(2));
    config.rejection = model_choose(2) ? FX_REJECT_BLOCK : FX_REJECT_DISCARD_OLDEST;
    open_family(one_or_two(), config);
    int threads[] = {model_spawn(submit_and_cancel, errands),
                     model_spawn(submit_and_cancel, errands + 2)};
    if (model_choose(2))
        stop_somehow(NULL);
    model_join(threads[0]);
    model_join(threads[1]);
    close_family();
    for (errand *job = errands; job < errands + ERRANDS; job++)
        REQUIRE(model_tallied(&job->cleaned) == job->accepted);
}

MODEL(queue_admission_against_shutdown, 1200) {
    fx_queue_config config = queue_config(one_or_two(), model_choose(2) ? 8 : model_choose(2));
    config.rejection = model_choose(2) ? FX_REJECT_BLOCK : FX_REJECT_ABORT;
    open_family(one_or_two(), config);
    int threads[] = {model_spawn(offer_two, errands), model_spawn(offer_two, errands + 2)};
    stop_somehow(errand_unstarted);
    model_join(threads[0]);
    model_join(threads[1]);
    close_and_check_fates();
}

MODEL(queue_submission_against_the_parents_destruction, 800) {
    open_family(1, queue_config(1, 4));
    int other = model_spawn(offer_two, errands);
    dawdle();
    dawdle();
    REQUIRE(fx_executor_destroy(pool) == 0 && fx_executor_destroy(middle) == 0);
    pool = middle = NULL;
    model_join(other);
    close_and_check_fates();
}

static void add_a_queue(void *unused) {
    fx_queue_config config = FX_QUEUE_CONFIG_INIT;
    config.priority = (fx_priority)model_choose(3);
    fx_executor *late;
    dawdle();
    int error = fx_executor_create_queue(&late, queue, &config);
    REQUIRE(error == 0 || error == -ESHUTDOWN);
    if (error)
        return;
    errand_execute(late, errands);
    REQUIRE(fx_executor_await_termination(late, FX_FOREVER) == 0);
    REQUIRE(fx_executor_destroy(late) == 0);
}

MODEL(queue_creation_against_shutdown, 800) {
    open_family(1, queue_config(1, 4));
    int other = model_spawn(add_a_queue, NULL);
    stop_somehow(errand_unstarted);
    model_join(other);
    close_and_check_fates();
}

MODEL(queue_of_high_priority_goes_first, 500) {
    fx_queue_config config = queue_config(1, 4);
    config.priority = FX_PRIORITY_HIGH;
    open_family(1, config);
    fx_executor *parent = middle ? middle : pool;
    errands[0].gate = &gate;
    errands[1].gate = &errands[2].ran; /* so it blocks the only thread if it comes first */
    REQUIRE(errand_execute(parent, &errands[0]) == 0);
    model_await(&errands[0].started, 1);
    REQUIRE(errand_execute(parent, &errands[1]) == 0 && errand_execute(queue, &errands[2]) == 0);
    model_count(&gate);
    close_and_check_fates();
}

static int get_from_queue(void *job) {
    fx_future *future;
    REQUIRE(errand_submit(queue, job, &future) == 0);
    REQUIRE(fx_future_get(future, FX_FOREVER, NULL) == 0 && ((errand *)job)->data == 2);
    fx_future_release(future);
    return 0;
}

MODEL(queue_turn_against_a_worker_that_helps, 500) {
    open_family(one_or_two(), queue_config(one_or_two(), 4));
    REQUIRE(fx_executor_execute(pool, get_from_queue, &errands[4]) == 0);
    offer_two(errands);
    REQUIRE(fx_executor_await_idle(pool, FX_FOREVER) == 0);
    close_and_check_fates();
}

/* ---- A helper that is in none of the pool's jobs, since it has stolen an outsider's fork */

static model_tally stolen;

FX_VOID_TASK(get_in_fork, errand *, job) {
    model_count(&stolen);
    REQUIRE(errand_execute(pool, &errands[1]) == 0);
    model_await(&errands[1].started, 1);
    get_from_queue(job);
}

FX_VOID_TASK(have_it_stolen, errand *, job) {
    FX_FORK(child, get_in_fork, job);
    model_await(&stolen, 1);
    model_await(&job->started, 1);
    REQUIRE(fx_executor_await_idle(pool, FX_US(200)) == -ETIMEDOUT);
    model_count(&gate);
    FX_JOIN(child);
}

MODEL(queue_parent_is_not_idle_while_a_thief_helps, 200) {
    fx_forkjoin_config sizes = FX_FORKJOIN_CONFIG_INIT;
    sizes.parallelism = 2;
    sizes.pinning = FX_PIN_NONE;
    /* Not low, since the turns that it passes may bring a rebuild, with too large a ring. */
    fx_queue_config config = FX_QUEUE_CONFIG_INIT;
    fx_forkjoin *forkjoin;
    model_keep_membarrier();
    choose_spinning();
    REQUIRE(fx_forkjoin_create(&forkjoin, &sizes) == 0);
    pool = fx_forkjoin_executor(forkjoin);
    REQUIRE(fx_executor_create_queue(&queue, pool, &config) == 0);
    errands[0].gate = &gate;
    errands[1].gate = &errands[0].started; /* so the other worker cannot take the turn till then */
    FX_RUN(forkjoin, have_it_stolen, errands);
    REQUIRE(fx_executor_await_idle(pool, FX_FOREVER) == 0);
    REQUIRE(fx_executor_destroy(queue) == 0 && fx_forkjoin_destroy(forkjoin) == 0);
}

static int fork_into_queue(void *job) {
    fx_scope *scope;
    dawdle();
    REQUIRE(fx_scope_open(&scope, queue, FX_SCOPE_ALL_SUCCEED, FX_FOREVER) == 0);
    REQUIRE(fx_scope_fork_task(scope, &(fx_task){.run = errand_run, .arg = job}, NULL) == 0);
    REQUIRE(fx_scope_join(scope, NULL) == 0);
    fx_scope_close(scope);
    return 0;
}

MODEL(queue_stays_open_for_its_parents_tasks_and_then_ends, 800) {
    open_family(one_or_two(), queue_config(one_or_two(), 8));
    fx_executor *parent = middle && model_choose(2) ? middle : pool;
    int other = model_spawn(offer_two, errands);
    errands[4].data = 1;
    errands[4].accepted = true;
    REQUIRE(fx_executor_execute(parent, fork_into_queue, &errands[4]) == 0);
    dawdle();
    REQUIRE(fx_executor_shutdown(parent) == 0);
    REQUIRE(fx_executor_await_termination(parent, FX_FOREVER) == 0);
    model_join(other);
    close_and_check_fates();
}
