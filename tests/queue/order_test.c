/* Order, the cap, and how queues share their parent. */
#include "tests/support/queue_kit.h"

#include <fenv.h>

#include <malloc.h>

enum {
    PRODUCERS = 3,
    ACCOUNTS = 5
};

/* Only its queue's tasks touch it, so none of it is atomic. */
typedef struct {
    fx_executor *queue;
    long next[PRODUCERS];
    bool busy;
} account;

static account accounts[ACCOUNTS];
static long entries;

static int book_entry(void *arg) {
    uintptr_t code = (uintptr_t)arg;
    account *a = &accounts[code % ACCOUNTS];
    long *next = &a->next[code / ACCOUNTS % PRODUCERS];
    CHECK(!a->busy);
    a->busy = true;
    CHECK((long)(code / ACCOUNTS / PRODUCERS) == *next);
    if (++*next % 500 == 0)
        fx_sleep(FX_US(20));
    a->busy = false;
    return 0;
}

static int produce(void *arg) {
    for (uintptr_t i = 0; i < (uintptr_t)entries; i++) {
        for (uintptr_t a = 0; a < ACCOUNTS; a++) {
            uintptr_t code = (i * PRODUCERS + (uintptr_t)arg) * ACCOUNTS + a;
            CHECK(fx_executor_execute(accounts[a].queue, book_entry, (void *)code) == 0);
        }
    }
    return 0;
}

TEST(a_serial_queue_keeps_each_submitters_order_and_never_overlaps) {
    fx_executor *parent = open_parent(4);
    entries = kit_rounds(10000);
    for (int i = 0; i < ACCOUNTS; i++) {
        fx_queue_config config = queue_of(1, 1 << (2 * i));
        config.rejection = FX_REJECT_BLOCK;
        config.priority = (fx_priority)(i % 3);
        accounts[i] = (account){.queue = make_queue(parent, config)};
    }
    side_thread producers[PRODUCERS];
    for (uintptr_t i = 0; i < PRODUCERS; i++)
        side_start(&producers[i], produce, (void *)i);
    for (int i = 0; i < PRODUCERS; i++)
        side_join(&producers[i]);
    for (int i = 0; i < ACCOUNTS; i++) {
        assert_int_equal(fx_executor_await_idle(accounts[i].queue, KIT_PATIENCE), 0);
        assert_int_equal(stats_of(accounts[i].queue).completed, PRODUCERS * entries);
        for (int p = 0; p < PRODUCERS; p++)
            assert_int_equal(accounts[i].next[p], entries);
        assert_int_equal(fx_executor_destroy(accounts[i].queue), 0);
    }
    close_parent();
}

TEST(a_bulkhead_holds_only_its_share_of_the_threads) {
    fx_executor *parent = open_parent(4), *bulkhead = make_queue(parent, queue_of(3, 100));
    barrier b;
    barrier_init(&b);
    hold(bulkhead, &b, 3);
    atomic_int late = 0;
    for (int i = 0; i < 50; i++)
        assert_int_equal(fx_executor_execute(bulkhead, count_up, &late), 0);
    for (int i = 0; i < 100; i++)
        assert_int_equal(finish(submit_run(parent, do_nothing, NULL)), 0);
    assert_int_equal(late, 0);
    assert_int_equal(stats_of(bulkhead).active, 3);
    assert_int_equal(stats_of(bulkhead).queued, 50);
    barrier_open(&b);
    assert_int_equal(fx_executor_destroy(bulkhead), 0);
    assert_int_equal(late, 50);
    close_parent();
    barrier_destroy(&b);
}

typedef struct {
    fx_executor *queue;
    atomic_bool *stop;
    atomic_long runs;
} treadmill;

/* Keeps its queue busy until told to stop. */
static int tread(void *arg) {
    treadmill *t = arg;
    t->runs++;
    return *t->stop ? 0 : fx_executor_execute(t->queue, tread, t);
}

