/* Find-first. */
#include "tests/support/forkjoin_kit.h"

enum {
    LONGEST = 50000
};

/* Every index from `first` up matches, so each thread that gets that far finds one. */
typedef struct {
    size_t first;
    char visits[LONGEST];
} haystack;

static size_t visit(size_t begin, size_t end, void *arg) {
    haystack *hay = arg;
    CHECK(begin < end);
    for (; begin < end && begin < hay->first; begin++)
        hay->visits[begin]++;
    return begin;
}

static void expect_found(fx_forkjoin *pool, size_t begin, size_t end, size_t first) {
    haystack hay = {.first = first};
    size_t index = SIZE_MAX;
    CHECK(fx_parallel_find_first(pool, begin, end, visit, &hay, &index) == 0);
    CHECK(index == (first < end ? first : end));
    for (size_t i = 0; i < end; i++)
        CHECK(hay.visits[i] == (i >= begin && i < index));
}

TEST(the_lowest_match_is_found_and_all_below_it_are_seen_once) {
    FOR_EACH_POOL (pool)
        for (size_t end = 4; end <= LONGEST; end = 3 * end + 1)
            for (size_t eighths = 0; eighths <= 9; eighths++) {
                expect_found(pool, 3, end, 3 + (end - 3) * eighths / 8);
                expect_found(pool, 3, end, end - 1);
            }
}

static size_t look_for(size_t begin, size_t end, void *wanted) {
    /* Outside the range, that means none. */
    return *(size_t *)wanted;
}

TEST(a_range_may_be_huge_or_end_at_size_max) {
    static const size_t places[] = {0, 1000, SIZE_MAX / 2, SIZE_MAX - 1, SIZE_MAX};
    FOR_EACH_POOL (pool)
        for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
            size_t wanted = places[i], index;
            assert_int_equal(fx_parallel_find_first(pool, 0, SIZE_MAX, look_for, &wanted, &index),
                             0);
            assert_int_equal(index, wanted);
        }
}

static size_t crawl(size_t begin, size_t end, void *wanted) {
    for (volatile size_t i = begin; i < end; i++)
        if (i == *(size_t *)wanted)
            return i;
    return end;
}

/* Anything else would take centuries. */
TEST(the_search_stops_at_the_match) {
    FOR_EACH_POOL (pool) {
        size_t wanted = 300000, index;
        assert_int_equal(fx_parallel_find_first(pool, 0, SIZE_MAX, crawl, &wanted, &index), 0);
        assert_int_equal(index, wanted);
    }
}

static size_t meet_and_match(size_t begin, size_t end, void *place) {
    meet(place);
    return begin;
}

TEST(every_thread_starts_at_the_front) {
    FOR_EACH_POOL (pool) {
        meeting place = {.expected = fx_forkjoin_parallelism(pool)};
        size_t index;
        assert_int_equal(fx_parallel_find_first(pool, 7, 1000, meet_and_match, &place, &index), 0);
        assert_int_equal(index, 7);
    }
}

static size_t light_or_heavy(size_t begin, size_t end, void *place) {
    if (place && begin == 0)
        burn(FX_US(300));
    else if (place)
        return meet_and_match(begin, end, place);
    return end;
}

TEST(a_search_that_used_to_be_short_is_shared_when_it_turns_long) {
    fx_forkjoin *pool = make_forkjoin(2);
    size_t index;
    for (int i = 0; i < 1000; i++)
        assert_int_equal(fx_parallel_find_first(pool, 0, 7, light_or_heavy, NULL, &index), 0);
    meeting place = {.expected = 2};
    assert_int_equal(fx_parallel_find_first(pool, 0, 7, light_or_heavy, &place, &index), 0);
    assert_int_equal(index, 1);
    end_forkjoin(pool);
}

static void search_each(size_t begin, size_t end, void *arg) {
    for (; begin < end; begin++)
        expect_found(NULL, 0, 3000, begin * 100);
}

TEST(searches_nest_in_a_loop) {
    FOR_EACH_POOL (pool)
        assert_int_equal(fx_parallel_for(pool, 0, 40, 1, search_each, NULL), 0);
}

static size_t cancel_and_miss(size_t begin, size_t end, void *group) {
    fx_group_cancel(group);
    return end;
}

static int search_until_cancelled(void *group) {
    size_t index = 5;
    CHECK(fx_parallel_find_first(NULL, 0, 99999, cancel_and_miss, group, &index) == -ECANCELED);
    CHECK(index == 5);
    return 0;
}

TEST(a_stopped_group_leaves_the_index_unchanged) {
    FOR_EACH_POOL (pool) {
        fx_group group;
        assert_int_equal(fx_group_init(&group, pool), 0);
        assert_int_equal(fx_group_fork(&group, search_until_cancelled, &group), 0);
        assert_int_equal(fx_group_join(&group), -ECANCELED);
    }
}

TEST(empty_ranges_and_bad_arguments_run_nothing) {
    size_t index = 0;
    assert_int_equal(fx_parallel_find_first(NULL, 3, 3, visit, NULL, &index), 0);
    assert_int_equal(index, 3);
    assert_int_equal(fx_parallel_find_first(NULL, 9, 4, visit, NULL, &index), 0);
    assert_int_equal(index, 4);
    assert_int_equal(fx_parallel_find_first(NULL, 0, 9, NULL, NULL, &index), -EINVAL);
    assert_int_equal(fx_parallel_find_first(NULL, 0, 9, visit, NULL, NULL), -EINVAL);
    assert_string_equal(fx_error_detail(), "index is NULL");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_lowest_match_is_found_and_all_below_it_are_seen_once),
        cmocka_unit_test(a_range_may_be_huge_or_end_at_size_max),
        cmocka_unit_test(the_search_stops_at_the_match),
        cmocka_unit_test(every_thread_starts_at_the_front),
        cmocka_unit_test(a_search_that_used_to_be_short_is_shared_when_it_turns_long),
        cmocka_unit_test(searches_nest_in_a_loop),
        cmocka_unit_test(a_stopped_group_leaves_the_index_unchanged),
        cmocka_unit_test(empty_ranges_and_bad_arguments_run_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
