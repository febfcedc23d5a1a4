#include "tests/support/executor_kit.h"

#include "core/base/process.h"
#include "core/sched/lease.h"

static fx_deque deque;

static void push(uintptr_t code) {
    assert_true(fx__deque_push(&deque, &(fx_job){code, NULL}, 1));
}

TEST(the_owner_takes_the_newest_and_a_thief_the_oldest_across_wrap_and_growth) {
    assert_int_equal(fx__deque_init(&deque, 2), 0);
    fx_job job;
    for (uintptr_t size = 1; size < 40; size++) {
        assert_false(fx__deque_pop(&deque, &job));
        assert_int_equal(fx__deque_steal(&deque, &job), FX_STEAL_EMPTY);
        for (uintptr_t i = 0; i <= size; i++)
            push(i);
        assert_int_equal(fx__deque_steal(&deque, &job), FX_STOLEN);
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

static int thief(void *arg) {
    (void)arg;
    for (fx_job job; !atomic_load(&finished);) {
        fx__lease_recall(&deque);
        if (fx__deque_take(&deque, &job))
            taken[job.code]++;
        else
            sched_yield();
    }
    return 0;
}

static void race_thieves(bool (*take)(fx_deque *, fx_job *), bool leases) {
    assert_int_equal(fx__process_init(), 0);
    assert_int_equal(fx__deque_init(&deque, 2), 0);
    atomic_store(&finished, false);
    side_thread thieves[3];
    for (int i = 0; i < 3; i++)
        side_start(&thieves[i], thief, NULL);
    fx_job job;
    for (uintptr_t i = 0; i < JOBS; i++) {
        taken[i] = 0;
        if (leases)
            fx__lease_begin(&deque);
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
    race_thieves(fx__deque_pop, false);
}

TEST(and_once_when_they_keep_recalling_the_owners_lease) {
    race_thieves(fx__lease_take, true);
}

TEST(a_recall_leaves_to_thieves_what_the_owner_has_not_taken) {
    assert_int_equal(fx__deque_init(&deque, 2), 0);
    fx__lease_begin(&deque);
    for (uintptr_t i = 0; i < 3; i++)
        push(i);
    fx_job job;
    assert_true(fx__lease_take(&deque, &job) && job.code == 0);
    assert_int_equal(fx__deque_size(&deque), 2);
    assert_int_equal(fx__deque_steal(&deque, &job), FX_STEAL_EMPTY);
    assert_true(fx__lease_recall(&deque));
    assert_false(fx__lease_recall(&deque));
    assert_true(fx__deque_take(&deque, &job) && job.code == 1);
    assert_true(fx__lease_take(&deque, &job) && job.code == 2);
    assert_false(fx__lease_take(&deque, &job));
    fx__deque_destroy(&deque);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_owner_takes_the_newest_and_a_thief_the_oldest_across_wrap_and_growth),
        cmocka_unit_test(each_job_is_taken_once_among_many_thieves),
        cmocka_unit_test(and_once_when_they_keep_recalling_the_owners_lease),
        cmocka_unit_test(a_recall_leaves_to_thieves_what_the_owner_has_not_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