TEST(a_busy_queue_of_any_priority_starves_nothing) {
    for (fx_priority busy = FX_PRIORITY_NORMAL; busy <= FX_PRIORITY_LOW; busy++) {
        fx_executor *parent = open_parent(1);
        atomic_bool stop = false;
        treadmill t = {make_queue(parent, queue_at(busy)), &stop, 0};
        for (int i = 0; i < 4; i++)
            assert_int_equal(fx_executor_execute(t.queue, tread, &t), 0);
        assert_int_equal(finish(submit_run(parent, do_nothing, NULL)), 0);
        for (fx_priority other = FX_PRIORITY_NORMAL; other <= FX_PRIORITY_LOW; other++) {
            fx_executor *sibling = make_queue(parent, queue_at(other));
            assert_int_equal(finish(submit_run(sibling, do_nothing, NULL)), 0);
            assert_int_equal(fx_executor_destroy(sibling), 0);
        }
        stop = true;
        assert_int_equal(fx_executor_await_idle(t.queue, KIT_PATIENCE), 0);
        assert_int_equal(fx_executor_destroy(t.queue), 0);
        close_parent();
    }
}

static void share_with_a_low_queue(fx_executor *parent) {
    atomic_bool stop = false;
    treadmill normal = {make_queue(parent, queue_at(FX_PRIORITY_NORMAL)), &stop, 0};
    treadmill low = {make_queue(parent, queue_at(FX_PRIORITY_LOW)), &stop, 0};
    gate g;
    gate_init(&g);
    occupy(parent, &g, 1);
    /* With one task waiting, a turn is one task. */
    assert_int_equal(fx_executor_execute(normal.queue, tread, &normal), 0);
    assert_int_equal(fx_executor_execute(low.queue, tread, &low), 0);
    gate_open(&g, 1);
    EVENTUALLY(low.runs >= 1000);
    stop = true;
    assert_int_equal(fx_executor_await_idle(parent, KIT_PATIENCE), 0);
    assert_in_range(normal.runs, 7 * low.runs, 9 * low.runs);
    fx_executor_destroy(normal.queue);
    fx_executor_destroy(low.queue);
}

TEST(a_low_queue_has_an_eighth_of_a_normal_ones_turns) {
    fx_executor *parent = open_parent(1);
    share_with_a_low_queue(parent);
    fx_executor *between = make_queue(parent, queue_at(FX_PRIORITY_LOW));
    share_with_a_low_queue(between);
    fx_executor_destroy(between);
    close_parent();
}

TEST(low_queues_that_nest_do_not_hold_up_a_task_on_an_idle_pool) {
    enum {
        DEEPEST = FX_MAX_QUEUE_DEPTH - 1 /* the parent may be a queue */
    };
    fx_executor *chain[DEEPEST + 1] = {open_parent(1)};
    for (int depth = 1; depth <= DEEPEST; depth++)
        chain[depth] = make_queue(chain[depth - 1], queue_at(FX_PRIORITY_LOW));
    for (int depth = DEEPEST; depth >= 1; depth--) {
        assert_int_equal(finish(submit_run(chain[depth], do_nothing, NULL)), 0);
        assert_int_equal(fx_executor_destroy(chain[depth]), 0);
    }
    close_parent();
}

static atomic_int batch_done;

static int read_batch_done(void *arg, void **result) {
    *result = (void *)(intptr_t)batch_done;
    return 0;
}

/* The backlog is the parent's own, or a sibling's that is in the middle of a turn. */
static void jump_backlog(bool in_sibling) {
    fx_executor *parent = open_parent(1), *high = make_queue(parent, queue_at(FX_PRIORITY_HIGH));
    fx_executor *sibling = make_queue(parent, queue_of(1, 4096));
    fx_executor *batch = in_sibling ? sibling : parent;
    for (int round = 0; round < 20; round++) {
        gate first, second;
        gate_init(&first);
        gate_init(&second);
        batch_done = 0;
        occupy(batch, &first, 1);
        assert_int_equal(fx_executor_execute(batch, gate_task, &second), 0);
        for (int i = 0; i < 1000; i++)
            assert_int_equal(fx_executor_execute(batch, count_up, &batch_done), 0);
        gate_open(&first, 1);
        gate_await(&second, 1);
        fx_future *check;
        assert_int_equal(fx_executor_submit(high, read_batch_done, NULL, &check), 0);
        gate_open(&second, 1);
        void *seen;
        assert_int_equal(fx_future_get(check, KIT_PATIENCE, &seen), 0);
        assert_int_equal((intptr_t)seen, 0);
        fx_future_release(check);
        assert_int_equal(fx_executor_await_idle(parent, KIT_PATIENCE), 0);
    }
    fx_executor_destroy(high);
    fx_executor_destroy(sibling);
    close_parent();
}

