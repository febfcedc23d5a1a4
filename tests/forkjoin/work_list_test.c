/* A group as a work list: however its children come to be added, the stack stays shallow. */
#include "forkjoin/group_backlog.h"
#include "forkjoin/seat.h"
#include "tests/support/forkjoin_kit.h"

#include <fenv.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static fx_group list;
static _Thread_local int depth; /* children on this thread's stack */

static int add(fx_run_fn fn, void *arg) {
    CHECK(fx_group_fork(&list, fn, arg) == 0);
    return 0;
}

enum {
    SIDE = 300 /* the flood leaves several times FX_FRAMES cells waiting */
};
static atomic_char reached[SIDE * SIDE];
static char visits[SIDE * SIDE];

static int visit(void *arg) {
    CHECK(++depth == 1);
    long cell = (char *)arg - visits, row = cell / SIDE, column = cell % SIDE;
    long around[] = {row > 0 ? cell - SIDE : 0, column > 0 ? cell - 1 : 0,
                     row + 1 < SIDE ? cell + SIDE : 0, column + 1 < SIDE ? cell + 1 : 0};
    visits[cell]++;
    for (int i = 0; i < 4; i++)
        if (around[i] && !atomic_exchange(&reached[around[i]], 1))
            add(visit, &visits[around[i]]);
    depth--;
    return 0;
}

static int flood(void *pool) {
    fx_group_init(&list, pool);
    add(visit, visits);
    CHECK(fx_group_join(&list) == 0);
    for (int cell = 0; cell < SIDE * SIDE; cell++) {
        CHECK(visits[cell] == 1);
        visits[cell] = 0;
        reached[cell] = 0;
    }
    return 0;
}

TEST(a_flood_visits_each_cell_once_and_no_child_runs_inside_another) {
    FOR_EACH_POOL (pool) {
        flood(pool);
        assert_int_equal(fx_forkjoin_limit(pool, 2, flood, NULL), 0);
    }
}

TEST(so_does_one_in_a_pool_that_has_no_frames) {
    fx_forkjoin *pool = make_forkjoin(1);
    pid_t process = fork();
    if (process == 0)
        _exit(flood(pool));
    int status;
    assert_int_equal(waitpid(process, &status, 0), process);
    assert_int_equal(status, 0);
    end_forkjoin(pool);
}

static struct {
    fx_run_fn add_next;
    atomic_long started;
    long length;
} chain;

static int run_link(void *unused) {
    CHECK(++depth == 1);
    if (++chain.started < chain.length)
        chain.add_next(NULL);
    depth--;
    return 0;
}

static void run_chain(fx_forkjoin *pool, fx_run_fn add_next, long length) {
    chain.add_next = add_next;
    chain.started = 0;
    chain.length = length;
    fx_group_init(&list, pool);
    add(run_link, NULL);
    assert_int_equal(fx_group_join(&list), 0);
    assert_int_equal(chain.started, length);
}

static int add_directly(void *unused) {
    return add(run_link, NULL);
}

static int add_from_a_join(void *unused) {
    return fx_parallel_join(NULL, do_nothing, NULL, add_directly, NULL);
}

static int add_from_an_inner_child(void *unused) {
    fx_group inner;
    fx_group_init(&inner, NULL);
    fx_group_fork(&inner, add_directly, NULL);
    return fx_group_join(&inner);
}

static int add_beside_an_inner_group(void *unused) {
    fx_group inner;
    fx_group_init(&inner, NULL);
    fx_group_fork(&inner, do_nothing, NULL);
    add_directly(NULL);
    return fx_group_join(&inner);
}

static int add_from_another_thread(void *unused) {
    side_thread side;
    side_start(&side, add_directly, NULL);
    return side_join(&side);
}

TEST(a_chain_never_nests_whoever_adds_its_links) {
    FOR_EACH_POOL (pool) {
        run_chain(pool, add_directly, kit_rounds(100000));
        run_chain(pool, add_from_a_join, kit_rounds(10000));
        run_chain(pool, add_from_an_inner_child, kit_rounds(10000));
        run_chain(pool, add_beside_an_inner_group, kit_rounds(10000));
        run_chain(pool, add_from_another_thread, 20);
    }
}

static int add_for_a_thief(void *unused) {
    static _Thread_local char *highest;
    char *here = __builtin_frame_address(0);
    highest = MAX(highest, here);
    CHECK(highest - here < 16 << 10);
    long started = chain.started;
    add_directly(NULL);
    EVENTUALLY(chain.started > started);
    return 0;
}

TEST(nor_does_the_stack_grow_when_every_link_is_stolen) {
    for (int threads = 2; threads <= 3; threads++) {
        fx_forkjoin *pool = make_forkjoin(threads);
        run_chain(pool, add_for_a_thief, 300);
        end_forkjoin(pool);
    }
}

static int expect_upward(void *runs) {
    CHECK(fegetround() == FE_UPWARD);
    return count_up(runs);
}

static int add_a_crowd(void *runs) {
    fesetround(FE_UPWARD);
    for (int i = 0; i < 3 * FX_FRAMES; i++)
        add(expect_upward, runs);
    fesetround(FE_TONEAREST);
    return 0;
}

TEST(children_that_waited_without_a_frame_keep_their_floating_point_mode) {
    FOR_EACH_POOL (pool) {
        atomic_int runs = 0;
        fx_group_init(&list, pool);
        add(add_a_crowd, &runs);
        assert_int_equal(fx_group_join(&list), 0);
        assert_int_equal(runs, 3 * FX_FRAMES);
    }
}

