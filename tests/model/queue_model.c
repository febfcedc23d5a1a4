/* Queues through their public calls: the duty, the bound, the cap, priority and the end. */
#include "core/sched/ring.h"
#include "tests/model/kit.h"

enum {
    ERRANDS = 5
};

static fx_executor *pool, *middle, *queue;
static errand errands[ERRANDS];
static model_tally gate, in_progress;
static int concurrency;
static int guarded; /* plain: a serial queue must order its tasks' writes */

static void enter(const fx_task *task, void *unused) {
    REQUIRE(model_count(&in_progress) <= concurrency);
    if (concurrency == 1)
        guarded++;
}

static void leave(const fx_task *task, int error, void *unused) {
    model_add(&in_progress, -1);
}

static fx_queue_config queue_config(int cap, int64_t capacity) {
    fx_queue_config config = FX_QUEUE_CONFIG_INIT;
    config.concurrency = concurrency = cap;
    config.queue_capacity = capacity;
    config.priority = model_choose(2) ? FX_PRIORITY_NORMAL : (fx_priority)model_choose(3);
    config.before_task = enter;
    config.after_task = leave;
    return config;
}

/* Sometimes there is another queue in between. */
static void open_family(int threads, fx_queue_config config) {
    bool hands_off = threads > 2 && model_choose(2);
    fx_executor_config sizes = pool_config(hands_off ? 0 : threads, threads, hands_off ? 0 : 2);
    fx_queue_config wide = FX_QUEUE_CONFIG_INIT;
    wide.concurrency = 2;
    pool = pool_create(&sizes);
    if (model_choose(4) == 0)
        REQUIRE(fx_executor_create_queue(&middle, pool, &wide) == 0);
    REQUIRE(fx_executor_create_queue(&queue, middle ? middle : pool, &config) == 0);
}

static int one_or_two(void) {
    return 1 + (int)model_choose(2);
}

static void close_family(void) {
    fx_executor *family[] = {queue, middle, pool};
    for (unsigned i = 0, first = model_choose(3); i < 3; i++)
        REQUIRE(fx_executor_destroy(family[(first + i) % 3]) == 0);
}

static void close_and_check_fates(void) {
    close_family();
    for (errand *job = errands; job < errands + ERRANDS; job++)
        REQUIRE(model_tallied(&job->ran) + model_tallied(&job->unstarted) == job->accepted);
}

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

static int hand_over(void *job, void *input, void **result) {
    return errand_run(job);
}

static void complete(void *promise) {
    REQUIRE(fx_promise_complete(promise, NULL));
    fx_promise_release(promise);
}

