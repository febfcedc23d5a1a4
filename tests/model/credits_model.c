/* The credits, on a scheduler whose jobs nobody takes. Most credits start out held, as if by jobs
 * that the workers have in hand, so the bound is near. */
#include "core/sched/worker.h"
#include "tests/model/kit.h"

enum {
    CAPACITY = 64, /* the least at which workers keep credits */
    WORKERS = 2,
    TURNS = 4
};

static fx_sched sched;
static fx_job jobs[FX_BATCH_LIMIT];

/* Between these two is the number of credits in use, counting pushes that are under way. */
static model_tally at_least, at_most;
static model_tally times_over; /* that `at_most` has gone past the capacity */

/* A credit that is kept may be seen late, which the tallies could not tell from a false refusal.
 * So in the runs that judge refusals, a fence goes with each change to `at_most`. */
static bool judges_refusals;

static void fence_if_judging(void) {
    if (judges_refusals)
        atomic_thread_fence(memory_order_seq_cst);
}

static bool is_dead(fx_job job) {
    return false;
}

static void set_up(int unused, size_t batch_limit) {
    static const fx_sched_ops ops = {.is_dead = is_dead};
    fx__fence_init();
    choose_spinning();
    fx_sched_settings settings = {.ops = &ops, .capacity = CAPACITY, .most_workers = WORKERS};
    REQUIRE(fx__sched_init(&sched, &settings) == 0);
    sched.batch_limit = batch_limit;
    atomic_store(&sched.job_time, FX_TINY_JOB / 2);
    atomic_store(&sched.freed, unused - CAPACITY);
    model_add(&at_least, CAPACITY - unused);
    model_add(&at_most, CAPACITY - unused);
    for (int i = 0; i < WORKERS; i++)
        fx__sched_add(&sched, sizeof(fx_worker))->working = true;
    fx__sched_allow_local(&sched, true);
}

/* ---- Each use of the credits, with its tallies */

static void begin_push(size_t count) {
    if (model_add(&at_most, (int)count) > CAPACITY)
        model_count(&times_over);
    fence_if_judging();
}

static size_t end_push(size_t count, size_t pushed) {
    fence_if_judging();
    model_add(&at_most, (int)pushed - (int)count);
    REQUIRE(model_add(&at_least, (int)pushed) <= CAPACITY);
    return pushed;
}

static size_t push_locally(fx_worker *worker, size_t count) {
    begin_push(count);
    bool pushed =
        fx__worker_try_push(worker, jobs, count) ||
        (fx__worker_prepare_push(worker, count) && fx__worker_try_push(worker, jobs, count));
    return end_push(count, pushed ? count : 0);
}

static bool push_one(void *unused) {
    int times = model_tallied(&times_over);
    begin_push(1);
    int result = fx__sched_push(&sched, jobs[0], 0);
    REQUIRE(result == 0 || result == FX_PUSH_FULL);
    REQUIRE(result == 0 || !judges_refusals || model_tallied(&times_over) > times);
    return end_push(1, result == 0);
}

static bool push_batch(void) {
    size_t count = fx__push_limit(&sched);
    begin_push(count);
    return end_push(count, fx__sched_try_push(&sched, jobs, count)) || push_one(NULL);
}

static void free_credit(fx_worker *worker) {
    model_add(&at_least, -1);
    fx__credit_keep(worker);
    fence_if_judging();
    model_add(&at_most, -1);
}

/* ---- Races */

static void race(void (*worker)(void *), void (*outsider)(void *)) {
    int threads[] = {model_spawn(worker, fx__worker_at(&sched, 0)),
                     model_spawn(worker, fx__worker_at(&sched, 1)), model_spawn(outsider, NULL)};
    outsider(NULL);
    for (size_t i = 0; i < sizeof threads / sizeof *threads; i++)
        model_join(threads[i]);
    /* Otherwise no worker would keep a credit again until the queue had filled. */
    REQUIRE(atomic_load(&sched.epoch) % FX_EPOCH_STATES != FX_EPOCH_COUNTING);
    REQUIRE(fx__credits_used(&sched) == model_tallied(&at_least));
    while (push_batch())
        continue;
    REQUIRE(model_tallied(&at_least) == CAPACITY);
    fx__sched_destroy(&sched);
}

static void free_and_spend(void *worker) {
    for (int turn = 0; turn < TURNS; turn++) {
        if (model_choose(2))
            free_credit(worker);
        else
            push_locally(worker, 1 + model_choose((unsigned)fx__push_limit(&sched)));
    }
}

static void push_or_recall(void *unused) {
    for (int turn = 0; turn < TURNS; turn++)
        if (!(model_choose(2) ? push_one(NULL) : push_batch()) && model_choose(2))
            fx__credits_recall(&sched);
}

MODEL(credits_keep_the_bound_exact, 10000) {
    judges_refusals = model_choose(2);
    set_up((int)model_choose(10), 1 + 2 * model_choose(2));
    race(free_and_spend, push_or_recall);
}

/* With half of them unused, workers open an epoch and start a recount for themselves. */
MODEL(credits_keep_it_exact_from_half_full, 3000) {
    judges_refusals = model_choose(2);
    set_up(CAPACITY / 2 - 2 + (int)model_choose(4), CAPACITY / 4 + 1);
    if (model_choose(2))
        fx__credits_recall(&sched);
    race(free_and_spend, push_or_recall);
}

static bool may_lose_membarrier;

/* Frees one credit in all, though it may spend it and free it again. */
static void free_one(void *worker) {
    dawdle();
    free_credit(worker);
    if (model_choose(4) == 0)
        fx__sched_allow_local(&sched, false);
    if (model_choose(2) && push_locally(worker, 1))
        free_credit(worker);
    /* Waiters poll once membarrier is refused, and the checker could hide a store from them for
     * ever. */
    if (may_lose_membarrier)
        atomic_thread_fence(memory_order_seq_cst);
}

static void await_room(void *unused) {
    REQUIRE(fx__sched_await_room(&sched, push_one, NULL, FX_FOREVER) == 0);
}

MODEL(credits_reach_every_blocked_submitter, 15000) {
    may_lose_membarrier = model_choose(3) == 0;
    if (!may_lose_membarrier)
        model_keep_membarrier();
    set_up(0, 1);
    race(free_one, await_room);
}

static void free_half(void *worker) {
    dawdle();
    for (int i = 0; i < CAPACITY / 4 + 2; i++)
        free_credit(worker);
}

MODEL(credits_reach_them_as_the_epoch_opens_again, 1000) {
    set_up(0, 1);
    race(free_half, await_room);
}

static bool is_answered(void *unused) {
    return fx__sched_push(&sched, jobs[0], 0) != FX_PUSH_FULL;
}

static void await_answer(void *unused) {
    REQUIRE(fx__sched_await_room(&sched, is_answered, NULL, FX_FOREVER) == 0);
}

MODEL(credits_are_not_awaited_past_the_close_or_a_stalled_producer, 2000) {
    model_keep_membarrier();
    set_up(1, 1);
    atomic_fetch_add(&sched.inbox.tail, 1); /* a producer that never writes its slot */
    int blocked = model_spawn(await_answer, NULL);
    dawdle();
    if (model_choose(2))
        fx__sched_close(&sched);
    else
        fx__sched_await_producer(&sched);
    model_join(blocked);
    fx__sched_destroy(&sched);
}
