/* The on_stall hook. A busy machine can stall any task, so the tests look only at reports about the
 * task that they hold. */
#include "tests/support/forkjoin_kit.h"
#include "tests/support/service_kit.h"
#include "tests/support/waiting_kit.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define THRESHOLD FX_MS(2)
#define MANY_LOOKS (10 * THRESHOLD)

typedef enum {
    THREADS,
    FIBERS,
    FORKJOIN,
    KINDS
} kind;

typedef struct {
    fx_executor *executor;
    fx_forkjoin *forkjoin;
    gate g;
    const char *wanted; /* the name whose reports are counted; NULL for no name */
    atomic_int reports, calls, worker;
    void (*then)(void *); /* optional: runs in the hook, for the wanted name */
} service;

static void on_stall(const fx_stall *stall, void *context) {
    service *s = context;
    CHECK(strcmp(stall->pool, "service") == 0 && stall->duration >= THRESHOLD);
    s->calls++;
    if (s->wanted ? !stall->task || strcmp(stall->task, s->wanted) != 0 : stall->task != NULL)
        return;
    if (s->then && stall->task) {
        s->then(s);
        CHECK(strcmp(stall->task, s->wanted) == 0);
    }
    s->worker = stall->worker;
    s->reports++;
}

#define WATCH(config)                                                                              \
    ((config).name = "service", (config).on_stall = on_stall,                                      \
     (config).stall_threshold = threshold, (config).context = s)

static int create(service *s, kind which, int64_t threshold) {
    fx_executor_config threads = fx_preset_single(4096);
    fx_fiber_config fibers = on_carriers(1);
    fx_forkjoin_config forkjoin = FX_FORKJOIN_CONFIG_INIT;
    forkjoin.parallelism = 2;
    WATCH(threads);
    WATCH(fibers);
    WATCH(forkjoin);
    if (which == THREADS)
        return fx_executor_create(&s->executor, &threads);
    if (which == FIBERS)
        return fx_executor_create_fibers(&s->executor, &fibers);
    int error = fx_forkjoin_create(&s->forkjoin, &forkjoin);
    if (!error)
        s->executor = fx_forkjoin_executor(s->forkjoin);
    return error;
}

static void start(service *s, kind which, const char *wanted) {
    *s = (service){.wanted = wanted};
    gate_init(&s->g);
    assert_int_equal(create(s, which, THRESHOLD), 0);
}

static int stop(service *s) {
    return s->forkjoin ? fx_forkjoin_destroy(s->forkjoin) : fx_executor_destroy(s->executor);
}

static fx_future *submit_named(service *s, const char *name, fx_run_fn fn, void *arg) {
    fx_future *future = NULL;
    fx_task task = {.run = fn, .arg = arg, .name = name};
    CHECK(fx_executor_submit_task(s->executor, &task, &future) == 0);
    return future;
}

/* A task is about to block at the gate. It must be reported while it is there, and only once. */
static void assert_one_report(service *s) {
    gate_await(&s->g, 1);
    EVENTUALLY(s->reports > 0);
    fx_sleep(MANY_LOOKS);
    assert_int_equal(s->reports, 1);
    s->reports = 0;
    gate_open(&s->g, 1);
}

static atomic_int own_index;

static int note_index_and_block(void *g) {
    own_index = fx_worker_index();
    return gate_task(g);
}

TEST(each_stall_is_reported_once_by_name_while_it_lasts) {
    for (kind which = 0; which < KINDS; which++) {
        service s;
        start(&s, which, "lookup \"%s\"\n");
        for (int i = 0; i < 2; i++) {
            fx_future *future = submit_named(&s, s.wanted, note_index_and_block, &s.g);
            assert_one_report(&s);
            assert_int_equal(s.worker, own_index);
            assert_int_equal(finish(future), 0);
        }
        assert_true(stats_of(s.executor).stalls >= 2);
        stop(&s);
    }
}

TEST(a_plain_task_is_reported_without_the_name_of_the_one_before) {
    for (kind which = 0; which < KINDS; which++) {
        service s;
        start(&s, which, NULL);
        assert_int_equal(finish(submit_named(&s, "earlier", do_nothing, NULL)), 0);
        s.reports = 0;
        occupy(s.executor, &s.g, 1);
        EVENTUALLY(s.reports > 0);
        gate_open(&s.g, 1);
        stop(&s);
    }
}