static atomic_int crowd_runs;

static int add_this_many(void *count) {
    for (int i = 0; i < *(int *)count; i++)
        add(count_up, &crowd_runs);
    return 0;
}

TEST(and_all_run_whether_or_not_they_fill_their_last_block) {
    const int beyond[] = {0, 1, FX_BACKLOG_BLOCK - 1, FX_BACKLOG_BLOCK, FX_BACKLOG_BLOCK + 1};
    FOR_EACH_POOL (pool)
        for (size_t i = 0; i < sizeof beyond / sizeof *beyond; i++) {
            int count = FX_FRAMES + beyond[i];
            crowd_runs = 0;
            fx_group_init(&list, pool);
            add(add_this_many, &count);
            add(add_this_many, &count);
            assert_int_equal(fx_group_join(&list), 0);
            assert_int_equal(crowd_runs, 2 * count);
        }
}

static int add_a_crowd_then_fail(void *runs) {
    return add_a_crowd(runs) + 7;
}

TEST(and_are_dropped_when_the_group_stops) {
    fx_forkjoin *pool = make_forkjoin(1);
    atomic_int runs = 0;
    fx_group_init(&list, pool);
    add(add_a_crowd_then_fail, &runs);
    assert_int_equal(fx_group_join(&list), 7);
    assert_int_equal(runs, 0);
    end_forkjoin(pool);
}

static void add_a_meeting(size_t begin, size_t end, void *place) {
    add(meet, place);
}

TEST(and_run_in_parallel) {
    fx_forkjoin *pool = make_forkjoin(3);
    meeting place = {.expected = 3};
    fx_group_init(&list, pool);
    assert_int_equal(fx_parallel_for(pool, 0, 3, 1, add_a_meeting, &place), 0);
    assert_int_equal(fx_group_join(&list), 0);
    assert_int_equal(place.arrived, 3);
    end_forkjoin(pool);
}

/* A group in a random program, with its own count of children. */
typedef struct nest {
    fx_group group;
    struct nest *outer;
    int level;
    atomic_long added, ran;
} nest;

static atomic_long budget; /* of children. Each also takes its seed from it */

static int act_at_random(void *arg);

static void add_some(nest *to, long count) {
    for (; count > 0 && --budget > 0; count--) {
        to->added++;
        CHECK(fx_group_fork(&to->group, act_at_random, to) == 0);
    }
}

static void add_from_a_loop(size_t begin, size_t end, void *to) {
    add_some(to, 1);
}

static void join_nest(nest *self) {
    CHECK(fx_group_join(&self->group) == 0 && self->ran == self->added);
}

/* Has two groups open at once, and adds to the one around them meanwhile. */
static void open_nests(nest *outer, unsigned *seed) {
    nest inner[2] = {{.outer = outer, .level = outer->level + 1},
                     {.outer = outer, .level = outer->level + 1}};
    fx_group_init(&inner[0].group, NULL);
    fx_group_init(&inner[1].group, NULL);
    for (int i = 0; i < 4; i++)
        add_some(i == 2 ? outer : &inner[rand_r(seed) % 2], 1);
    for (int i = 0; i < 2; i++) {
        inner[0].added++;
        fx_group_fork_after(&inner[0].group, act_at_random, inner, &(fx_access)FX_WRITES(seed), 1);
    }
    int first = rand_r(seed) % 2;
    join_nest(&inner[first]);
    add_some(&inner[!first], 1);
    join_nest(&inner[!first]);
}

static int act_at_random(void *arg) {
    nest *own = arg;
    unsigned seed = (unsigned)--budget * 2654435761U;
    int choice = budget > 0 ? rand_r(&seed) % 16 : -1;
    if (choice == 0 && own->level < 4)
        open_nests(own, &seed);
    else if (choice == 1)
        fx_parallel_for(NULL, 0, 2, 1, add_from_a_loop, own);
    else if (choice == 2 && own->outer)
        add_some(own->outer, 2);
    else if (choice == 3)
        CHECK(FX_RUN(NULL, fib, 5) == 5);
    else if (choice >= 12)
        add_some(own, rand_r(&seed) % 1000 ? 2 : FX_FRAMES);
    own->ran++;
    return 0;
}

TEST(every_join_of_a_random_program_waits_for_exactly_its_children) {
    FOR_EACH_POOL (pool)
        for (long round = 1; round <= 4; round++) {
            nest root = {0};
            budget = kit_rounds(100000) + round;
            fx_group_init(&root.group, pool);
            add_some(&root, 1000);
            join_nest(&root);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flood_visits_each_cell_once_and_no_child_runs_inside_another),
        cmocka_unit_test(so_does_one_in_a_pool_that_has_no_frames),
        cmocka_unit_test(a_chain_never_nests_whoever_adds_its_links),
        cmocka_unit_test(nor_does_the_stack_grow_when_every_link_is_stolen),
        cmocka_unit_test(children_that_waited_without_a_frame_keep_their_floating_point_mode),
        cmocka_unit_test(and_all_run_whether_or_not_they_fill_their_last_block),
        cmocka_unit_test(and_are_dropped_when_the_group_stops),
        cmocka_unit_test(and_run_in_parallel),
        cmocka_unit_test(every_join_of_a_random_program_waits_for_exactly_its_children),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
