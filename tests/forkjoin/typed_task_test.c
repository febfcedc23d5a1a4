/* The task macros. */
#include "forkjoin/seat.h"
#include "tests/support/forkjoin_kit.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(a_task_from_another_file_gives_the_serial_result) {
    FOR_EACH_POOL (pool)
        for (int n = 0; n <= 24; n++)
            assert_int_equal(FX_RUN(pool, fib, n), plain_fib(n));
}

typedef struct {
    char text[FX_TASK_BYTES];
} largest;

FX_TASK(int, seven) {
    return 7;
}

FX_TASK(long double, mix, char, a, const double, b, short, c, long double, d, const char *, e,
        fx_run_fn, f) {
    return a + b + c + d + (long double)strlen(e) + f(NULL);
}

FX_TASK(largest, shout, largest, quiet) {
    quiet.text[0] = 'H';
    quiet.text[FX_TASK_BYTES - 1]++;
    return quiet;
}

FX_VOID_TASK(arrive, meeting *, place) {
    meet(place);
}

/* The oldest fork is stolen last of all only if the others were stolen too. */
FX_VOID_TASK(fork_every_shape, int, threads) {
    meeting place = {.expected = 2};
    largest quiet = {"hello"};
    FX_FORK(none, seven);
    FX_FORK(six, mix, 1, 0.5, 2, 0.25L, "four", do_nothing);
    FX_FORK(big, shout, quiet);
    if (threads == 2) {
        FX_FORK(last, arrive, &place);
        meet(&place);
        FX_JOIN(last);
    }
    largest loud = FX_JOIN(big);
    CHECK(strcmp(loud.text, "Hello") == 0 && loud.text[FX_TASK_BYTES - 1] == 1);
    CHECK(FX_JOIN(six) == 7.75L);
    CHECK(FX_JOIN(none) == 7);
}

TEST(arguments_and_results_of_every_shape_arrive_stolen_or_not) {
    FOR_EACH_POOL (pool)
        FX_RUN(pool, fork_every_shape, fx_forkjoin_parallelism(pool));
}

FX_DECLARE_VOID_TASK(mark_odd, char *, cells, int, count);

FX_VOID_TASK(mark_even, char *, cells, int, count) {
    if (count == 1) {
        ++*cells;
        return;
    }
    FX_FORK(low, mark_odd, cells, count / 2);
    FX_CALL(mark_odd, cells + count / 2, count - count / 2);
    FX_JOIN(low);
}

FX_DEFINE_VOID_TASK(mark_odd, char *, cells, int, count) {
    FX_FORK(all, mark_even, cells, count);
    FX_JOIN(all);
}

TEST(tasks_may_recurse_mutually) {
    FOR_EACH_POOL (pool) {
        char cells[20000] = {0};
        FX_RUN(pool, mark_even, cells, sizeof cells);
        for (size_t i = 0; i < sizeof cells; i++)
            assert_int_equal(cells[i], 1);
    }
}

FX_TASK(long, oldest_first, int, n) {
    if (n < 2)
        return n;
    FX_FORK(left, oldest_first, n - 1);
    FX_FORK(right, oldest_first, n - 2);
    return FX_JOIN(left) + FX_JOIN(right);
}

TEST(two_joins_may_share_an_expression) {
    FOR_EACH_POOL (pool)
        assert_int_equal(FX_RUN(pool, oldest_first, 24), plain_fib(24));
}

/* Forks and joins in a random order, and returns the number of tasks that ran. */
FX_TASK(long, shuffle, unsigned, seed, long, budget, atomic_long *, runs) {
    enum {
        SLOTS = 6
    };
    FX_HANDLE(shuffle) children[SLOTS];
    long expected[SLOTS] = {0}, total = 1;
    atomic_fetch_add(runs, 1);
    for (long left = budget - 1; total < budget;) {
        int slot = rand_r(&seed) % SLOTS;
        if (expected[slot]) {
            CHECK(FX_JOIN_AT(children[slot], shuffle) == expected[slot]);
            total += expected[slot];
            expected[slot] = 0;
        } else if (left > 0) {
            expected[slot] = rand_r(&seed) % (left / 3 + 1) + 1;
            left -= expected[slot];
            FX_FORK_AT(children[slot], shuffle, (unsigned)rand_r(&seed), expected[slot], runs);
        }
    }
    return total;
}

