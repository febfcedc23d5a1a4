/* Children with dependencies. */
#include "tests/support/forkjoin_kit.h"

#include <fenv.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_ACCESSES = 5
};

/* Mixes all that it reads into all that it writes, so that any wrong order changes the result. */
typedef struct {
    fx_access uses[MOST_ACCESSES];
    size_t count;
    uint64_t seen;
} step;

static int take_step(void *arg) {
    step *self = arg;
    self->seen = 1;
    for (size_t i = 0; i < self->count; i++)
        self->seen = self->seen * 0x9e3779b97f4a7c15 + *(const uint64_t *)self->uses[i].address;
    for (size_t i = 0; i < self->count; i++)
        if (self->uses[i].writes)
            *(uint64_t *)self->uses[i].address = self->seen ^ self->seen >> 29;
    return 0;
}

typedef struct {
    fx_forkjoin *pool;
    unsigned seed;
    size_t steps, cells;
    int writes_in_16;
} graph;

static int check_graph(void *arg) {
    graph *shape = arg;
    uint64_t *cells = calloc(shape->cells, sizeof *cells);
    uint64_t *expected = calloc(shape->steps, sizeof *expected);
    step *steps = calloc(shape->steps, sizeof *steps);
    for (size_t i = 0; i < shape->steps; i++) {
        steps[i].count = (size_t)rand_r(&shape->seed) % (MOST_ACCESSES + 1);
        for (size_t use = 0; use < steps[i].count; use++)
            steps[i].uses[use] = (fx_access){&cells[(size_t)rand_r(&shape->seed) % shape->cells],
                                             rand_r(&shape->seed) % 16 < shape->writes_in_16};
        take_step(&steps[i]);
        expected[i] = steps[i].seen;
        steps[i].seen = 0;
    }
    memset(cells, 0, shape->cells * sizeof *cells);

    fx_group group;
    fx_group_init(&group, shape->pool);
    for (step *next = steps; next < steps + shape->steps; next++)
        CHECK(fx_group_fork_after(&group, take_step, next, next->uses, next->count) == 0);
    CHECK(fx_group_join(&group) == 0);
    for (size_t i = 0; i < shape->steps; i++)
        CHECK(steps[i].seen == expected[i]);
    free(steps);
    free(expected);
    free(cells);
    return 0;
}

TEST(random_graphs_give_the_serial_result) {
    unsigned seed = 0;
    FOR_EACH_POOL (pool)
        for (size_t cells = 1; cells <= 100000; cells *= 10)
            for (int writes = 1; writes <= 16; writes *= 4) {
                check_graph(&(graph){pool, ++seed, 50, cells, writes});
                check_graph(&(graph){pool, ++seed, (size_t)kit_rounds(3000), cells, writes});
            }
}

TEST(so_do_graphs_of_several_windows) {
    FOR_EACH_POOL (pool)
        for (size_t cells = 30; cells <= 30000; cells *= 1000)
            check_graph(&(graph){pool, (unsigned)cells, 60000, cells, 4});
}

static int check_graphs_in_children(void *pool) {
    graph shapes[4];
    fx_group group;
    fx_group_init(&group, pool);
    for (unsigned i = 0; i < 4; i++) {
        shapes[i] = (graph){NULL, i, 2000, 40, 4};
        CHECK(fx_group_fork_after(&group, check_graph, &shapes[i],
                                  &(fx_access)FX_WRITES(&shapes[i % 2]), 1) == 0);
    }
    return fx_group_join(&group);
}

TEST(and_graphs_inside_graphs_teams_and_fibers) {
    fx_executor *fibers;
    assert_int_equal(fx_executor_create_fibers(&fibers, NULL), 0);
    FOR_EACH_POOL (pool) {
        assert_int_equal(check_graphs_in_children(pool), 0);
        assert_int_equal(fx_forkjoin_limit(pool, 2, check_graphs_in_children, NULL), 0);
        assert_int_equal(finish(submit_run(fibers, check_graphs_in_children, pool)), 0);
    }
    assert_int_equal(fx_executor_destroy(fibers), 0);
}

