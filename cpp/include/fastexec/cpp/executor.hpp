// Executors of every kind, and handing lambdas to them.
#ifndef FASTEXEC_CPP_EXECUTOR_HPP
#define FASTEXEC_CPP_EXECUTOR_HPP

#include <fastexec/cpp/future.hpp>
#include <fastexec/executor.h>
#include <fastexec/fiber.h>
#include <fastexec/queue.h>

#include <cstdio>

namespace fx {

/// What every executor can do. A lambda is copied or moved in, called at most once, and destroyed.
/// A refusal throws fx::error. A task's `name` is for reports, and must outlast the task.
class any_executor {
  public:
    /// Hands over `fn()`. An exception that it throws goes to `on_failure`.
    template <class F> void execute(F &&fn, const char *name = nullptr) const {
        using lambda = std::decay_t<F>;
        using closure = detail::closure<lambda, void>;
        if (name) {
            closure made(std::in_place, std::forward<F>(fn));
            fx_task task = {detail::run<closure>, nullptr, made.arg(), closure::cleanup, name};
            detail::check(fx_executor_execute_task(native_, &task));
            made.release();
        } else if constexpr (detail::fits_word<lambda>) {
            void *arg = detail::to_word<lambda>(fn);
            detail::check(fx_executor_execute(native_, detail::run<closure>, arg));
        } else {
            auto made =
                std::make_unique<detail::bare_box<lambda>>(std::in_place, std::forward<F>(fn));
            detail::check(fx_executor_execute_closure(native_, made.get()));
            static_cast<void>(made.release());
        }
    }

    /// Hands over `fn()`, and returns the future of its result.
    template <class F> auto submit(F &&fn, const char *name = nullptr) const {
        return hand_over(std::forward<F>(fn), name, [&](const fx_task *task, fx_future **handle) {
            return fx_executor_submit_task(native_, task, handle);
        });
    }

    /// The same, but in place of the rejection policy it waits for room, for up to `limit`.
    template <class F> auto submit_timed(timeout limit, F &&fn, const char *name = nullptr) const {
        return hand_over(std::forward<F>(fn), name, [&](const fx_task *task, fx_future **handle) {
            return fx_executor_submit_timed(native_, task, limit.count(), handle);
        });
    }

    /// The same, to start after `delay`.
    template <class F> auto schedule(timeout delay, F &&fn, const char *name = nullptr) const {
        return hand_over(std::forward<F>(fn), name, [&](const fx_task *task, fx_future **handle) {
            return fx_executor_schedule_task(native_, task, delay.count(), handle);
        });
    }

    void shutdown() const {
        detail::check(fx_executor_shutdown(native_));
    }

    void shutdown_now() const {
        detail::check(fx_executor_shutdown_now(native_, nullptr, nullptr));
    }

    /// False if the time runs out.
    bool await_termination(timeout limit = forever) const {
        return detail::in_time(fx_executor_await_termination(native_, limit.count()));
    }

    /// False if the time runs out.
    bool await_idle(timeout limit = forever) const {
        return detail::in_time(fx_executor_await_idle(native_, limit.count()));
    }

    fx_executor *native() const noexcept {
        return native_;
    }

  protected:
    any_executor() = default;
    any_executor(const any_executor &) = default;
    any_executor &operator=(const any_executor &) = default;
    ~any_executor() = default;

    fx_executor *native_ = nullptr;

  private:
    template <class F, class Submit>
    static future<detail::result_of<F>> hand_over(F &&fn, const char *name, Submit submit) {
        using closure = detail::closure<std::decay_t<F>, detail::result_of<F>>;
        closure made(std::in_place, std::forward<F>(fn));
        fx_task task = {nullptr, detail::call_of<closure>, made.arg(), closure::cleanup, name};
        fx_future *handle;
        detail::check(submit(&task, &handle));
        made.release();
        return detail::adopt<detail::result_of<F>>(handle);
    }
};

/// An executor that is somebody else's, such as one made in C.
class executor_ref : public any_executor {
  public:
    executor_ref(fx_executor *borrowed) noexcept {
        native_ = borrowed;
    }

    executor_ref(const any_executor &borrowed) noexcept : executor_ref(borrowed.native()) {
    }
};

namespace detail {

// A pool that one of its own tasks destroys can be neither waited for nor left running, so the
// program ends, as it does for a std::thread that joins itself.
inline void check_destroyed(int code) noexcept {
    if (code != -EDEADLK)
        return;
    std::fputs("fastexec: a pool was destroyed by one of its own tasks\n", stderr);
    std::terminate();
}

} // namespace detail

/// A thread pool. The destructor shuts it down and waits, as fx_executor_destroy() does.
class executor : public any_executor {
  public:
    executor() {
        detail::check(fx_executor_create(&native_, nullptr));
    }

    explicit executor(const fx_executor_config &config) {
        detail::check(fx_executor_create(&native_, &config));
    }

    explicit executor(int threads) {
        fx_executor_config config = FX_EXECUTOR_CONFIG_INIT;
        config.core_threads = threads;
        detail::check(fx_executor_create(&native_, &config));
    }

    executor(executor &&other) noexcept : executor(empty{}) {
        std::swap(native_, other.native_);
    }

    executor &operator=(executor &&other) noexcept {
        executor old(std::move(other));
        std::swap(native_, old.native_);
        return *this;
    }

    ~executor() {
        detail::check_destroyed(fx_executor_destroy(native_));
    }

  protected:
    struct empty {};

    explicit executor(empty) noexcept {
    }
};

/// An executor that runs each task on a fiber.
class fiber_executor : public executor {
  public:
    fiber_executor() : fiber_executor(FX_AUTO) {
    }

    explicit fiber_executor(const fx_fiber_config &config) : executor(empty{}) {
        detail::check(fx_executor_create_fibers(&native_, &config));
    }

    explicit fiber_executor(int carriers) : executor(empty{}) {
        fx_fiber_config config = FX_FIBER_CONFIG_INIT;
        config.carriers = carriers;
        detail::check(fx_executor_create_fibers(&native_, &config));
    }
};

/// An executor that has no threads, and runs its tasks on its parent's: by default one at a time,
/// in order. It may be destroyed before or after its parent.
class queue : public executor {
  public:
    queue(executor_ref parent, const fx_queue_config &config) : executor(empty{}) {
        detail::check(fx_executor_create_queue(&native_, parent.native(), &config));
    }

    explicit queue(executor_ref parent, int concurrency = 1,
                   fx_priority priority = FX_PRIORITY_NORMAL)
        : executor(empty{}) {
        fx_queue_config config = FX_QUEUE_CONFIG_INIT;
        config.concurrency = concurrency;
        config.priority = priority;
        detail::check(fx_executor_create_queue(&native_, parent.native(), &config));
    }

    /// If this made a queue on its argument, so would a lambda that captures a queue by value.
    queue(const queue &) = delete; // for a queue on a queue, write queue(parent, 1)
    queue &operator=(const queue &) = delete;
    queue(queue &&) noexcept = default;
    queue &operator=(queue &&) noexcept = default;
};

} // namespace fx

#endif
