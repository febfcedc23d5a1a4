/* Groups of children on plain functions. */
#include "forkjoin/seat.h"
#include "tests/support/forkjoin_kit.h"

#include <fenv.h>
#include <stdlib.h>

static int add_one(void *cell) {
    ++*(char *)cell;
    return 0;
}

TEST(every_child_runs_once_even_past_the_frames) {
    enum {
        COUNT = 3 * FX_FRAMES + 5
    };
    FOR_EACH_POOL (pool) {
        char cells[COUNT] = {0};
        fx_group *group = malloc(sizeof *group);
        assert_int_equal(fx_group_init(group, pool), 0);
        for (int i = 0; i < COUNT; i++)
            CHECK(fx_group_fork(group, add_one, &cells[i]) == 0);
        assert_int_equal(fx_group_join(group), 0);
        free(group);
        for (int i = 0; i < COUNT; i++)
            CHECK(cells[i] == 1);
    }
}

typedef struct {
    fx_group group;
    meeting stolen, helped;
    char grandchild_runs;
} errand;

static int add_grandchild(void *arg) {
    errand *job = arg;
    meet(&job->helped);
    return fx_group_fork(&job->group, add_one, &job->grandchild_runs);
}

/* Keeps the only worker, so that its child is left to the join. */
FX_TASK(int, lend_a_child, errand *, job) {
    meet(&job->stolen);
    fx_group_init(&job->group, NULL);
    fx_group_fork(&job->group, add_grandchild, job);
    meet(&job->helped);
    return fx_group_join(&job->group);
}

FX_VOID_TASK(filler) {
}

FX_TASK(int, join_oldest_with_no_frames_left, errand *, job) {
    static FX_HANDLE(filler) fillers[FX_FRAMES];
    FX_FORK(oldest, lend_a_child, job);
    meet(&job->stolen);
    for (int i = 0; i < FX_FRAMES; i++)
        FX_FORK_AT(fillers[i], filler);
    int error = FX_JOIN(oldest);
    for (int i = FX_FRAMES; i-- > 0;)
        FX_JOIN_AT(fillers[i], filler);
    return error;
}

TEST(a_child_may_add_to_its_group_on_a_thread_that_is_out_of_frames) {
    fx_forkjoin *pool = make_forkjoin(2);
    errand job = {.stolen.expected = 2, .helped.expected = 2};
    assert_int_equal(FX_RUN(pool, join_oldest_with_no_frames_left, &job), 0);
    assert_int_equal(job.grandchild_runs, 1);
    end_forkjoin(pool);
}

TEST(children_start_before_the_join) {
    fx_forkjoin *pool = make_forkjoin(4);
    meeting place = {.expected = 4};
    fx_group group;
    fx_group_init(&group, pool);
    for (int i = 0; i < 3; i++)
        assert_int_equal(fx_group_fork(&group, meet, &place), 0);
    meet(&place);
    assert_int_equal(fx_group_join(&group), 0);
    end_forkjoin(pool);
}

typedef struct {
    int n;
    long result;
} fib_job;

FX_DECLARE_TASK(long, mixed_fib, int, n);

/* Two groups are open at once, and are joined oldest first. */
static int group_fib(void *arg) {
    fib_job *job = arg, left = {job->n - 1, 0}, right = {job->n - 2, 0};
    if (job->n < 2 || job->n % 5 == 0) {
        job->result = FX_RUN(NULL, mixed_fib, job->n);
        return 0;
    }
    fx_group first, second;
    fx_group_init(&first, NULL);
    fx_group_init(&second, NULL);
    fx_group_fork(&first, group_fib, &left);
    fx_group_fork(&second, do_nothing, NULL);
    CHECK(fx_group_join(&first) == 0);
    fx_group_fork(&second, group_fib, &right);
    CHECK(fx_group_join(&second) == 0);
    job->result = left.result + right.result;
    return 0;
}

/* The group's life overlaps the typed fork's without nesting in it. */
FX_DEFINE_TASK(long, mixed_fib, int, n) {
    if (n < 2)
        return n;
    fib_job left = {n - 1, 0};
    fx_group group;
    fx_group_init(&group, NULL);
    fx_group_fork(&group, group_fib, &left);
    FX_FORK(right, mixed_fib, n - 2);
    CHECK(fx_group_join(&group) == 0);
    return left.result + FX_JOIN(right);
}

