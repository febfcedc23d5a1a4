// Times, locks and channels.
#include "tests/cpp/kit.hpp"

#include <cmath>

namespace chrono = std::chrono;
using fx::channel_status;

TEST(times_round_up_and_saturate) {
    static_assert(fx::timeout(1500us).count() == 1500000);
    static_assert(fx::timeout(0.25s).count() == 250000000);
    static_assert(fx::timeout(chrono::duration<int, std::pico>(1)).count() == 1);
    static_assert(fx::timeout(9000000000000000001ns).count() == 9000000000000000001);
    static_assert(fx::timeout(chrono::hours::max()).count() == FX_FOREVER);
    static_assert(fx::timeout(chrono::hours::min()).count() == 0);
    static_assert(fx::timeout(chrono::duration<uint64_t>::max()).count() == FX_FOREVER);
    CHECK(fx::timeout(chrono::duration<double>(INFINITY)).count() == FX_FOREVER);
    CHECK(fx::timeout(chrono::steady_clock::time_point::min()).count() == 0);
    using far = chrono::time_point<chrono::system_clock, chrono::hours>;
    CHECK(fx::timeout(far::max()).count() == FX_FOREVER);
    int64_t hour = fx::timeout(chrono::system_clock::now() + 1h).count();
    CHECK(hour > FX_SEC(3500) && hour < FX_SEC(3700));
}

TEST(locks_work_with_the_standard_guards) {
    on_each_executor([](fx::executor_ref pool) {
        fx::mutex plain;
        fx::shared_mutex shared;
        int total = 0;
        fx::scope scope(pool);
        for (int i = 0; i < 40; i++)
            scope.fork([&] {
                std::scoped_lock both(plain, shared);
                int before = total;
                fx::yield();
                total = before + 1;
            });
        scope.join();
        std::shared_lock reading(shared);
        std::lock_guard holding(plain);
        auto others = [&] {
            return std::shared_lock(shared, 1ms) && !std::unique_lock(shared, 1us) &&
                   !plain.try_lock() && !plain.try_lock_until(chrono::steady_clock::now());
        };
        CHECK(total == 40 && pool.submit(others).get());
        CHECK(error_from([&] { plain.lock(); }) == -EDEADLK);
    });
}

TEST(a_condition_waits_for_its_predicate) {
    on_each_executor([](fx::executor_ref pool) {
        fx::mutex mutex;
        fx::condition_variable changed;
        bool ready = false;
        std::unique_lock lock(mutex);
        CHECK(changed.wait_for(lock, 1us) == std::cv_status::timeout);
        CHECK(!changed.wait_for(lock, chrono::hours::min(), [&] { return ready; }));
        auto setter = pool.submit([&] {
            std::lock_guard hold(mutex);
            ready = true;
            changed.notify_all();
        });
        CHECK(changed.wait_for(lock, chrono::hours::max(), [&] { return ready; }));
        setter.get();
    });
}

TEST(an_interrupted_condition_wait_unwinds_with_the_mutex) {
    fx::mutex mutex;
    fx::condition_variable never;
    fx::semaphore holding(0);
    fx::executor pool(logged(1));
    auto waiter = pool.submit([&] {
        std::unique_lock lock(mutex);
        holding.release();
        never.wait(lock, [] { return false; });
    });
    CHECK(holding.acquire() && waiter.cancel() && pool.await_idle());
    CHECK(std::unique_lock(mutex, std::try_to_lock).owns_lock());
}

template <class T, class Make, class Read> static void carry(Make make, Read read) {
    fx::fiber_executor fibers(2);
    for (size_t capacity : {0U, 3U}) {
        fx::channel<T> items(capacity);
        auto sender = fibers.submit([&] {
            for (int i = 0; i < 200; i++)
                CHECK(items.send(make(i)));
            items.close();
        });
        int next = 0;
        while (std::optional<T> item = items.receive())
            CHECK(read(*item) == next++);
        CHECK(next == 200);
        sender.get();
    }
}

TEST(channels_carry_items_of_any_kind) {
    carry<aligned>([](int i) { return aligned(i); }, [](aligned &a) { return a.value; });
    carry<std::string>([](int i) { return std::to_string(i); },
                       [](std::string &s) { return std::stoi(s); });
    carry<std::unique_ptr<int>>([](int i) { return std::make_unique<int>(i); },
                                [](auto &p) { return *p; });
}

TEST(a_channel_loses_no_item) {
    fx::channel<std::unique_ptr<counted>> items(2);
    auto item = std::make_unique<counted>();
    CHECK(items.receive(item, 0s) == channel_status::timeout && item);
    CHECK(items.send(std::make_unique<counted>()) && items.send(nullptr));
    // NOLINTBEGIN(bugprone-use-after-move)
    CHECK(items.send(std::move(item), 1us) == channel_status::timeout && item);
    items.close();
    CHECK(!items.send(std::move(item)) && item && counted::alive == 2);
    // NOLINTEND(bugprone-use-after-move)
}