TEST(readers_and_unrelated_writers_run_together_before_the_join) {
    fx_forkjoin *pool = make_forkjoin(4);
    meeting place = {.expected = 4};
    fx_access write = FX_WRITES(NULL), read = FX_READS(NULL), other = FX_WRITES(&place);
    fx_group group;
    fx_group_init(&group, pool);
    fx_group_fork_after(&group, do_nothing, NULL, &write, 1);
    fx_group_fork_after(&group, meet, &place, &read, 1);
    fx_group_fork_after(&group, meet, &place, &read, 1);
    fx_group_fork_after(&group, meet, &place, &other, 1);
    meet(&place);
    assert_int_equal(fx_group_join(&group), 0);
    end_forkjoin(pool);
}

static int double_it(void *number) {
    *(int *)number *= 2;
    return 0;
}

static int add_one(void *number) {
    ++*(int *)number;
    return 0;
}

TEST(a_child_may_have_very_many_accesses) {
    enum {
        COUNT = 100000
    };
    static fx_access uses[COUNT];
    for (int i = 0; i < COUNT; i++)
        uses[i] = (fx_access){&uses[i / 2], i % 2};
    fx_forkjoin *pool = make_forkjoin(2);
    int number = 0;
    fx_group group;
    fx_group_init(&group, pool);
    for (int i = 0; i < 3; i++) {
        fx_group_fork_after(&group, add_one, &number, &uses[COUNT - 2], 1);
        fx_group_fork_after(&group, double_it, &number, uses, COUNT);
    }
    assert_int_equal(fx_group_join(&group), 0);
    assert_int_equal(number, 14);
    end_forkjoin(pool);
}

static int cancel(void *group) {
    fx_group_cancel(group);
    return 0;
}

TEST(a_failure_or_a_cancel_drops_the_children_that_follow) {
    FOR_EACH_POOL (pool)
        for (int cancels = 0; cancels < 2; cancels++) {
            int before = 0, after = 0, code = 5, error = 0;
            fx_access use = FX_WRITES(&code);
            fx_group group;
            fx_group_init(&group, pool);
            fx_group_fork_after(&group, add_one, &before, &use, 1);
            fx_group_fork_after(&group, cancels ? cancel : fail_with,
                                cancels ? (void *)&group : &code, &use, 1);
            while (!error)
                error = fx_group_fork_after(&group, add_one, &after, &use, 1);
            assert_int_equal(error, -ECANCELED);
            assert_int_equal(fx_group_join(&group), cancels ? -ECANCELED : 5);
            assert_true(before == 1 && after == 0);
        }
}

static int expect_rounding(void *mode) {
    return fegetround() != *(int *)mode;
}

TEST(each_child_has_the_floating_point_mode_of_its_own_fork) {
    static int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TONEAREST};
    FOR_EACH_POOL (pool) {
        fx_group group;
        fx_group_init(&group, pool);
        for (int i = 0; i < 3; i++) {
            fesetround(modes[i]);
            fx_group_fork_after(&group, expect_rounding, &modes[i], &(fx_access)FX_WRITES(pool), 1);
        }
        assert_int_equal(fx_group_join(&group), 0);
    }
}

static int fork_as_child(void *group) {
    return fx_group_fork_after(group, do_nothing, NULL, NULL, 0);
}

TEST(misuse_is_refused) {
    fx_access use = FX_READS(NULL);
    fx_group group;
    fx_group_init(&group, NULL);
    assert_int_equal(fx_group_fork_after(NULL, do_nothing, NULL, &use, 1), -EINVAL);
    assert_int_equal(fx_group_fork_after(&group, NULL, NULL, &use, 1), -EINVAL);
    assert_int_equal(fx_group_fork_after(&group, do_nothing, NULL, NULL, 1), -EINVAL);
    assert_int_equal(fx_group_fork_after(&group, do_nothing, NULL, &use, SIZE_MAX), -EINVAL);
    assert_int_equal(fx_group_fork_after(&group, fork_as_child, &group, NULL, 0), 0);
    assert_int_equal(fx_group_join(&group), -EINVAL); /* the child's error */
    assert_int_equal(fx_group_fork_after(&group, do_nothing, NULL, &use, 1), -EINVAL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_graphs_give_the_serial_result),
        cmocka_unit_test(so_do_graphs_of_several_windows),
        cmocka_unit_test(and_graphs_inside_graphs_teams_and_fibers),
        cmocka_unit_test(readers_and_unrelated_writers_run_together_before_the_join),
        cmocka_unit_test(a_child_may_have_very_many_accesses),
        cmocka_unit_test(a_failure_or_a_cancel_drops_the_children_that_follow),
        cmocka_unit_test(each_child_has_the_floating_point_mode_of_its_own_fork),
        cmocka_unit_test(misuse_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
