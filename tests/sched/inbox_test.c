#include "tests/support/executor_kit.h"

#include "core/base/process.h"
#include "core/sched/inbox.h"

#include <string.h>

static fx_inbox inbox;
static _Atomic(uint64_t) released;
static uint64_t bound;
static int buried;

static bool allows(void *user, uint64_t ticket, bool anyway) {
    uint64_t allowed = bound + atomic_load(&inbox.voided) + atomic_load(&released);
    atomic_store(&inbox.allowed, (int64_t)allowed);
    return ticket < allowed;
}

static bool is_dead(void *user, fx_job job) {
    (void)user;
    return job.data != NULL;
}

static void bury(void *user, fx_job job) {
    (void)user;
    (void)job;
    buried++;
}

static void open_inbox(uint64_t capacity) {
    static const fx_inbox_ops ops = {allows, is_dead, bury};
    memset(&inbox, 0, sizeof inbox);
    released = 0;
    bound = capacity;
    assert_int_equal(fx__process_init(), 0);
    assert_int_equal(fx__inbox_init(&inbox, 4, &ops, NULL), 0);
}

static int push(uintptr_t code) {
    fx_job job = {code, NULL};
    return fx__inbox_try_push(&inbox, &job, 1) ? 0 : fx__inbox_push(&inbox, job, 0);
}

/* The oldest job's code, or 0. */
static uintptr_t claim(void) {
    fx_job job;
    uint64_t ticket;
    if (fx__inbox_claim(&inbox, &job, 1, &ticket) == 0)
        return 0;
    atomic_fetch_add(&released, 1);
    return job.code;
}

TEST(the_bound_is_exact_on_every_lap) {
    open_inbox(5);
    for (uintptr_t i = 1; i <= 5; i++)
        assert_int_equal(push(i), 0);
    for (uintptr_t i = 1; i < 100; i++) {
        assert_int_equal(push(0), FX_PUSH_FULL);
        assert_int_equal(claim(), i);
        assert_int_equal(push(i + 5), 0);
    }
    fx__inbox_destroy(&inbox);
}

TEST(flags_refuse_unless_ignored_and_only_an_empty_inbox_is_set_short) {
    open_inbox(1);
    assert_int_equal(push(1), 0);
    assert_false(fx__inbox_set_short_if_empty(&inbox));
    assert_int_equal(claim(), 1);
    assert_true(fx__inbox_set_short_if_empty(&inbox));
    assert_int_equal(push(2), FX_PUSH_SHORT);
    atomic_fetch_or(&inbox.tail, FX_INBOX_CLOSED);
    assert_int_equal(push(2), -ESHUTDOWN);
    for (int i = 0; i < 9; i++)
        assert_int_equal(fx__inbox_push(&inbox, (fx_job){3, NULL}, ~FX_INBOX_PAUSED), 0);
    assert_int_equal(push(2), -ESHUTDOWN);
    assert_int_equal(fx__inbox_depth(&inbox), 9);
    fx__inbox_destroy(&inbox);
}

TEST(a_full_ring_drops_its_dead_jobs_and_keeps_the_order) {
    open_inbox(1000);
    for (uintptr_t i = 1; i <= 3; i++) {
        assert_int_equal(push(i), 0);
        for (int dead = 0; dead < 100; dead++)
            assert_int_equal(fx__inbox_push(&inbox, (fx_job){0, &inbox}, 0), 0);
    }
    assert_in_range(atomic_load(&inbox.ring)->size, 4, 8);
    assert_int_equal(buried + fx__inbox_depth(&inbox), 303);
    for (uintptr_t i = 1; i <= 3; i++)
        assert_int_equal(claim(), i);
    fx__inbox_destroy(&inbox);
}

TEST(a_stalled_producer_is_left_behind_and_its_late_write_harms_nobody) {
    open_inbox(3);
    fx_ring *ring = atomic_load(&inbox.ring);
    uint64_t ticket = atomic_fetch_add(&inbox.tail, 1);
    assert_int_equal(push(1), 0);
    assert_int_equal(claim(), 0);
    fx__inbox_skip(&inbox, ticket);
    for (uintptr_t i = 1; i < 50; i++) {
        assert_int_equal(push(i + 1), 0);
        if (i == 25)
            fx__ring_write(ring, ticket, (fx_job){999, NULL});
        assert_int_equal(claim(), i);
    }
    assert_true(fx__inbox_left_behind(&inbox, ring, ticket, 1));
    assert_int_equal(push(51) + push(52), 0);
    assert_int_equal(push(53), FX_PUSH_FULL);
    fx__inbox_destroy(&inbox);
}

TEST(a_slow_producer_does_not_mistake_a_later_skip_for_its_own) {
    open_inbox(1000);
    fx_ring *ring = atomic_load(&inbox.ring);
    atomic_fetch_add(&inbox.tail, 1);
    uint64_t moved = fx__inbox_tail(&inbox);
    assert_int_equal(push(1), 0); /* its producer has yet to ask whether it was left behind */
    fx__inbox_skip(&inbox, 0);
    fx__ring_write(ring, 0, (fx_job){0, NULL});
    assert_true(fx__inbox_left_behind(&inbox, ring, 0, 1));
    /* Dead jobs bring the first ring back into use, with our job moved into it. */
    while (atomic_load(&inbox.ring) != ring)
        assert_int_equal(fx__inbox_push(&inbox, (fx_job){0, &inbox}, 0), 0);
    while (fx__inbox_depth(&inbox) > 0 || fx__inbox_tail(&inbox) % ring->size != moved)
        if (fx__inbox_depth(&inbox) > 0)
            claim();
        else
            assert_int_equal(push(2), 0);
    uint64_t stalled = atomic_fetch_add(&inbox.tail, 1);
    fx__inbox_skip(&inbox, stalled);
    assert_false(fx__inbox_left_behind(&inbox, ring, moved, 1));
    assert_true(fx__inbox_left_behind(&inbox, ring, stalled, 1));
    fx__inbox_destroy(&inbox);
}

TEST(nor_a_skip_of_its_own_slot_one_lap_later) {
    open_inbox(1000);
    fx_ring *ring = atomic_load(&inbox.ring);
    for (uint64_t i = 0; i < ring->size; i++) {
        assert_int_equal(push(1), 0);
        assert_int_equal(claim(), 1);
    }
    uint64_t stalled = atomic_fetch_add(&inbox.tail, 1);
    fx__inbox_skip(&inbox, stalled);
    assert_false(fx__inbox_left_behind(&inbox, ring, stalled - ring->size, 1));
    assert_true(fx__inbox_left_behind(&inbox, ring, stalled, 1));
    fx__inbox_destroy(&inbox);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bound_is_exact_on_every_lap),
        cmocka_unit_test(flags_refuse_unless_ignored_and_only_an_empty_inbox_is_set_short),
        cmocka_unit_test(a_full_ring_drops_its_dead_jobs_and_keeps_the_order),
        cmocka_unit_test(a_stalled_producer_is_left_behind_and_its_late_write_harms_nobody),
        cmocka_unit_test(a_slow_producer_does_not_mistake_a_later_skip_for_its_own),
        cmocka_unit_test(nor_a_skip_of_its_own_slot_one_lap_later),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