TEST(a_high_queue_goes_first_at_the_next_boundary) {
    jump_backlog(false);
    jump_backlog(true);
}

TEST(many_queues_are_small_and_take_none_of_the_parents_bound) {
    fx_executor *pool = make(sized(1, 1, 2));
    gate g;
    gate_init(&g);
    occupy(pool, &g, 1);
    size_t count = (size_t)kit_rounds(100000);
    fx_executor **queues = calloc(count, sizeof(fx_executor *));
    size_t before = mallinfo2().uordblks;
    for (size_t i = 0; i < count; i++)
        queues[i] = make_queue(pool, queue_of(1, 4096));
    assert_in_range(mallinfo2().uordblks - before, 0, 512 * count);
    atomic_int runs = 0;
    for (size_t i = 0; i < count; i++)
        assert_int_equal(fx_executor_execute(queues[i], count_up, &runs), 0);
    for (int i = 0; i < 2; i++)
        assert_int_equal(fx_executor_execute(pool, count_up, &runs), 0);
    assert_int_equal(fx_executor_execute(pool, count_up, &runs), -EAGAIN);
    gate_open(&g, 1);
    assert_int_equal(fx_executor_await_idle(pool, KIT_PATIENCE), 0);
    assert_int_equal(stats_of(pool).completed, count + 3);
    assert_int_equal(fx_executor_destroy(pool), 0);
    assert_int_equal(runs, count + 2);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(fx_executor_destroy(queues[i]), 0);
    free(queues);
}

static int check_and_change_rounding(void *unused) {
    return fegetround() == FE_TONEAREST ? fesetround(FE_UPWARD) : -EPROTO;
}

TEST(on_fibers_each_task_starts_in_its_carriers_floating_point_mode) {
    fx_executor *fibers = make_fibers(on_carriers(1)), *queue = make_queue(fibers, queue_of(1, 64));
    gate start;
    gate_init(&start);
    occupy(fibers, &start, 1);
    for (int i = 0; i < 20; i++)
        assert_int_equal(fx_executor_execute(queue, check_and_change_rounding, NULL), 0);
    gate_open(&start, 1);
    assert_int_equal(fx_executor_await_idle(queue, KIT_PATIENCE), 0);
    assert_int_equal(stats_of(queue).failed, 0);
    assert_int_equal(fx_executor_destroy(queue), 0);
    assert_int_equal(fx_executor_destroy(fibers), 0);
}

int main(void) {
    const struct CMUnitTest on_each[] = {
        cmocka_unit_test(a_serial_queue_keeps_each_submitters_order_and_never_overlaps),
        cmocka_unit_test(a_bulkhead_holds_only_its_share_of_the_threads),
        cmocka_unit_test(a_busy_queue_of_any_priority_starves_nothing),
        cmocka_unit_test(a_low_queue_has_an_eighth_of_a_normal_ones_turns),
        cmocka_unit_test(low_queues_that_nest_do_not_hold_up_a_task_on_an_idle_pool),
        cmocka_unit_test(a_high_queue_goes_first_at_the_next_boundary),
    };
    const struct CMUnitTest once[] = {
        cmocka_unit_test(on_fibers_each_task_starts_in_its_carriers_floating_point_mode),
        cmocka_unit_test(many_queues_are_small_and_take_none_of_the_parents_bound),
    };
    return RUN_ON_EACH_PARENT(on_each) + cmocka_run_group_tests(once, NULL, NULL);
}
