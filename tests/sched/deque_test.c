#include "tests/support/executor_kit.h"

#include "core/sched/deque.h"

static fx_deque deque;

static void push(uintptr_t code) {
    assert_true(fx__deque_push(&deque, &(fx_job){code, NULL}, 1));
}

TEST(the_owner_takes_the_newest_and_a_thief_the_oldest_across_wrap_and_growth) {
    assert_int_equal(fx__deque_init(&deque, 2), 0);
    fx_job job;
    for (uintptr_t size = 1; size < 40; size++) {
        assert_false(fx__deque_pop(&deque, &job));
        assert_false(fx__deque_take(&deque, &job));
        for (uintptr_t i = 0; i <= size; i++)
            push(i);
        assert_true(fx__deque_take(&deque, &job));
        assert_int_equal(job.code, 0);
        for (uintptr_t i = size; i > 0; i--) {
            assert_true(fx__deque_pop(&deque, &job));
            assert_int_equal(job.code, i);
        }
    }
    fx__deque_destroy(&deque);
}

enum {
    JOBS = 200000
};
static char taken[JOBS]; /* plain, so that a job taken twice is a race as well */
static atomic_bool finished;

static int thief(void *most) {
    for (fx_job jobs[4]; !atomic_load(&finished);) {
        size_t count = fx__deque_take_many(&deque, jobs, *(size_t *)most);
        for (size_t i = 0; i < count; i++)
            taken[jobs[i].code]++;
        if (count == 0)
            sched_yield();
    }
    return 0;
}

static void race_thieves(bool (*take)(fx_deque *, fx_job *), size_t most) {
    assert_int_equal(fx__deque_init(&deque, 2), 0);
    atomic_store(&finished, false);
    side_thread thieves[3];
    for (int i = 0; i < 3; i++)
        side_start(&thieves[i], thief, &most);
    fx_job job;
    for (uintptr_t i = 0; i < JOBS; i++) {
        taken[i] = 0;
        push(i);
        while ((i % 7 == 0 || i == JOBS - 1) && take(&deque, &job))
            taken[job.code]++;
    }
    atomic_store(&finished, true);
    for (int i = 0; i < 3; i++)
        side_join(&thieves[i]);
    for (int i = 0; i < JOBS; i++)
        assert_int_equal(taken[i], 1);
    fx__deque_destroy(&deque);
}

TEST(each_job_is_taken_once_among_many_thieves) {
    race_thieves(fx__deque_pop, 1);
}

TEST(and_once_when_they_steal_in_bulk) {
    race_thieves(fx__deque_take, 4);
}

TEST(a_deque_shrinks_once_it_is_empty_and_can_grow_again) {
    assert_int_equal(fx__deque_init(&deque, 2), 0);
    for (int burst = 0; burst < 2; burst++) {
        for (uintptr_t i = 0; i < JOBS; i++)
            push(i);
        fx_job job;
        for (uintptr_t i = 0; i < JOBS; i++) {
            fx__deque_trim(&deque);
            assert_true(fx__deque_take(&deque, &job) && job.code == i);
        }
        fx__deque_trim(&deque);
        assert_int_equal(fx__deque_space(&deque), 4096);
    }
    fx__deque_destroy(&deque);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_owner_takes_the_newest_and_a_thief_the_oldest_across_wrap_and_growth),
        cmocka_unit_test(each_job_is_taken_once_among_many_thieves),
        cmocka_unit_test(and_once_when_they_steal_in_bulk),
        cmocka_unit_test(a_deque_shrinks_once_it_is_empty_and_can_grow_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
