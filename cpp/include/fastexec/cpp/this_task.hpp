// What a running task can ask of the library.
#ifndef FASTEXEC_CPP_THIS_TASK_HPP
#define FASTEXEC_CPP_THIS_TASK_HPP

#include <fastexec/context.h>
#include <fastexec/cpp/borrowed.hpp>
#include <fastexec/cpp/executor.hpp>
#include <fastexec/interrupt.h>

namespace fx {

/// Whether the running task has been asked to stop.
inline bool interrupted() noexcept {
    return fx_interrupted();
}

/// Waits for a duration, or until a time. On a fiber it frees the carrier.
inline void sleep(timeout time) {
    detail::check(fx_sleep(time.count()));
}

/// As fx_yield().
inline void yield() noexcept {
    fx_yield();
}

/// Runs `fn()` on the thread pool `threads` while the caller waits, so that a function which blocks
/// does not hold up a carrier. Returns what it returns, or throws what it throws.
template <class F> decltype(auto) call_blocking(executor_ref threads, F &&fn) {
    using body = detail::borrowed<F>;
    body call(fn);
    auto run = [](void *arg, void **) noexcept { return body::run(arg); };
    detail::check(fx_call_blocking(threads.native(), run, &call, nullptr));
    return call.take();
}

/// Calls `fn()` so that it sees no interrupt, as a destructor that locks or waits may need to.
template <class F> decltype(auto) shield(F &&fn) {
    detail::borrowed<F> call(fn);
    detail::check(fx_shield(call.run, &call));
    return call.take();
}

/// A value that follows a task, and all that it hands over. The key is this object's address.
template <class T> class context {
  public:
    constexpr context() noexcept = default;
    context(const context &) = delete;
    context &operator=(const context &) = delete;

    /// As fx_context_set(). The value is destroyed when nothing can see it any more.
    void set(T value) const {
        auto made = std::make_unique<T>(std::move(value));
        auto release = [](void *old) noexcept { delete static_cast<T *>(old); };
        detail::check(fx_context_set(this, made.get(), release));
        static_cast<void>(made.release());
    }

    void unset() const {
        detail::check(fx_context_set(this, nullptr, nullptr));
    }

    /// Null if unset. Other tasks may be reading it too.
    const T *get() const noexcept {
        return static_cast<const T *>(fx_context_get(this));
    }
};

} // namespace fx

#endif
