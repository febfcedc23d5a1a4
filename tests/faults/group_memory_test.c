/* What groups take from the heap, and what they do without it. */
#include "forkjoin/seat.h"
#include "tests/faults/inject.h"
#include "tests/support/forkjoin_kit.h"

static fx_group group;

TEST(a_million_children_with_dependencies_take_bounded_memory) {
    static char cells[1000000];
    fx_forkjoin *pool = make_forkjoin(1);
    long before = amount_held(HEAP);
    atomic_int runs = 0;
    fx_group_init(&group, pool);
    for (long i = 1; i < kit_rounds(sizeof cells); i++) {
        fx_access uses[] = {FX_READS(cells), FX_READS(&cells[i - 1]), FX_WRITES(&cells[i])};
        CHECK(fx_group_fork_after(&group, count_up, &runs, uses, 3) == 0);
        CHECK(amount_held(HEAP) - before < 200 && i - runs < 50000);
    }
    assert_int_equal(fx_group_join(&group), 0);
    assert_int_equal(runs, kit_rounds(sizeof cells) - 1);
    assert_int_equal(amount_held(HEAP), before);
    end_forkjoin(pool);
}

static char turns[400], *turn;

static int take_turn(void *own) {
    CHECK(++turn == own);
    return 0;
}

static int add_a_crowd(void *runs) {
    for (int i = 0; i < FX_FRAMES + 600; i++)
        CHECK(fx_group_fork(&group, count_up, runs) == 0);
    return 0;
}

static int add_two(void *runs) {
    if (++*(atomic_int *)runs > FX_FRAMES + 300)
        return 0;
    CHECK(fx_group_fork(&group, do_nothing, NULL) == 0);
    return fx_group_fork(&group, add_two, runs);
}

static void use_every_kind_of_memory(fx_forkjoin *pool) {
    atomic_int crowd = 0, chain = 0;
    turn = turns;
    fx_group_init(&group, pool);
    for (size_t i = 1; i < sizeof turns; i++) {
        fx_access uses[] = {FX_READS(&turns[i - 1]), FX_WRITES(&turns[i])};
        CHECK(fx_group_fork_after(&group, take_turn, &turns[i], uses, 2) == 0);
    }
    fx_group_fork(&group, add_a_crowd, &crowd);
    fx_group_fork(&group, add_two, &chain);
    assert_int_equal(fx_group_join(&group), 0);
    assert_ptr_equal(turn, &turns[sizeof turns - 1]);
    assert_true(crowd == FX_FRAMES + 600 && chain == FX_FRAMES + 301);
}

TEST(no_child_is_lost_or_out_of_order_whichever_allocation_fails) {
    long before = amount_held(HEAP);
    for (int threads = 1; threads <= 2; threads++)
        for (persistence how = ONCE; how <= FROM_THEN_ON; how++)
            for (long nth = 1, refused = 1; refused > 0; nth++) {
                fx_forkjoin *pool = make_forkjoin(threads);
                inject_fault(HEAP, nth, how);
                use_every_kind_of_memory(pool);
                refused = faults_injected();
                inject_nothing();
                assert_true(refused > 0 || nth > 8);
                end_forkjoin(pool);
            }
    assert_int_equal(amount_held(HEAP), before);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_million_children_with_dependencies_take_bounded_memory),
        cmocka_unit_test(no_child_is_lost_or_out_of_order_whichever_allocation_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
