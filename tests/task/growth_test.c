/* What must not grow with the number of futures or pools: memory after a burst, and each one's
 * cost. */
#include "core/task/future.h"
#include "tests/support/service_kit.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BURST = 300000,
    STRIDE = 7919, /* a prime, so that stepping by it visits everything in a scattered order */
    KEPT_AT_FIRST = 6 << 20,
    MOST_KEPT = 22 << 20
};

static int pass(void *unused, void *input, void **result) {
    *result = input;
    return 0;
}

/* The bytes of the futures whose pages are still mapped. */
static size_t still_mapped(fx_future **futures) {
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    size_t bytes = 0;
    for (size_t i = 0; i < BURST; i += 16) {
        unsigned char resident;
        char *start = (char *)futures[i] - (uintptr_t)futures[i] % page;
        bytes += mincore(start, 1, &resident) == 0 ? 16 * FX_CACHE_LINE : 0;
    }
    return bytes;
}

static void release_and_check(fx_future **futures, size_t stride, size_t most) {
    for (size_t i = 0; i < BURST; i++) {
        size_t at = i * stride % BURST;
        assert_ptr_equal(result_of(futures[at]), &futures[at]);
    }
    assert_in_range(still_mapped(futures), 0, most);
}

TEST(a_burst_of_futures_or_steps_is_given_back_in_any_order) {
    static fx_future *futures[BURST];
    for (int round = 0; round < 4; round++) {
        for (size_t i = 0; i < BURST; i++) {
            pledge p = make_pledge();
            fx_promise_complete(p.promise, &futures[i]);
            fx_promise_release(p.promise);
            futures[i] = p.future;
            if (round < 2)
                continue;
            assert_int_equal(fx_future_then(p.future, pass, NULL, &futures[i]), 0);
            fx_future_release(p.future);
        }
        release_and_check(futures, round % 2 ? STRIDE : 1, round % 2 ? MOST_KEPT : KEPT_AT_FIRST);
    }
}

static int promise_many(void *unused) {
    enum {
        MANY = 50000
    };
    pledge *all = malloc(MANY * sizeof *all);
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < MANY; i++) {
            CHECK(fx_promise_create(&all[i].promise, &all[i].future) == 0);
            CHECK(fx_promise_complete(all[i].promise, &all[i]));
            fx_promise_release(all[i].promise);
        }
        for (size_t i = 0; i < MANY; i++) {
            void *result;
            CHECK(fx_future_get(all[i].future, 0, &result) == 0 && result == &all[i]);
            fx_future_release(all[i].future);
        }
    }
    free(all);
    return 0;
}

TEST(threads_in_bursts_never_share_a_future) {
    side_thread sides[3];
    for (int i = 0; i < 3; i++)
        side_start(&sides[i], promise_many, NULL);
    for (int i = 0; i < 3; i++)
        assert_int_equal(side_join(&sides[i]), 0);
}

typedef struct {
    fx_listener listener;
    int heard;
} counter;

static void count(fx_listener *listener, fx_future *future) {
    ((counter *)listener)->heard++;
}

/* Were each removal to walk the stack, this would take minutes. */
TEST(listeners_leave_a_crowded_future_in_any_order_while_others_come) {
    static counter first[BURST], later[BURST];
    pledge p = make_pledge();
    for (size_t i = 0; i < BURST; i++) {
        first[i].listener.hear = later[i].listener.hear = count;
        fx__future_listen(p.future, &first[i].listener);
    }
    for (size_t i = 0; i < BURST; i++) {
        fx__future_listen(p.future, &later[i].listener);
        if (i % 3 == 0)
            assert_true(fx__future_unlisten(p.future, &later[i].listener));
        assert_true(fx__future_unlisten(p.future, &first[i * STRIDE % BURST].listener));
    }
    fx_promise_complete(p.promise, NULL);
    for (size_t i = 0; i < BURST; i++) {
        assert_int_equal(first[i].heard, 0);
        assert_int_equal(later[i].heard, i % 3 != 0);
    }
    drop_pledge(p);
}

static void keep(fx_future_owner *owner) {
}

TEST(each_of_many_owners_is_found_until_it_goes) {
    static const fx_owner_ops ops = {.free = keep};
    static fx_future_owner owners[20000];
    size_t total = sizeof owners / sizeof *owners;
    for (size_t i = 0; i < total; i++)
        assert_int_equal(fx__owner_init(&owners[i], &ops, "pool", NULL, NULL), 0);
    for (size_t i = 0; i < total; i++) {
        fx_future_owner *owner = &owners[i * STRIDE % total];
        assert_ptr_equal(fx__owner_find(owner->serial), owner);
        fx__owner_release(owner);
        fx__owner_release(owner);
        assert_null(fx__owner_find(owner->serial));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_burst_of_futures_or_steps_is_given_back_in_any_order),
        cmocka_unit_test(threads_in_bursts_never_share_a_future),
        cmocka_unit_test(listeners_leave_a_crowded_future_in_any_order_while_others_come),
        cmocka_unit_test(each_of_many_owners_is_found_until_it_goes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