/* On one thread the child runs inside the get. On a carrier it runs while the parent is parked. */
static int wait_for_child_then_block(void *arg) {
    service *s = arg;
    fx_future *child = submit_named(s, "child", gate_task, &s->g);
    CHECK(fx_future_get(child, FX_FOREVER, NULL) == 0);
    fx_future_release(child);
    return gate_task(&s->g);
}

TEST(the_name_follows_a_wait_to_the_child_and_back) {
    for (kind which = THREADS; which <= FIBERS; which++) {
        service s;
        start(&s, which, "child");
        fx_future *future = submit_named(&s, "parent", wait_for_child_then_block, &s);
        assert_one_report(&s);
        gate_open(&s.g, 1);
        assert_int_equal(finish(future), 0);
        stop(&s);

        start(&s, which, "parent");
        future = submit_named(&s, "parent", wait_for_child_then_block, &s);
        gate_await(&s.g, 1);
        fx_sleep(MANY_LOOKS);
        s.reports = 0;
        gate_open(&s.g, 1);
        gate_await(&s.g, 1);
        EVENTUALLY(s.reports > 0);
        gate_open(&s.g, 1);
        assert_int_equal(finish(future), 0);
        stop(&s);
    }
}

static int await_thief(void *g) {
    gate_await(g, 1);
    return 0;
}

static int fork_a_blocker(void *arg) {
    service *s = arg;
    return fx_parallel_join(s->forkjoin, await_thief, &s->g, gate_task, &s->g);
}

TEST(a_stolen_fork_is_reported_under_the_name_of_its_task) {
    service s;
    start(&s, FORKJOIN, "solver");
    fx_executor *caller = make(fx_preset_single(1));
    fx_future *future = NULL;
    fx_task task = {.run = fork_a_blocker, .arg = &s, .name = "solver"};
    assert_int_equal(fx_executor_submit_task(caller, &task, &future), 0);
    EVENTUALLY(s.reports == 1);
    assert_int_equal(s.worker, 1);
    gate_open(&s.g, 1);
    assert_int_equal(finish(future), 0);
    fx_executor_destroy(caller);
    stop(&s);
}

TEST(a_parked_fiber_is_no_stall) {
    service s;
    start(&s, FIBERS, "parked");
    fx_future *future = submit_named(&s, "parked", post_then_sleep, &s.g.arrived);
    gate_await(&s.g, 1);
    assert_int_equal(finish(submit_named(&s, "next", do_nothing, NULL)), 0);
    fx_sleep(MANY_LOOKS);
    s.reports = 0;
    int calls = s.calls;
    occupy(s.executor, &s.g, 1);
    EVENTUALLY(s.calls > calls);
    assert_int_equal(s.reports, 0);
    gate_open(&s.g, 1);
    fx_future_cancel(future, true);
    fx_future_release(future);
    stop(&s);
}

/* ---- The life of a name */

static char *own_name;
static atomic_bool name_is_freed;

static void free_name(void *unused) {
    memset(own_name, '!', strlen(own_name));
    free(own_name);
    name_is_freed = true;
}

static void let_task_end(void *arg) {
    gate_open(&((service *)arg)->g, 1);
    EVENTUALLY(name_is_freed);
}

TEST(the_hook_may_use_the_name_after_the_task_has_freed_it) {
    for (kind which = 0; which < KINDS; which++) {
        service s;
        start(&s, which, "short-lived");
        s.then = let_task_end;
        name_is_freed = false;
        own_name = strdup(s.wanted);
        fx_task task = {.run = gate_task, .arg = &s.g, .cleanup = free_name, .name = own_name};
        assert_int_equal(fx_executor_submit_task(s.executor, &task, NULL), 0);
        EVENTUALLY(s.reports == 1);
        stop(&s);
    }
}

static int sleep_about_the_threshold(void *name) {
    long step = strtol(name, NULL, 10) % 16;
    nanosleep(&(struct timespec){.tv_nsec = THRESHOLD + step * THRESHOLD / 32}, NULL);
    return 0;
}