TEST(forks_may_be_joined_in_any_order_and_each_runs_once) {
    FOR_EACH_POOL (pool)
        for (unsigned seed = 0; seed < (unsigned)kit_rounds(100); seed++) {
            atomic_long runs = 0;
            assert_int_equal(FX_RUN(pool, shuffle, seed, 5000, &runs), 5000);
            assert_int_equal(runs, 5000);
        }
}

FX_TASK(long, fan_out, long, count, bool, oldest_first) {
    FX_HANDLE(oldest_first) *children = malloc((size_t)count * sizeof *children);
    for (long i = 0; i < count; i++)
        FX_FORK_AT(children[i], oldest_first, (int)(i % 7));
    long sum = 0;
    for (long i = 0; i < count; i++) {
        long child = oldest_first ? i : count - 1 - i;
        sum += FX_JOIN_AT(children[child], oldest_first) == plain_fib((int)(child % 7));
    }
    free(children);
    return sum;
}

TEST(a_task_may_fork_more_children_than_there_are_frames) {
    long counts[] = {FX_FRAMES - 1, FX_FRAMES, FX_FRAMES + 1, 3 * FX_FRAMES};
    FOR_EACH_POOL (pool)
        for (int i = 0; i < 8; i++) {
            assert_int_equal(FX_RUN(pool, fan_out, counts[i / 2], i % 2), counts[i / 2]);
            assert_int_equal(FX_RUN(pool, fib, 12), 144);
        }
}

FX_VOID_TASK(reuse_frames_then_meet, meeting *, place) {
    FX_FORK(long_lived, seven);
    for (int i = 0; i < 2 * FX_FRAMES; i++) {
        FX_FORK(first, seven);
        FX_FORK(second, seven);
        CHECK(FX_JOIN(first) == 7);
        CHECK(FX_JOIN(second) == 7);
    }
    FX_FORK(other, arrive, place);
    meet(place);
    FX_JOIN(other);
    CHECK(FX_JOIN(long_lived) == 7);
}

TEST(joins_out_of_order_use_up_no_frames) {
    fx_forkjoin *pool = make_forkjoin(2);
    FX_RUN(pool, reuse_frames_then_meet, &(meeting){.expected = 2});
    end_forkjoin(pool);
}

FX_TASK(int, leave_early, bool, early) {
    FX_FORK(child, seven);
    return early ? 0 : FX_JOIN(child);
}

FX_TASK(int, join_twice, bool, twice) {
    FX_FORK(child, seven);
    int first = FX_JOIN(child);
    return twice ? FX_JOIN(child) : first;
}

static void expect_abort(bool twice, const char *message) {
    int pipe_ends[2], status;
    assert_int_equal(pipe(pipe_ends), 0);
    fx_forkjoin *pool = make_forkjoin(1);
    pid_t child = fork();
    if (child == 0) {
        dup2(pipe_ends[1], STDERR_FILENO);
        _exit(twice ? FX_RUN(pool, join_twice, true) : FX_RUN(pool, leave_early, true));
    }
    close(pipe_ends[1]);
    char text[200] = "";
    assert_true(read(pipe_ends[0], text, sizeof text - 1) > 0);
    waitpid(child, &status, 0);
    close(pipe_ends[0]);
    end_forkjoin(pool);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    assert_non_null(strstr(text, message));
}

TEST(returning_with_a_fork_unjoined_stops_with_a_message) {
    expect_abort(false, "leave_early returned without joining");
}

TEST(joining_twice_stops_with_a_message) {
    expect_abort(true, "seven was joined twice");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_task_from_another_file_gives_the_serial_result),
        cmocka_unit_test(arguments_and_results_of_every_shape_arrive_stolen_or_not),
        cmocka_unit_test(tasks_may_recurse_mutually),
        cmocka_unit_test(two_joins_may_share_an_expression),
        cmocka_unit_test(forks_may_be_joined_in_any_order_and_each_runs_once),
        cmocka_unit_test(a_task_may_fork_more_children_than_there_are_frames),
        cmocka_unit_test(joins_out_of_order_use_up_no_frames),
        cmocka_unit_test(returning_with_a_fork_unjoined_stops_with_a_message),
        cmocka_unit_test(joining_twice_stops_with_a_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