/* Neither a timer thread nor one that completes a step's source has a handle to the queue. */
MODEL(queue_family_is_destroyed_once_a_timer_or_step_has_run, 400) {
    open_family(1, queue_config(1, 4));
    fx_task task = errand_task(errands);
    fx_promise *promise;
    fx_future *source;
    REQUIRE(fx_promise_create(&promise, &source) == 0);
    if (model_choose(2))
        REQUIRE(fx_executor_schedule_task(queue, &task, FX_US(5), NULL) == 0);
    else
        REQUIRE(fx_future_then_on(source, queue, hand_over, errands, NULL) == 0);
    fx_future_release(source);
    int other = model_spawn(complete, promise);
    model_await(&errands[0].ran, 1);
    close_family();
    model_join(other);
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

static fx_executor *sibling;

static void open_siblings(fx_executor_config sizes, fx_terminate_hook hook) {
    fx_queue_config config = FX_QUEUE_CONFIG_INIT;
    pool = pool_create(&sizes);
    REQUIRE(fx_executor_create_queue(&sibling, pool, &config) == 0);
    config.on_terminate = hook;
    REQUIRE(fx_executor_create_queue(&queue, pool, &config) == 0);
}

static void shut_down_and_await_the_pool(void) {
    REQUIRE(fx_executor_shutdown(pool) == 0);
    REQUIRE(fx_executor_await_termination(pool, FX_FOREVER) == 0);
}

static void destroy_sibling(void *unused) {
    REQUIRE(fx_executor_destroy(sibling) == 0);
}

/* The thread that handed the task over may be the one to find the pool idle. */
MODEL(queue_hook_destroys_a_sibling_whose_timer_or_step_has_run, 3000) {
    open_siblings(pool_config(1, 1, 2), destroy_sibling);
    fx_task task = errand_task(errands);
    fx_promise *promise;
    fx_future *source;
    REQUIRE(fx_promise_create(&promise, &source) == 0);
    if (model_choose(2))
        REQUIRE(fx_executor_schedule_task(sibling, &task, FX_US(5), NULL) == 0);
    else
        REQUIRE(fx_future_then_on(source, sibling, hand_over, errands, NULL) == 0);
    fx_future_release(source);
    int other = model_spawn(complete, promise);
    model_await(&errands[0].ran, 1);
    shut_down_and_await_the_pool();
    model_join(other);
    close_family();
}

static void await_sibling(void *unused) {
    REQUIRE(fx_executor_await_termination(sibling, FX_FOREVER) == 0);
}

MODEL(queue_hook_that_waits_on_one_worker_leaves_work_to_the_other, 800) {
    open_siblings(pool_config(2, 2, 2), await_sibling);
    fx_task task = errand_task(errands);
    REQUIRE(fx_executor_prestart_all(pool) == 2);
    REQUIRE(fx_executor_schedule_task(sibling, &task, FX_MS(50), NULL) == 0);
    dawdle();
    shut_down_and_await_the_pool();
    destroy_sibling(NULL);
    close_family();
}

static int swallow(fx_executor *executor, const fx_task *task, void *unused) {
    return 0;
}

static int do_nothing(void *unused) {
    return 0;
}

static void offer_one(void *unused) {
    REQUIRE(fx_executor_execute(pool, do_nothing, NULL) == 0);
}

/* The last submitter rebuilds the inbox, which hides that the pool is idle. */
MODEL(queue_ends_although_on_reject_swallows_the_last_task, 800) {
    fx_executor_config sizes = pool_config(1, 1, 4 * FX_RING_SMALL);
    sizes.rejection = FX_REJECT_CUSTOM;
    sizes.on_reject = swallow;
    open_siblings(sizes, NULL);
    REQUIRE(fx_executor_prestart(pool) == 1);
    for (int i = 0; i < FX_RING_SMALL; i++)
        offer_one(NULL);
    REQUIRE(fx_executor_await_idle(pool, FX_FOREVER) == 0);
    fx_sleep(FX_MS(1));
    int other = model_spawn(offer_one, NULL);
    dawdle();
    shut_down_and_await_the_pool();
    model_join(other);
    destroy_sibling(NULL);
    close_family();
}

static void ignore_failure(const fx_failure *failure, void *unused) {
}

/* The step may reach the sibling after its drain, while the worker waits for the pool's. */
MODEL(queue_cleanup_destroys_a_sibling_that_a_step_is_entering, 3000) {
    fx_executor_config sizes = pool_config(1, 1, 2);
    sizes.on_failure = ignore_failure;
    open_siblings(sizes, NULL);
    REQUIRE(fx_executor_prestart(pool) == 1);
    fx_task task = {.run = do_nothing, .cleanup = destroy_sibling};
    REQUIRE(fx_executor_schedule_task(queue, &task, MODEL_NEVER, NULL) == 0);
    fx_promise *promise;
    fx_future *source;
    REQUIRE(fx_promise_create(&promise, &source) == 0);
    errands[0].data = 1;
    REQUIRE(fx_future_then_on(source, sibling, hand_over, errands, NULL) == 0);
    fx_future_release(source);
    int other = model_spawn(complete, promise);
    for (unsigned i = model_choose(128); i > 0; i--)
        model_yield();
    REQUIRE(fx_executor_shutdown_now(pool, NULL, NULL) == 0);
    model_join(other);
    close_family();
}
