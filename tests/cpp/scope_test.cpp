// Scopes and races.
#include "tests/cpp/kit.hpp"

TEST(results_outlive_their_scope_but_captures_do_not) {
    on_each_executor([](fx::executor_ref pool) {
        fx::future<int> number;
        fx::future<std::string> text;
        fx::future<aligned> wide;
        {
            fx::scope scope(pool);
            number = scope.fork([token = counted()] { return 1; });
            text = scope.fork([token = counted()] { return std::string(50, 't'); });
            wide = scope.fork([a = aligned(2)] { return aligned(a.value + a.is_aligned()); });
            scope.join();
        }
        CHECK(counted::alive == 0 && number.get() == 1 && wide.get().value == 3);
        auto length = text.recover([](auto) { return ""; }).then(pool, &std::string::size);
        CHECK(length.get() == 50);
    });
}

namespace {

counted make_counted() {
    return {};
}

const counted &pass_on(const counted &input) {
    return input;
}

counted never_recovers(const std::exception_ptr &) {
    return CHECK(false), counted();
}

// How many results outlive the scope, when only the future that `follow` returns is kept.
template <class Follow> int results_kept(fx::executor_ref pool, Follow follow) {
    auto last = [&] {
        fx::scope scope(pool);
        auto followed = follow(scope.fork(make_counted));
        scope.join();
        return followed;
    }();
    CHECK(last.wait(fx::forever) && pool.await_idle());
    int kept = counted::alive;
    last = {};
    CHECK(counted::alive == 0);
    return kept;
}

} // namespace

TEST(a_subtasks_result_lasts_as_long_as_steps_pass_it_on) {
    on_each_executor([](fx::executor_ref pool) {
        auto kept = [&](auto follow) { return results_kept(pool, follow); };
        auto address = [](const counted &input) { return &input; };
        CHECK(kept([](auto f) { return f.then(pass_on); }) == 1);
        CHECK(kept([&](auto f) { return f.then(address); }) == 1);
        CHECK(kept([&](auto f) { return f.then(pool, pass_on).then(pass_on); }) == 1);
        CHECK(kept([](auto f) { return f.recover(never_recovers).recover(never_recovers); }) == 1);
        CHECK(kept([](auto f) { return f.recover(never_recovers).then(pass_on).then(pass_on); }) ==
              1);
        CHECK(kept([](auto f) { return f.then([](const counted &) { return 1; }); }) == 0);
    });
}

TEST(both_the_join_and_the_future_throw_a_subtasks_exception) {
    on_each_executor([](fx::executor_ref pool) {
        fx::scope scope(pool);
        scope.fork([token = counted()] { fx::sleep(fx::forever); });
        auto failed = scope.fork([] { throw oops("subtask"); });
        CHECK(oops_from([&] { scope.join(); }) == "subtask");
        CHECK(oops_from([&] { failed.get(); }) == "subtask");
        scope.fork([token = counted()] { return CHECK(false), std::string(); });
    });
}

TEST(leaving_a_scope_waits_for_bodies_that_borrow) {
    on_each_executor([](fx::executor_ref pool) {
        fx::latch started(1);
        bool ended = false;
        auto leave = [&] {
            fx::scope scope(pool);
            scope.fork([&, token = counted()] {
                started.count_down();
                CHECK(error_from([] { fx::sleep(fx::forever); }) == -EINTR && fx::interrupted());
                fx::shield([] { fx::sleep(1ms); });
                ended = true;
            });
            started.wait();
            throw oops("owner");
        };
        CHECK(oops_from(leave) == "owner" && ended);
    });
}

TEST(exceptions_that_no_join_throws_are_reported) {
    fx::executor pool(logged(2));
    {
        fx::scope scope(pool, FX_SCOPE_AWAIT_ALL);
        scope.fork([] { throw oops("unread"); });
        scope.join();
    }
    CHECK(pool.await_idle() && take_reports() == messages{"unread"});
}

TEST(a_scope_times_out_and_refuses) {
    fx::executor pool(logged(1));
    fx::scope timed(pool, 1ms), late(pool);
    timed.fork([] { fx::sleep(fx::forever); });
    CHECK(error_from([&] { timed.join(); }) == -ETIMEDOUT);
    pool.shutdown();
    CHECK(error_from([&] { late.fork([token = counted()] {}); }) == -ESHUTDOWN);
    CHECK(counted::alive == 0);
}

TEST(subtasks_may_fork) {
    on_each_executor([](fx::executor_ref pool) {
        std::atomic<int> leaves = 0;
        fx::scope scope(pool);
        for (int i = 0; i < 8; i++)
            scope.fork([&] {
                for (int j = 0; j < 8; j++)
                    scope.fork([&, token = counted()] { leaves++; });
            });
        scope.join();
        CHECK(leaves == 64);
    });
}

TEST(a_race_gives_its_winner_or_an_exception) {
    on_each_executor([](fx::executor_ref pool) {
        fx::race<std::string> won(pool);
        won.fork([] { return fx::sleep(fx::forever), "slow"; });
        won.fork([] { return "quick"; });
        CHECK(won.join() == "quick");
        fx::race<int> lost(pool);
        lost.fork([]() -> int { throw oops("none"); });
        CHECK(oops_from([&] { lost.join(); }) == "none");
    });
}
