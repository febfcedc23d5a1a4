// then() and recover().
#include "tests/cpp/kit.hpp"

TEST(steps_pass_typed_results_along) {
    on_each_executor([](fx::executor_ref pool) {
        int target = 0;
        auto last = pool.submit([] {})
                        .then([] { return 3; })
                        .then(pool, [](int n) { return std::make_unique<int>(n + 1); })
                        .recover([](const std::exception_ptr &) { return nullptr; })
                        .then([token = counted()](std::unique_ptr<int> n) { return aligned(*n); })
                        .then(pool, [&](const aligned &a) -> int & { return target = a.value; })
                        .then([](int &same) { return &same; });
        CHECK(last.get() == &target && target == 4);
    });
}

TEST(an_exception_skips_steps_until_one_recovers) {
    on_each_executor([](fx::executor_ref pool) {
        auto skipped = [token = counted()](int n) {
            CHECK(false);
            return std::to_string(n);
        };
        auto fail = [] { return true ? throw oops("first") : 0; };
        CHECK(oops_from([&] { pool.submit(fail).then(skipped).get(); }) == "first");
        auto recovered = pool.submit(fail).then(pool, skipped).recover([](std::exception_ptr e) {
            return oops_from([&] { std::rethrow_exception(std::move(e)); });
        });
        CHECK(recovered.get() == "first");
        auto failing_step = pool.submit([] {}).then(pool, fail);
        CHECK(oops_from([&] { failing_step.get(); }) == "first");
    });
}

TEST(an_exception_at_the_end_of_a_dropped_chain_is_reported_once) {
    fx::executor(logged(1)).submit([] { throw oops("dropped"); }).then([] {}).then([] {});
    CHECK(take_reports() == messages{"dropped"});
}

TEST(steps_that_never_run_are_destroyed) {
    fx::executor pool(logged(1)), closed(logged(1));
    closed.shutdown();
    auto never = [token = counted()] { CHECK(false); };
    auto refused = pool.submit([] {}).then(closed, never);
    CHECK(error_from([&] { refused.get(); }) == -ESHUTDOWN);
    CHECK(error_from([&] { refused.then(never); }) == -EINVAL);
    auto first = pool.schedule(1h, [] {}), second = pool.schedule(1h, [] {});
    CHECK(first.then(never).cancel() && !first.valid() && first.cancel());
    second.cancel_after(1us);
    CHECK(error_from([&] { second.then(never).get(); }) == -ECANCELED);
}

TEST(a_long_chain_uses_no_stack) {
    fx::executor pool(logged(1));
    std::optional<blocker> busy(pool);
    auto chain = pool.submit([]() -> std::string { throw oops("far"); });
    for (int i = 0; i < 100000; i++)
        chain = chain.then([](std::string text) { return text; });
    busy.reset();
    CHECK(oops_from([&] { chain.get(); }) == "far");
}
