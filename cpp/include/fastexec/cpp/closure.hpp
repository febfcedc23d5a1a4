// A lambda and its result, as the callbacks, argument and result of a task or step.
#ifndef FASTEXEC_CPP_CLOSURE_HPP
#define FASTEXEC_CPP_CLOSURE_HPP

#include <fastexec/closure.h>
#include <fastexec/cpp/error.hpp>
#include <fastexec/cpp/word.hpp>

#include <functional>
#include <optional>

namespace fx::detail {

// A result travels in the future's word if it can. Otherwise the word points to it, in a box.
template <class T> constexpr bool needs_box() {
    if constexpr (std::is_void_v<T> || std::is_reference_v<T>)
        return false;
    else
        return !fits_word<T>;
}

template <class T> T take_result([[maybe_unused]] void *word) {
    if constexpr (std::is_reference_v<T> || needs_box<T>())
        return static_cast<T &&>(*static_cast<std::remove_reference_t<T> *>(word));
    else if constexpr (!std::is_void_v<T>)
        return from_word<T>(word);
}

template <class F, class... Args>
using result_of = std::remove_cv_t<std::invoke_result_t<std::decay_t<F> &, Args...>>;

// Where a box keeps a T. put() makes it in place and returns the future's word.
template <class T, bool = needs_box<T>()> struct result_slot {
    template <class Make> static void *put(Make &&make) {
        if constexpr (std::is_void_v<T>) {
            static_cast<void>(make());
            return nullptr;
        } else if constexpr (std::is_reference_v<T>) {
            T result = make();
            return const_cast<void *>(static_cast<const volatile void *>(std::addressof(result)));
        } else {
            return to_word<T>(make());
        }
    }
};

template <class T> struct result_slot<T, true> {
    template <class Make> void *put(Make &&make) {
        return std::addressof(value.emplace(std::in_place, std::forward<Make>(make)).result);
    }

    struct made {
        template <class Make> made(std::in_place_t, Make &&make) : result(make()) {
        }

        T result;
    };

    std::optional<made> value;
};

// Destroys a lambda as soon as its call ends, so that its captures are gone before anyone is told.
template <class F> struct one_call {
    std::optional<F> &fn;

    ~one_call() {
        fn.reset();
    }
};

// F takes the callback's inputs, if any, and returns a T.
template <class F, class T> struct box : in_block, result_slot<T> {
    template <class From> box(std::in_place_t, From &&from) : fn(std::forward<From>(from)) {
    }

    template <class... Input> int call(void **result, Input... input) noexcept {
        one_call<F> once{fn};
        return guard([&] {
            *result = this->put([&]() -> decltype(auto) { return std::invoke(*fn, input...); });
        });
    }

    std::optional<F> fn;
};

// The box of a lambda that has no future.
template <class F> struct bare_box : fx_closure, in_block {
    template <class From>
    bare_box(std::in_place_t, From &&from) : fx_closure{act_on}, fn(std::forward<From>(from)) {
    }

    static int act_on(fx_closure *closure, int what) noexcept {
        auto *self = static_cast<bare_box *>(closure);
        int code = (what & FX_CLOSURE_CALL) ? guard(self->fn) : 0;
        if (what & FX_CLOSURE_FREE)
            delete self;
        return code;
    }

    F fn;
};

// The `arg` and the callbacks for an F. It owns the argument until release() says that the library
// has accepted it. This is the form for what fits the argument itself.
template <class F, class T, bool = fits_word<F> && !needs_box<T>()> class closure {
  public:
    closure(std::in_place_t, const F &fn) : arg_(to_word(fn)) {
    }

    template <class... Input> static int call(void *arg, void **result, Input... input) noexcept {
        return guard([&] {
            F fn = from_word<F>(arg);
            *result =
                result_slot<T>::put([&]() -> decltype(auto) { return std::invoke(fn, input...); });
        });
    }

    static constexpr void (*cleanup)(void *) = nullptr;

    void *arg() const noexcept {
        return arg_;
    }

    void release() noexcept {
    }

  private:
    void *arg_;
};

// The form whose argument is a Box.
template <class Box> class boxed_closure {
  public:
    template <class... From>
    boxed_closure(std::in_place_t, From &&...from)
        : box_(new Box(std::in_place, std::forward<From>(from)...)) {
    }

    template <class... Input> static int call(void *arg, void **result, Input... input) noexcept {
        return static_cast<Box *>(arg)->call(result, input...);
    }

    static void cleanup(void *arg) noexcept {
        delete static_cast<Box *>(arg);
    }

    void *arg() const noexcept {
        return box_.get();
    }

    void release() noexcept {
        static_cast<void>(box_.release());
    }

  private:
    std::unique_ptr<Box> box_;
};

template <class F, class T> class closure<F, T, false> : public boxed_closure<box<F, T>> {
  public:
    using boxed_closure<box<F, T>>::boxed_closure;
};

// A closure's `call` as an fx_call_fn, and as an fx_run_fn.
template <class Closure> inline constexpr fx_call_fn call_of = &Closure::template call<>;

template <class Closure> int run(void *arg) noexcept {
    void *unused;
    return call_of<Closure>(arg, &unused);
}

} // namespace fx::detail

#endif
