// What the tests of the C++ header share.
#ifndef TESTS_CPP_KIT_HPP
#define TESTS_CPP_KIT_HPP

#include <fastexec/fastexec.hpp>

#include <atomic>
#include <stdexcept>
#include <string>
#include <vector>

using namespace std::chrono_literals;

bool add_test(const char *name, void (*test)(void **));
[[noreturn]] void check_failed(const char *condition, const char *file, int line);

// Every test also checks that it left no `counted` alive, and no report unexamined.
#define TEST(name)                                                                                 \
    static void name(void **);                                                                     \
    static const bool name##_added = add_test(#name, name);                                        \
    static void name(void **)

// cmocka's asserts would skip destructors, and work only on the main thread.
#define CHECK(...) ((__VA_ARGS__) ? (void)0 : check_failed(#__VA_ARGS__, __FILE__, __LINE__))

// Counts its living instances, and notices being moved as bytes or destroyed twice.
class counted {
  public:
    static inline std::atomic<int> alive;

    counted() noexcept {
        alive++;
    }

    counted(const counted &other) noexcept : counted() {
        CHECK(other.self_ == &other);
    }

    counted &operator=(const counted &) noexcept { // NOLINT(bugprone-unhandled-self-assignment)
        return *this;
    }

    ~counted() {
        CHECK(self_ == this);
        self_ = nullptr;
        alive--;
    }

  private:
    const counted *volatile self_ = this;
};

struct oops : std::runtime_error {
    using runtime_error::runtime_error;
    counted token;
};

struct alignas(256) aligned {
    explicit aligned(int from) : value(from) {
        CHECK(is_aligned());
    }

    bool is_aligned() const {
        const volatile auto address = reinterpret_cast<uintptr_t>(this);
        return address % alignof(aligned) == 0;
    }

    int value;
};

// The what() of the oops that `fn` throws, or "".
template <class F> std::string oops_from(F fn) {
    try {
        fn();
    } catch (const oops &thrown) {
        return thrown.what();
    }
    return "";
}

// The code of the fx::error that `fn` throws, or 0.
template <class F> int error_from(F fn) {
    try {
        fn();
    } catch (const fx::error &thrown) {
        return thrown.native();
    }
    return 0;
}

// An on_failure, and the messages that it has heard since the last call.
void log_failure(const fx_failure *failure, void *context);
using messages = std::vector<std::string>;
messages take_reports();

fx_executor_config logged(int threads);
fx_forkjoin_config logged_forkjoin(int parallelism);

// Calls `test` with each kind of executor, of two threads, and then destroys that.
void on_each_executor(void (*test)(fx::executor_ref));

// Calls `test` with fork-join pools of several sizes.
void on_each_forkjoin(void (*test)(fx::forkjoin &));

// Keeps one of an executor's threads busy, deaf to interrupts, for as long as it lives.
class blocker {
  public:
    explicit blocker(fx::executor_ref executor);
    ~blocker();

  private:
    fx::latch started_{1}, released_{1}, ended_{1};
};

#endif
