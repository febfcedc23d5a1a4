// Lambdas on executors: their results, their exceptions, and their captures on every fate.
#include "tests/cpp/kit.hpp"

#include <array>

static int seven() {
    return 7;
}

TEST(results_keep_their_types) {
    on_each_executor([](fx::executor_ref pool) {
        int target = 0;
        pool.submit([&] { target = 1; }).get();
        CHECK(target == 1);
        CHECK(pool.submit(seven).get() == 7);
        CHECK(pool.submit([] { return -0.25; }).get() == -0.25);
        CHECK(&pool.submit([&]() -> int & { return target; }).get() == &target);
        CHECK(&pool.submit([&]() -> const int & { return target; }).get() == &target);
        CHECK(pool.submit([] { return std::string(99, 'x'); }).get() == std::string(99, 'x'));
        auto move_only = [p = std::make_unique<int>(3)]() mutable { return std::move(p); };
        CHECK(*pool.submit(std::move(move_only)).get() == 3);
        auto over_aligned = [a = aligned(4)] { return aligned(a.value + a.is_aligned()); };
        CHECK(pool.submit(over_aligned).get().value == 5);
    });
}

template <size_t Size> static void check_capture(fx::executor_ref pool) {
    std::array<char, Size> bytes;
    bytes.fill('c');
    CHECK(pool.submit([bytes] { return bytes; }).get() == bytes);
}

TEST(captures_may_be_of_any_size) {
    fx::executor pool(1);
    check_capture<3>(pool);
    check_capture<8>(pool);
    check_capture<9>(pool);
    check_capture<100>(pool);
    check_capture<5000>(pool);
}

TEST(captures_are_gone_when_the_future_ends) {
    fx::executor pool(1);
    auto done = pool.submit([token = counted()] {});
    CHECK(done.wait(fx::forever) && done.ready() && counted::alive == 0);
}

TEST(an_exception_travels_to_the_get) {
    on_each_executor([](fx::executor_ref pool) {
        CHECK(oops_from([&] { pool.submit([] { throw oops("small"); }).get(); }) == "small");
        auto large = pool.submit([token = counted()]() -> std::string { throw oops("large"); });
        CHECK(oops_from([&] { large.get(); }) == "large");
        CHECK(!large.valid() && error_from([&] { large.get(); }) == -EINVAL);
        int caught = 0;
        try {
            pool.submit([] { throw 42; }).get();
        } catch (int thrown) {
            caught = thrown;
        }
        CHECK(caught == 42);
    });
}

TEST(an_unread_exception_is_reported_with_its_message) {
    on_each_executor([](fx::executor_ref pool) {
        pool.execute([] { throw oops("small"); });
        CHECK(pool.await_idle() && take_reports() == messages{"small"});
        pool.execute([token = counted()] { throw oops("large"); });
        CHECK(pool.await_idle() && take_reports() == messages{"large"});
        pool.submit([] { throw oops("waited for"); }).wait(fx::forever);
        CHECK(pool.await_idle() && take_reports() == messages{"waited for"});
        CHECK(counted::alive == 0);
    });
}

TEST(a_handler_can_have_the_exception_itself) {
    std::exception_ptr seen;
    fx_executor_config config = logged(1);
    config.context = &seen;
    config.on_failure = [](const fx_failure *failure, void *context) {
        *static_cast<std::exception_ptr *>(context) = fx::exception_of(*failure);
    };
    fx::executor(config).execute([] { throw oops("kept"); });
    CHECK(oops_from([&] { std::rethrow_exception(seen); }) == "kept");
}

TEST(many_failures_keep_their_own_exceptions) {
    fx::executor pool(logged(2));
    std::vector<fx::future<void>> futures(3000);
    for (size_t i = 0; i < futures.size(); i++)
        futures[i] = pool.submit([i] { throw oops(std::to_string(i)); });
    for (size_t i = 0; i < futures.size(); i++)
        CHECK(oops_from([&] { futures[i].get(); }) == std::to_string(i));
}

