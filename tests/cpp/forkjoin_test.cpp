// Loops, reductions, the two-way invoke and groups.
#include "tests/cpp/kit.hpp"

#include <algorithm>
#include <array>
#include <climits>

TEST(a_loop_covers_its_range_once) {
    on_each_forkjoin([](fx::forkjoin &pool) {
        std::vector<int> seen(20000);
        fx::parallel_for(pool, 0, seen.size(), [&](size_t i) { seen[i]++; });
        fx::parallel_for(pool, -10000, 10000, [&](int i) { seen.data()[i + 10000]++; });
        auto in_sevens = [&](size_t from, size_t to) {
            CHECK(from % 7 == 0);
            std::for_each(&seen[from], seen.data() + to, [](int &n) { n++; });
        };
        fx::parallel_for(pool, 0, seen.size(), in_sevens, 7);
        CHECK(std::count(seen.begin(), seen.end(), 3) == 20000);
    });
}

template <class Begin, class End> static uint64_t length(Begin begin, End end) {
    std::atomic<uint64_t> total = 0;
    auto add = [&](auto from, auto to) { total += uint64_t(to) - uint64_t(from); };
    fx::parallel_for(begin, end, add, size_t{1} << 62);
    return total;
}

TEST(bounds_may_be_extreme_or_mixed) {
    CHECK(length(5, 5) == 0 && length(5, -5) == 0 && length(size_t{5}, -5) == 0);
    CHECK(length(int8_t{-128}, int8_t{127}) == 255 && length(SIZE_MAX - 3, SIZE_MAX) == 3);
    CHECK(length(INT_MIN, INT_MAX) == UINT_MAX && length(LONG_MIN, LONG_MAX) == ULONG_MAX);
    CHECK(error_from([] { length(-1, size_t{5}); }) == -EINVAL);
}

TEST(a_loop_throws_one_exception_and_skips_the_rest) {
    on_each_forkjoin([](fx::forkjoin &pool) {
        std::atomic<int> started = 0;
        auto inner = [&](int) {
            started++;
            throw oops("body");
        };
        auto outer = [&](int) { fx::parallel_for(0, 100, inner, 1); };
        CHECK(oops_from([&] { fx::parallel_for(pool, 0, 100, outer, 1); }) == "body");
        CHECK(started <= pool.parallelism() * pool.parallelism());
    });
}

using text = std::pair<std::string, counted>;

static text append_digit(text so_far, int i) {
    so_far.first += char('0' + i % 10);
    return so_far;
}

static text concatenate(text left, const text &right) {
    left.first += right.first;
    return left;
}

TEST(reductions_keep_their_order_and_their_values) {
    on_each_forkjoin([](fx::forkjoin &pool) {
        auto add = [](long sum, int i) { return sum + i; };
        CHECK(fx::parallel_reduce(pool, -5, 100000, 0L, add, std::plus<>()) == 4999949985);
        text serial;
        for (int i = 0; i < 3000; i++)
            serial = append_digit(std::move(serial), i);
        text joined = fx::parallel_reduce(pool, 0, 3000, text(), append_digit, concatenate, 7);
        CHECK(joined.first == serial.first);
        CHECK(fx::parallel_reduce(0, 0, joined, append_digit, concatenate).first == serial.first);
    });
}

TEST(a_reduction_may_work_in_place) {
    using histogram = std::array<int, 1000>;
    auto count = [](histogram &bins, size_t i) { bins[i % bins.size()]++; };
    auto merge = [](histogram &bins, const histogram &more) {
        std::transform(bins.begin(), bins.end(), more.begin(), bins.begin(), std::plus<>());
    };
    histogram bins = fx::parallel_reduce(0U, 50000U, histogram{}, count, merge, 999);
    CHECK(std::count(bins.begin(), bins.end(), 50) == 1000);
}

TEST(a_reduction_that_throws_or_is_cancelled_frees_its_values) {
    on_each_forkjoin([](fx::forkjoin &pool) {
        auto reduce = [&](auto fold, auto combine) {
            fx::parallel_reduce(pool, 0, 500, text(), fold, combine, 5);
        };
        auto bad_fold = [](const text &t, int i) { return i == 300 ? throw oops("fold") : t; };
        auto bad_combine = [](const text &, const text &) -> text { throw oops("combine"); };
        CHECK(oops_from([&] { reduce(bad_fold, concatenate); }) == "fold");
        CHECK(oops_from([&] { reduce(append_digit, bad_combine); }) == "combine");
        fx::group group(pool);
        group.fork([&] { reduce([&](text t, int) { return group.cancel(), t; }, concatenate); });
        CHECK(error_from([&] { group.join(); }) == -ECANCELED);
    });
}