TEST(groups_and_typed_forks_interleave_freely) {
    FOR_EACH_POOL (pool)
        assert_int_equal(FX_RUN(pool, mixed_fib, 19), plain_fib(19));
}

static struct {
    fx_group group;
    char visits[20000];
} tree;

static int visit(void *cell) {
    size_t node = (size_t)((char *)cell - tree.visits);
    for (size_t child = 2 * node + 1; child <= 2 * node + 2 && child < sizeof tree.visits; child++)
        CHECK(fx_group_fork(&tree.group, visit, &tree.visits[child]) == 0);
    return add_one(cell);
}

static void visit_roots(size_t begin, size_t end, void *unused) {
    CHECK(fx_group_fork(&tree.group, visit, &tree.visits[begin]) == 0);
}

TEST(children_and_loop_bodies_may_add_to_the_group) {
    char expected = 0;
    FOR_EACH_POOL (pool) {
        fx_group_init(&tree.group, pool);
        fx_group_fork(&tree.group, visit, tree.visits);
        assert_int_equal(fx_group_join(&tree.group), 0);
        fx_group_init(&tree.group, pool);
        fx_group_fork(&tree.group, add_one, tree.visits);
        fx_parallel_for(pool, 1, 3, 1, visit_roots, NULL);
        assert_int_equal(fx_group_join(&tree.group), 0);
        expected += 2;
        for (size_t i = 0; i < sizeof tree.visits; i++)
            CHECK(tree.visits[i] == expected);
    }
}

TEST(a_failure_drops_unstarted_children_and_the_first_error_is_kept) {
    fx_forkjoin *pool = make_forkjoin(1);
    atomic_int runs = 0;
    int first = 5, second = 6;
    fx_group group;
    fx_group_init(&group, pool);
    fx_group_fork(&group, count_up, &runs);
    fx_group_fork(&group, fail_with, &second);
    fx_group_fork(&group, fail_with, &first); /* one thread runs the youngest first */
    assert_int_equal(fx_group_join(&group), 5);
    assert_int_equal(runs, 0);
    end_forkjoin(pool);
}

TEST(a_cancelled_group_refuses_children) {
    atomic_int runs = 0;
    fx_group group;
    fx_group_init(&group, NULL);
    fx_group_cancel(&group);
    assert_int_equal(fx_group_fork(&group, count_up, &runs), -ECANCELED);
    assert_false(fx_group_stopped());
    assert_int_equal(fx_group_join(&group), -ECANCELED);
    assert_int_equal(runs, 0);
}

typedef struct {
    fx_group group;
    fx_forkjoin *loop_pool;
    size_t grain;
    atomic_int chunks;
} endless;

static void cancel_at_the_tenth(size_t begin, size_t end, void *arg) {
    endless *job = arg;
    burn(FX_US(30));
    if (atomic_fetch_add(&job->chunks, 1) == 10) {
        fx_group_cancel(&job->group);
        CHECK(fx_group_stopped());
    }
}

static int loop_for_ever(void *arg) {
    endless *job = arg;
    int error = fx_parallel_for(job->loop_pool, 0, SIZE_MAX, job->grain, cancel_at_the_tenth, job);
    CHECK(error == -ECANCELED);
    CHECK(fx_parallel_for(NULL, 0, 1, 0, cancel_at_the_tenth, NULL) == -ECANCELED);
    return 0;
}

static int loop_in_inner_group(void *job) {
    fx_group inner;
    fx_group_init(&inner, NULL);
    fx_group_fork(&inner, loop_for_ever, job);
    CHECK(fx_group_join(&inner) == -ECANCELED);
    return 0;
}

TEST(a_cancel_reaches_loops_and_groups_inside_even_in_another_pool) {
    fx_forkjoin *other = make_forkjoin(2);
    FOR_EACH_POOL (pool)
        for (size_t variant = 0; variant < 4; variant++) {
            endless job = {.loop_pool = variant / 2 ? other : NULL, .grain = variant % 2};
            fx_group_init(&job.group, pool);
            fx_group_fork(&job.group, loop_in_inner_group, &job);
            assert_int_equal(fx_group_join(&job.group), -ECANCELED);
        }
    end_forkjoin(other);
}

static int poll_until_stopped(void *place) {
    meet(place);
    EVENTUALLY(fx_group_stopped());
    return 9;
}