TEST(a_failure_that_c_code_reads_frees_its_exception) {
    fx::executor pool(logged(1));
    auto failed = pool.submit([] { throw oops("read in C"); });
    CHECK(fx_future_get(failed.native(), FX_FOREVER, nullptr) == FX_FAILED);
}

TEST(a_get_that_times_out_can_be_repeated) {
    fx::executor pool(1);
    std::optional<blocker> busy(pool);
    auto later = pool.submit(seven);
    CHECK(!later.ready() && !later.wait(1us));
    CHECK(error_from([&] { later.get(1us); }) == -ETIMEDOUT);
    busy.reset();
    CHECK(later.get(std::chrono::hours::max()) == 7);
}

TEST(a_cancelled_task_stops_without_a_report) {
    on_each_executor([](fx::executor_ref pool) {
        fx::latch started(1);
        auto sleeper = pool.submit([&, token = counted()] {
            started.count_down();
            fx::sleep(fx::forever);
        });
        CHECK(started.wait() && sleeper.cancel());
        CHECK(error_from([&] { sleeper.get(); }) == -ECANCELED && pool.await_idle());
    });
}

TEST(an_exception_that_loses_to_a_cancel_is_reported) {
    fx::latch started(1), cancelled(1);
    fx::executor pool(logged(1));
    auto late = pool.submit([&] {
        started.count_down();
        cancelled.wait();
        throw oops("late");
    });
    CHECK(started.wait() && late.cancel(false));
    cancelled.count_down();
    CHECK(pool.await_idle() && take_reports() == messages{"late"});
}

static auto never_runs() {
    return [token = counted()] { CHECK(false); };
}

// One thread, and room for one task.
static fx::executor cramped(fx_rejection rejection) {
    fx_executor_config config = logged(1);
    config.queue_capacity = 1;
    config.rejection = rejection;
    return fx::executor(config);
}

TEST(captures_are_destroyed_when_refused_or_cancelled) {
    fx::executor pool = cramped(FX_REJECT_ABORT);
    blocker busy(pool);
    auto waiting = pool.submit(never_runs());
    CHECK(error_from([&] { pool.execute(never_runs()); }) == -EAGAIN);
    CHECK(error_from([&] { pool.submit(never_runs()); }) == -EAGAIN);
    CHECK(error_from([&] { pool.submit_timed(1us, never_runs()); }) == -ETIMEDOUT);
    CHECK(counted::alive == 1 && waiting.cancel());
    waiting = {};
    CHECK(counted::alive == 0);
}

TEST(captures_are_destroyed_when_discarded_or_shut_down) {
    for (fx_rejection rejection : {FX_REJECT_DISCARD, FX_REJECT_DISCARD_OLDEST}) {
        fx::executor pool = cramped(rejection);
        blocker busy(pool);
        for (int i = 0; i < 3; i++)
            pool.execute(never_runs());
        CHECK(counted::alive == 1);
        auto timer = pool.schedule(1h, never_runs());
        pool.shutdown_now();
        CHECK(error_from([&] { timer.get(); }) == -ECANCELED);
        CHECK(error_from([&] { pool.execute(never_runs()); }) == -ESHUTDOWN);
    }
}

TEST(whoever_is_shown_an_unstarted_lambda_may_run_it) {
    int runs = 0;
    fx::executor pool(logged(1));
    blocker busy(pool);
    pool.execute([&, token = counted()] { runs++; });
    pool.execute([&, token = counted()] { runs++; }, "named");
    auto run = [](const fx_task *task, void *) { CHECK(task->cleanup && !task->run(task->arg)); };
    CHECK(fx_executor_shutdown_now(pool.native(), run, nullptr) == 0);
    CHECK(runs == 2 && counted::alive == 0);
}

TEST(a_caller_that_runs_a_task_is_not_thrown_its_exception) {
    fx::executor pool = cramped(FX_REJECT_CALLER_RUNS);
    blocker busy(pool);
    pool.execute([] {});
    pool.execute([] { throw oops("small"); });
    pool.execute([token = counted()] { throw oops("large"); });
    CHECK(take_reports() == messages{"small", "large"} && counted::alive == 0);
}

