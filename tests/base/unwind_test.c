/* Raises an exception as C++ does. The search for a handler either stops at the library, which
 * makes C++ terminate, or passes through it to the test's own frame. */
#include "tests/support/forkjoin_kit.h"

#include <unwind.h>

static int raised, passed;

/* Counts, since on aarch64 libgcc does not return the outcome of the search reliably. */
__attribute__((used, visibility("hidden"))) _Unwind_Reason_Code
note_passing(int version, _Unwind_Action actions, _Unwind_Exception_Class kind,
             struct _Unwind_Exception *exception, struct _Unwind_Context *context) {
    passed++;
    return _URC_FATAL_PHASE1_ERROR;
}

#define WATCH_THIS_FRAME() __asm__ volatile(".cfi_personality 0x1b, note_passing")

static int raise_exception(void *unused) {
    struct _Unwind_Exception exception = {0};
    raised++;
    _Unwind_RaiseException(&exception);
    return 0;
}

static void raise_in_cleanup(void *unused) {
    raise_exception(NULL);
}

static void raise_in_loop(size_t begin, size_t end, void *unused) {
    raise_exception(NULL);
}

static void raise_when_done(fx_future *future, void *unused) {
    raise_exception(NULL);
}

static void expect_stopped(int count) {
    assert_int_equal(raised, count);
    assert_int_equal(passed, 0);
    raised = 0;
}

TEST(outside_the_library_nothing_stops_an_exception) {
    WATCH_THIS_FRAME();
    raise_exception(NULL);
    assert_int_equal(passed, 1);
    raised = passed = 0;
}

TEST(no_exception_passes_through_a_fork_join_call) {
    WATCH_THIS_FRAME();
    fx_forkjoin *pool = make_forkjoin(1);
    assert_int_equal(fx_parallel_for(pool, 0, 10, 0, raise_in_loop, NULL), 0);
    assert_int_equal(fx_parallel_for(pool, 0, 10, 5, raise_in_loop, NULL), 0);
    assert_int_equal(fx_parallel_join(pool, raise_exception, NULL, raise_exception, NULL), 0);
    fx_group group;
    fx_group_init(&group, pool);
    assert_int_equal(fx_group_fork(&group, raise_exception, NULL), 0);
    assert_int_equal(fx_group_join(&group), 0);
    end_forkjoin(pool);
    expect_stopped(6);
}

static void fold_nothing(size_t begin, size_t end, void *value, void *unused) {
}

static void raise_in_combine(void *left, const void *right, void *unused) {
    raise_exception(NULL);
}

TEST(nor_through_the_combining_of_a_reduction) {
    WATCH_THIS_FRAME();
    int value = 0;
    assert_int_equal(fx_parallel_reduce(NULL, 0, 3, 1, &value, sizeof value, fold_nothing,
                                        raise_in_combine, NULL),
                     0);
    expect_stopped(2);
}

/* The outer join would stop the search too, but only after passing this frame. */
static int raise_in_inner_join(void *unused) {
    WATCH_THIS_FRAME();
    CHECK(fx_parallel_join(NULL, raise_exception, NULL, raise_exception, NULL) == 0);
    return 0;
}

TEST(nor_through_a_join_inside_another) {
    fx_forkjoin *pool = make_forkjoin(1);
    assert_int_equal(fx_parallel_join(pool, raise_in_inner_join, NULL, do_nothing, NULL), 0);
    end_forkjoin(pool);
    expect_stopped(2);
}

static int raise_in_first_comparison(const void *a, const void *b, void *unused) {
    return raised ? 0 : raise_exception(NULL);
}

TEST(nor_through_a_sort) {
    WATCH_THIS_FRAME();
    static char items[1000 * 200];
    const size_t counts[] = {2, 5, 50, 1000};
    for (size_t size = 4; size <= 200; size += 196)
        for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
            fx_parallel_sort(NULL, items, counts[i], size, raise_in_first_comparison, NULL);
            expect_stopped(1);
            fx_parallel_stable_sort(NULL, items, counts[i], size, raise_in_first_comparison, NULL);
            expect_stopped(1);
        }
}

TEST(no_exception_passes_through_what_an_executor_runs_on_its_caller) {
    WATCH_THIS_FRAME();
    fx_executor_config config = sized(1, 1, 0);
    config.rejection = FX_REJECT_CALLER_RUNS;
    fx_executor *executor = make(config);
    gate g;
    occupy(executor, &g, 1);
    assert_int_equal(fx_executor_execute(executor, raise_exception, NULL), 0);
    fx_task task = {.run = raise_exception, .cleanup = raise_in_cleanup};
    fx_future *future;
    assert_int_equal(fx_executor_submit_task(executor, &task, &future), 0);
    assert_int_equal(fx_future_on_done(future, raise_when_done, NULL), 0);
    fx_future_release(future);
    gate_open(&g, 1);
    fx_executor_destroy(executor);
    expect_stopped(4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outside_the_library_nothing_stops_an_exception),
        cmocka_unit_test(no_exception_passes_through_a_fork_join_call),
        cmocka_unit_test(nor_through_the_combining_of_a_reduction),
        cmocka_unit_test(nor_through_a_join_inside_another),
        cmocka_unit_test(nor_through_a_sort),
        cmocka_unit_test(no_exception_passes_through_what_an_executor_runs_on_its_caller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
