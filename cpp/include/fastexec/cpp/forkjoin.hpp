// The fork-join pool, and the two-way invoke.
#ifndef FASTEXEC_CPP_FORKJOIN_HPP
#define FASTEXEC_CPP_FORKJOIN_HPP

#include <fastexec/cpp/borrowed.hpp>
#include <fastexec/cpp/executor.hpp>
#include <fastexec/forkjoin.h>

#include <variant>

namespace fx {

/// A fork-join pool. The destructor waits for its executor's tasks.
class forkjoin {
  public:
    forkjoin() : forkjoin(FX_AUTO) {
    }

    explicit forkjoin(const fx_forkjoin_config &config) {
        create(config);
    }

    explicit forkjoin(int parallelism) {
        fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
        config.parallelism = parallelism;
        create(config);
    }

    int parallelism() const noexcept {
        return fx_forkjoin_parallelism(native());
    }

    /// The pool's own workers as an executor.
    executor_ref executor() const noexcept {
        return fx_forkjoin_executor(native());
    }

    fx_forkjoin *native() const noexcept {
        return pool_.get();
    }

  private:
    void create(const fx_forkjoin_config &config) {
        fx_forkjoin *made;
        detail::check(fx_forkjoin_create(&made, &config));
        pool_.reset(made);
    }

    struct destroyer {
        void operator()(fx_forkjoin *pool) const noexcept {
            detail::check_destroyed(fx_forkjoin_destroy(pool));
        }
    };

    std::unique_ptr<fx_forkjoin, destroyer> pool_;
};

/// Where a fork-join call runs. A call that is given none uses the pool that its caller is running
/// in or, outside any, the shared one.
class forkjoin_ref {
  public:
    forkjoin_ref() noexcept = default;

    // A template, so that the 0 with which a loop begins is not taken for a null pool.
    template <class Pool, class = std::enable_if_t<std::is_same_v<Pool, fx_forkjoin>>>
    forkjoin_ref(Pool *pool) noexcept : native_(pool) {
    }

    forkjoin_ref(const forkjoin &pool) noexcept : native_(pool.native()) {
    }

    fx_forkjoin *native() const noexcept {
        return native_;
    }

  private:
    fx_forkjoin *native_ = nullptr;
};

namespace detail {

template <class T> using value_of = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

template <class F> value_of<typename borrowed<F>::result> take_value(borrowed<F> &side) {
    if constexpr (std::is_void_v<typename borrowed<F>::result>)
        return {};
    else
        return side.take();
}

// A join returns one code, so this side keeps its own in case both have reasons to end.
template <class F> struct right_side : borrowed<F> {
    using borrowed<F>::borrowed;

    static int run(void *arg) noexcept {
        auto &self = *static_cast<right_side *>(arg);
        return self.code = borrowed<F>::run(static_cast<borrowed<F> *>(&self));
    }

    int code = 0;
};

[[noreturn, gnu::cold]] inline void rethrow_first(int first, int right) {
    if (right != first)
        forget(right);
    rethrow(first);
}

} // namespace detail

/// Runs both, in parallel if a thread is free, and returns the pair of their results; nothing if
/// both are void, and std::monostate for one that is. If both throw, the left's exception wins.
template <class Left, class Right>
auto parallel_invoke(forkjoin_ref pool, Left &&left, Right &&right) {
    detail::borrowed<Left> first(left);
    detail::right_side<Right> second(right);
    if (int code = fx_parallel_join(pool.native(), first.run, &first, second.run, &second))
        detail::rethrow_first(code, second.code);
    using A = typename decltype(first)::result;
    using B = typename decltype(second)::result;
    if constexpr (!std::is_void_v<A> || !std::is_void_v<B>)
        return std::pair<detail::value_of<A>, detail::value_of<B>>(detail::take_value(first),
                                                                   detail::take_value(second));
}

template <class Left, class Right> auto parallel_invoke(Left &&left, Right &&right) {
    return fx::parallel_invoke(forkjoin_ref(), std::forward<Left>(left),
                               std::forward<Right>(right));
}

} // namespace fx

#endif