TEST(a_rejection_handler_may_run_a_lambda) {
    fx_executor_config config = logged(1);
    config.rejection = FX_REJECT_CUSTOM;
    config.on_reject = [](fx_executor *, const fx_task *task, void *) {
        return task->run(task->arg);
    };
    fx::executor pool(config);
    pool.shutdown();
    int runs = 0;
    pool.execute([&, token = counted()] { runs++; });
    CHECK(runs == 1 && counted::alive == 0);
}

TEST(a_queue_keeps_its_order_and_destroys_what_it_drops) {
    fx::executor pool(logged(2));
    fx::queue outer(pool), serial(outer, 1);
    int next = 0;
    for (int i = 0; i < 1000; i++)
        serial.execute([&, i, token = counted()] { CHECK(next++ == i); });
    CHECK(serial.submit([&] { return next; }).get() == 1000);
    blocker busy(serial);
    serial.execute(never_runs());
    serial.shutdown_now();
    CHECK(error_from([&] { serial.execute(never_runs()); }) == -ESHUTDOWN);
}

// Or a lambda that captured a queue by value would get a new one, and wait for that when destroyed.
static_assert(!std::is_constructible_v<fx::queue, fx::queue &>);
static_assert(std::is_nothrow_move_constructible_v<fx::queue> &&
              std::is_nothrow_move_assignable_v<fx::queue>);

TEST(a_queue_on_a_queue_waits_for_its_parent) {
    fx::executor pool(logged(2));
    fx::queue outer(pool), inner(outer, 1);
    std::optional<blocker> busy(outer);
    auto task = inner.submit([] {});
    CHECK(!task.wait(1ms));
    busy.reset();
    task.get();
}

TEST(errors_name_their_cause) {
    std::string text;
    try {
        fx::executor pool(-5);
    } catch (const std::system_error &thrown) {
        CHECK(thrown.code() == std::errc::invalid_argument);
        text = thrown.what();
    }
    CHECK(text.find("core_threads") != std::string::npos);
}

TEST(an_executor_can_be_moved) {
    fx::executor first(1);
    auto done = first.schedule(1us, seven);
    fx::executor second = std::move(first);
    // NOLINTNEXTLINE(bugprone-use-after-move)
    CHECK(error_from([&] { first.execute([] {}); }) == -EINVAL && done.get() == 7);
    second = fx::fiber_executor(1);
    CHECK(second.submit(seven).get() == 7);
    second.shutdown();
    CHECK(second.await_termination());
}

TEST(blocking_calls_return_and_throw) {
    fx::executor threads(logged(1));
    fx::fiber_executor fibers(1);
    auto caller = [&] {
        CHECK(*fx::call_blocking(threads, [] { return std::make_unique<int>(2); }) == 2);
        CHECK(error_from([&] { fx::call_blocking(fibers, seven); }) == -EINVAL);
        fx::call_blocking(threads, [] { throw oops("blocked"); });
    };
    CHECK(oops_from([&] { fibers.submit(caller).get(); }) == "blocked");
}

TEST(fibers_that_wait_in_handlers_rethrow_their_own_exceptions) {
    fx::latch all_caught(20);
    fx::fiber_executor fibers(1);
    std::vector<fx::future<void>> futures(20);
    for (size_t i = 0; i < futures.size(); i++)
        futures[i] = fibers.submit([&, i] {
            try {
                fibers.submit([i] { throw oops(std::to_string(i)); }).get();
            } catch (...) {
                all_caught.count_down();
                all_caught.wait();
                throw;
            }
        });
    for (size_t i = 0; i < futures.size(); i++)
        CHECK(oops_from([&] { futures[i].get(); }) == std::to_string(i));
}

TEST(context_follows_a_task) {
    static fx::context<std::pair<int, counted>> request;
    on_each_executor([](fx::executor_ref pool) {
        request.set({5, {}});
        auto seen = pool.submit([] { return request.get()->first; });
        request.unset();
        CHECK(seen.get() == 5 && !request.get());
    });
}