static long fib(int n) {
    if (n < 2)
        return n;
    auto [a, b] = fx::parallel_invoke([=] { return fib(n - 1); }, [=] { return fib(n - 2); });
    return a + b;
}

TEST(invoke_gives_both_results_or_the_first_exception) {
    CHECK(fib(20) == 6765);
    on_each_forkjoin([](fx::forkjoin &pool) {
        int target = 0;
        auto make = [] { return std::make_unique<counted>(); };
        auto both = fx::parallel_invoke(pool, make, [&]() -> int & { return target; });
        CHECK(both.first && &both.second == &target);
        CHECK(fx::parallel_invoke(
                  pool, [] {}, make)
                  .second);
        auto left = [] { throw oops("left"); };
        auto right = [] { throw oops("right"); };
        CHECK(oops_from([&] { fx::parallel_invoke(pool, make, right); }) == "right");
        CHECK(oops_from([&] { fx::parallel_invoke(pool, left, right); }) == "left");
    });
}

static void spread(fx::group &group, std::atomic<int> &nodes, int depth) {
    nodes++;
    for (int i = 0; i < 2 && depth > 0; i++)
        group.fork([&, depth, token = counted()] { spread(group, nodes, depth - 1); });
}

TEST(a_group_is_a_work_list) {
    on_each_forkjoin([](fx::forkjoin &pool) {
        std::atomic<int> nodes = 0;
        fx::group group(pool);
        spread(group, nodes, 12);
        group.join();
        CHECK(nodes == 8191 && counted::alive == 0);
        CHECK(error_from([&] { group.fork([token = counted()] {}); }) == -EINVAL);
    });
}

TEST(a_long_loop_of_forks_keeps_few_captures) {
    fx::forkjoin pool(1);
    fx::group group(pool);
    for (int i = 0; i < 100000; i++)
        group.fork([token = counted()] {});
    CHECK(counted::alive < 50000);
    group.join();
}

TEST(a_group_that_stops_destroys_its_captures_and_later_exceptions) {
    on_each_forkjoin([](fx::forkjoin &pool) {
        fx::group group(pool);
        for (int i = 0; i < 500; i++) {
            group.fork([token = counted()] { throw oops("child"); });
            group.fork([] { throw oops("child"); });
        }
        CHECK(oops_from([&] { group.join(); }) == "child" && counted::alive == 0);
        fx::group cancelled(pool);
        cancelled.fork([&] {
            cancelled.cancel();
            CHECK(fx::group::stopped() && !cancelled.fork([token = counted()] {}));
            throw oops("after the cancel");
        });
        CHECK(error_from([&] { cancelled.join(); }) == -ECANCELED && counted::alive == 0);
    });
}

TEST(dependencies_give_the_serial_result) {
    on_each_forkjoin([](fx::forkjoin &pool) {
        for (int failing : {-1, 0, 7000}) {
            int count = 0, copy = 0;
            fx::group group(pool);
            for (int i = 0; i < 10000; i++)
                group.fork_after({fx::writes(count)}, [&, i, token = counted()] {
                    if (i == failing)
                        throw oops("node");
                    CHECK(count++ == i);
                });
            group.fork_after(std::vector{fx::reads(count), fx::writes(copy)},
                             [&] { copy = count; });
            CHECK(oops_from([&] { group.join(); }) == (failing < 0 ? "" : "node"));
            CHECK(copy == (failing < 0 ? 10000 : 0) && counted::alive == 0);
        }
    });
}

static void leave_a_failed_group(fx::forkjoin_ref pool) {
    {
        fx::group group(pool);
        while (group.fork([token = counted()] { throw oops("unjoined"); })) {
        }
    }
    CHECK(take_reports() == messages{"unjoined"});
}

TEST(a_group_left_without_a_join_reports_its_exception) {
    on_each_forkjoin([](fx::forkjoin &pool) { leave_a_failed_group(pool); });
}

TEST(a_group_reports_to_a_pool_whose_executor_is_shut_down) {
    on_each_forkjoin([](fx::forkjoin &pool) {
        auto last_task = pool.executor().submit([&] {
            pool.executor().shutdown();
            leave_a_failed_group({});
        });
        last_task.get();
        pool.executor().shutdown_now();
        CHECK(pool.executor().await_termination());
        leave_a_failed_group(pool);
    });
}
