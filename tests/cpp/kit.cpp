#include "tests/cpp/kit.hpp"

#include <csetjmp>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

extern "C" {
#include <cmocka.h>
}

namespace {

std::mutex reports_lock;
messages reports;

std::vector<CMUnitTest> &tests() {
    static std::vector<CMUnitTest> all;
    return all;
}

int check_nothing_is_left(void **) {
    CHECK(counted::alive == 0);
    CHECK(take_reports().empty());
    return 0;
}

} // namespace

bool add_test(const char *name, void (*test)(void **)) {
    tests().push_back({name, test, nullptr, check_nothing_is_left, nullptr});
    return true;
}

void check_failed(const char *condition, const char *file, int line) {
    std::fprintf(stderr, "%s:%d: check failed: %s\n", file, line, condition);
    std::abort();
}

void log_failure(const fx_failure *failure, void *) {
    std::lock_guard hold(reports_lock);
    reports.emplace_back(failure->message ? failure->message : std::to_string(failure->error));
}

messages take_reports() {
    std::lock_guard hold(reports_lock);
    return std::exchange(reports, {});
}

fx_executor_config logged(int threads) {
    fx_executor_config config = fx_preset_fixed(threads, FX_UNBOUNDED);
    config.on_failure = log_failure;
    return config;
}

fx_forkjoin_config logged_forkjoin(int parallelism) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = parallelism;
    config.on_failure = log_failure;
    return config;
}

void on_each_executor(void (*test)(fx::executor_ref)) {
    fx_fiber_config fibers = FX_FIBER_CONFIG_INIT;
    fibers.carriers = 2;
    fibers.on_failure = log_failure;
    test(fx::executor(logged(2)));
    test(fx::fiber_executor(fibers));
    fx::executor parent(logged(2));
    test(fx::queue(parent, 2));
    test(fx::forkjoin(logged_forkjoin(2)).executor());
}

void on_each_forkjoin(void (*test)(fx::forkjoin &)) {
    for (int parallelism : {1, 2, 5}) {
        fx::forkjoin pool(logged_forkjoin(parallelism));
        test(pool);
    }
}

blocker::blocker(fx::executor_ref executor) {
    executor.execute([this] {
        started_.count_down();
        fx::shield([this] { released_.wait(); });
        ended_.count_down();
    });
    started_.wait();
}

blocker::~blocker() {
    released_.count_down();
    CHECK(fx_latch_wait(ended_.native(), FX_FOREVER) == 0);
}

int main() {
    return _cmocka_run_group_tests("cpp", tests().data(), tests().size(), nullptr, nullptr);
}