/* For the sanitizers: tasks end just as they are being reported. */
TEST(names_are_freed_as_their_stalls_are_found) {
    for (kind which = 0; which < KINDS; which++) {
        service s;
        start(&s, which, "none of them");
        for (int i = 0; i < 48 || s.calls == 0; i++) {
            char *name = NULL;
            assert_true(asprintf(&name, "%d", i) > 0);
            assert_int_equal(finish(submit_named(&s, name, sleep_about_the_threshold, name)), 0);
            free(name);
        }
        stop(&s);
    }
}

TEST(a_long_name_is_cut_between_characters) {
    char name[1000] = "", wanted[255] = "";
    for (size_t i = 0; i + 3 < sizeof name; i += 2)
        memcpy(name + i, "\xc3\xa9", 3);
    memcpy(wanted, name, sizeof wanted - 1);
    service s;
    start(&s, THREADS, wanted);
    fx_future *future = submit_named(&s, name, gate_task, &s.g);
    assert_one_report(&s);
    assert_int_equal(finish(future), 0);
    stop(&s);
}

/* ---- The hook's thread */

static void interrupt_everything(void *arg) {
    service *s = arg;
    CHECK(stop(s) == -EDEADLK);
    CHECK(fx_executor_shutdown_now(s->executor, NULL, NULL) == 0);
    gate_open(&s->g, 1);
    fx_sleep(MANY_LOOKS);
    CHECK(fx_executor_state(s->executor) != FX_EXECUTOR_TERMINATED);
}

TEST(the_hook_may_stop_the_pool_and_termination_waits_for_it) {
    for (kind which = 0; which < KINDS; which++) {
        service s;
        start(&s, which, "stuck");
        s.then = interrupt_everything;
        fx_future_release(submit_named(&s, "stuck", gate_task, &s.g));
        assert_int_equal(fx_executor_await_termination(s.executor, KIT_PATIENCE), 0);
        assert_int_equal(s.reports, 1);
        stop(&s);
    }
}

/* Of every thread but this one. */
static long sleeps_of_others(void) {
    struct rusage all, own;
    getrusage(RUSAGE_THREAD, &own);
    getrusage(RUSAGE_SELF, &all);
    return all.ru_nvcsw - own.ru_nvcsw;
}

static bool nobody_wakes(void) {
    long before = sleeps_of_others();
    fx_sleep(MANY_LOOKS);
    return sleeps_of_others() == before;
}

TEST(an_idle_pool_makes_no_wake_ups_and_is_watched_again_when_work_comes) {
    for (kind which = 0; which < KINDS; which++) {
        service s;
        start(&s, which, "late");
        for (int i = 0; i < 2; i++) {
            EVENTUALLY(nobody_wakes());
            fx_future *future = submit_named(&s, "late", gate_task, &s.g);
            assert_one_report(&s);
            assert_int_equal(finish(future), 0);
        }
        stop(&s);
    }
}

TEST(a_threshold_in_the_wrong_unit_is_refused_and_the_largest_is_not) {
    int threads = thread_count();
    for (kind which = 0; which < KINDS; which++) {
        service s = {0};
        assert_int_equal(create(&s, which, 100), -EINVAL);
        assert_string_equal(fx_error_detail(), "stall_threshold (100 ns) is below FX_MS(1)");
        assert_int_equal(create(&s, which, FX_FOREVER), 0);
        assert_int_equal(finish(submit_named(&s, "quick", do_nothing, NULL)), 0);
        stop(&s);
        assert_int_equal(s.calls, 0);
    }
    EVENTUALLY(thread_count() <= threads);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_stall_is_reported_once_by_name_while_it_lasts),
        cmocka_unit_test(a_plain_task_is_reported_without_the_name_of_the_one_before),
        cmocka_unit_test(the_name_follows_a_wait_to_the_child_and_back),
        cmocka_unit_test(a_stolen_fork_is_reported_under_the_name_of_its_task),
        cmocka_unit_test(a_parked_fiber_is_no_stall),
        cmocka_unit_test(the_hook_may_use_the_name_after_the_task_has_freed_it),
        cmocka_unit_test(names_are_freed_as_their_stalls_are_found),
        cmocka_unit_test(a_long_name_is_cut_between_characters),
        cmocka_unit_test(the_hook_may_stop_the_pool_and_termination_waits_for_it),
        cmocka_unit_test(an_idle_pool_makes_no_wake_ups_and_is_watched_again_when_work_comes),
        cmocka_unit_test(a_threshold_in_the_wrong_unit_is_refused_and_the_largest_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