static int meet_then_fail(void *place) {
    return meet(place) + 4;
}

TEST(a_running_child_sees_its_siblings_failure) {
    fx_forkjoin *pool = make_forkjoin(2);
    meeting place = {.expected = 2};
    fx_group group;
    fx_group_init(&group, pool);
    fx_group_fork(&group, poll_until_stopped, &place);
    fx_group_fork(&group, meet_then_fail, &place);
    assert_int_equal(fx_group_join(&group), 4);
    end_forkjoin(pool);
}

FX_VOID_TASK(loop_outside_the_group, atomic_size_t *, sum) {
    CHECK(fx_parallel_for(NULL, 0, 100, 1, add_indices, sum) == 0);
}

static int cancel_then_run(void *group) {
    fx_group_cancel(group);
    return FX_RUN(NULL, fib, 15) != 610;
}

FX_VOID_TASK(cancel_beside_a_fork, atomic_size_t *, sum) {
    FX_FORK(first, loop_outside_the_group, sum);
    FX_FORK(second, loop_outside_the_group, sum);
    fx_group group;
    fx_group_init(&group, NULL);
    fx_group_fork(&group, cancel_then_run, &group);
    CHECK(fx_group_join(&group) == -ECANCELED);
    FX_JOIN(second);
    FX_JOIN(first);
}

TEST(a_cancel_touches_nothing_outside_the_group) {
    FOR_EACH_POOL (pool)
        for (int round = 0; round < 100; round++) {
            atomic_size_t sum = 0;
            FX_RUN(pool, cancel_beside_a_fork, &sum);
            assert_int_equal(sum, 2 * 4950);
        }
}

static int expect_upward(void *place) {
    return meet(place) || fegetround() != FE_UPWARD;
}

TEST(children_have_their_forkers_floating_point_mode) {
    fx_forkjoin *pool = make_forkjoin(2);
    meeting place = {.expected = 2};
    fx_group group;
    fx_group_init(&group, pool);
    fesetround(FE_UPWARD);
    fx_group_fork(&group, expect_upward, &place);
    fx_group_fork(&group, expect_upward, &place);
    fesetround(FE_TONEAREST);
    feraiseexcept(FE_DIVBYZERO);
    assert_int_equal(fx_group_join(&group), 0);
    assert_true(fetestexcept(FE_DIVBYZERO));
    assert_int_equal(fegetround(), FE_TONEAREST);
    end_forkjoin(pool);
}

static int join_group(void *group) {
    return fx_group_join(group);
}

TEST(misuse_is_refused) {
    fx_group group;
    assert_int_equal(fx_group_init(NULL, NULL), -EINVAL);
    assert_int_equal(fx_group_fork(NULL, do_nothing, NULL), -EINVAL);
    assert_int_equal(fx_group_join(NULL), -EINVAL);
    fx_group_cancel(NULL);

    fx_group_init(&group, NULL);
    assert_int_equal(fx_group_fork(&group, NULL, NULL), -EINVAL);
    side_thread stranger;
    side_start(&stranger, join_group, &group);
    assert_int_equal(side_join(&stranger), -EINVAL);
    fx_group_fork(&group, join_group, &group);
    assert_int_equal(fx_group_join(&group), -EINVAL); /* the child's error */
    assert_int_equal(fx_group_join(&group), -EINVAL);
    assert_int_equal(fx_group_fork(&group, do_nothing, NULL), -EINVAL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_child_runs_once_even_past_the_frames),
        cmocka_unit_test(a_child_may_add_to_its_group_on_a_thread_that_is_out_of_frames),
        cmocka_unit_test(children_start_before_the_join),
        cmocka_unit_test(groups_and_typed_forks_interleave_freely),
        cmocka_unit_test(children_and_loop_bodies_may_add_to_the_group),
        cmocka_unit_test(a_failure_drops_unstarted_children_and_the_first_error_is_kept),
        cmocka_unit_test(a_cancelled_group_refuses_children),
        cmocka_unit_test(a_cancel_reaches_loops_and_groups_inside_even_in_another_pool),
        cmocka_unit_test(a_running_child_sees_its_siblings_failure),
        cmocka_unit_test(a_cancel_touches_nothing_outside_the_group),
        cmocka_unit_test(children_have_their_forkers_floating_point_mode),
        cmocka_unit_test(misuse_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
