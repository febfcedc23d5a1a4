// Typed futures, and their steps.
#ifndef FASTEXEC_CPP_FUTURE_HPP
#define FASTEXEC_CPP_FUTURE_HPP

#include <fastexec/cpp/closure.hpp>
#include <fastexec/cpp/timeout.hpp>
#include <fastexec/select.h>
#include <fastexec/then.h>
#include <fastexec/timer.h>

namespace fx {

template <class T> class future;

namespace detail {

// What a boxed result lives in, if its future has no cleanup to free that: see scope.hpp.
using result_home = std::shared_ptr<void>;

template <class T> future<T> adopt(fx_future *handle, result_home home = nullptr) noexcept;

template <class F, class T> struct then_result { using type = result_of<F, T>; };

template <class F> struct then_result<F, void> { using type = result_of<F>; };

// Steps, as functions of what the library gives them.
template <class F, class T> struct then_step {
    decltype(auto) operator()([[maybe_unused]] void *input) {
        if constexpr (std::is_void_v<T>)
            return std::invoke(fn);
        else if constexpr (needs_box<T>())
            return std::invoke(fn, std::move(*static_cast<T *>(input)));
        else
            return std::invoke(fn, take_result<T>(input));
    }

    F fn;
};

template <class F, class T> struct recover_step {
    T operator()(int code) {
        return std::invoke(fn, held_reason(code).exception());
    }

    F fn;
};

// The box of a step whose input may be a subtask's result. While steps pass a result on, the
// library puts off the first cleanup in their chain. A subtask has no cleanup, so this box is what
// stays, and it must hold the result's home until the step is known not to pass the result on.
template <class Step, class T> struct box_with_home : box<Step, T> {
    box_with_home(std::in_place_t, Step &&step, result_home of_input)
        : box<Step, T>(std::in_place, std::move(step)), home(std::move(of_input)) {
    }

    int call(void **result, void *input) noexcept {
        int code = box<Step, T>::call(result, input);
        if (code || *result != input)
            home.reset();
        return code;
    }

    int call(void **result, int failure) noexcept {
        home.reset();
        return box<Step, T>::call(result, failure);
    }

    result_home home;
};

template <class Closure, class Input>
int call_step(void *arg, Input input, void **result) noexcept {
    return Closure::call(arg, result, input);
}

// Only a future of a boxed result pays for a home.
template <bool> struct home_of { result_home home; };

template <> struct home_of<false> {};

} // namespace detail

/// The outcome of a task or step, to be taken once. Destroying it neither waits nor cancels, and an
/// exception that nobody has taken then goes to the executor's `on_failure`.
template <class T> class future : detail::home_of<detail::needs_box<T>()> {
  public:
    future() noexcept = default;

    /// Whether it has an outcome to come or to take. If not, waiting or adding a step throws.
    bool valid() const noexcept {
        return handle_ && !followed_;
    }

    /// Whether it has an outcome to take.
    bool ready() const noexcept {
        return valid() && fx_future_state(native()) != FX_FUTURE_PENDING;
    }

    /// Waits for the outcome without taking it. False if the time runs out.
    bool wait(timeout limit) const {
        fx_case ended = FX_AWAITS(checked());
        size_t chosen;
        return detail::in_time(fx_select(&ended, 1, limit.count(), &chosen));
    }

    /// Waits, then gives the result or throws what the task threw; an fx::error if it was
    /// cancelled. If the wait times out or is interrupted, it throws fx::error and stays valid.
    T get(timeout limit = forever) {
        void *result = nullptr;
        int code = fx_future_get(checked(), limit.count(), &result);
        if (code && code != FX_FAILED && code != -ECANCELED)
            detail::throw_error(code);
        future spent = std::move(*this);
        if (code)
            detail::rethrow(code == FX_FAILED ? fx_future_error(spent.native()) : code);
        return detail::take_result<T>(result);
    }

    /// As fx_future_cancel(). Returns whether this call cancelled it.
    bool cancel(bool interrupt = true) const noexcept {
        return fx_future_cancel(native(), interrupt);
    }

    /// As fx_future_cancel_after().
    void cancel_after(timeout delay) const {
        detail::check(fx_future_cancel_after(native(), delay.count()));
    }

    /// Gives the result to `fn`, inline, and returns the future of that. An exception skips `fn`
    /// and passes on. This future is left invalid, but can still cancel its task.
    template <class F> auto then(F &&fn) {
        return add_then(nullptr, std::forward<F>(fn));
    }

    /// The same, as a task of `executor`.
    template <class Executor, class F> auto then(const Executor &executor, F &&fn) {
        if (!executor.native())
            throw error(-EINVAL, "the executor is NULL");
        return add_then(executor.native(), std::forward<F>(fn));
    }

    /// Gives a failure or cancellation to `fn(std::exception_ptr)`, inline, for a result instead.
    /// This future is left as by then().
    template <class F> future recover(F &&fn) {
        auto made = closure_for<T>(detail::recover_step<std::decay_t<F>, T>{std::forward<F>(fn)});
        fx_step native_step = {};
        native_step.recover = detail::call_step<decltype(made), int>;
        return add<T>(native_step, made);
    }

    /// The handle, which stays this object's. Its result means nothing to C code.
    fx_future *native() const noexcept {
        return handle_.get();
    }

  private:
    template <class U> friend future<U> detail::adopt(fx_future *, detail::result_home) noexcept;

    fx_future *checked() const {
        if (!valid())
            throw error(-EINVAL, "the future is empty, or its outcome has been taken");
        return native();
    }

    template <class Result, class Step> auto closure_for(Step step) const {
        if constexpr (detail::needs_box<T>())
            return detail::boxed_closure<detail::box_with_home<Step, Result>>(
                std::in_place, std::move(step), this->home);
        else
            return detail::closure<Step, Result>(std::in_place, std::move(step));
    }

    template <class F> auto add_then(fx_executor *executor, F &&fn) {
        using result = typename detail::then_result<F, T>::type;
        auto made = closure_for<result>(detail::then_step<std::decay_t<F>, T>{std::forward<F>(fn)});
        fx_step native_step = {};
        native_step.then = detail::call_step<decltype(made), void *>;
        native_step.executor = executor;
        return add<result>(native_step, made);
    }

    template <class Result, class Closure> future<Result> add(fx_step &step, Closure &closure) {
        step.arg = closure.arg();
        step.cleanup = Closure::cleanup;
        fx_future *next;
        detail::check(fx_future_then_step(checked(), &step, &next));
        closure.release();
        followed_ = true;
        return detail::adopt<Result>(next);
    }

    detail::owned<fx_future, fx_future_release> handle_;
    bool followed_ = false; // the outcome is a step's
};

template <class T>
future<T> detail::adopt(fx_future *handle, [[maybe_unused]] result_home home) noexcept {
    future<T> made;
    made.handle_.reset(handle);
    if constexpr (needs_box<T>())
        made.home = std::move(home);
    return made;
}

} // namespace fx

#endif
