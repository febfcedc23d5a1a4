// Parallel loops and reductions over a range of integers.
#ifndef FASTEXEC_CPP_LOOP_HPP
#define FASTEXEC_CPP_LOOP_HPP

#include <fastexec/cpp/forkjoin.hpp>
#include <fastexec/loop.h>
#include <fastexec/reduce.h>

#include <atomic>

namespace fx {

namespace detail {

// The bounds may differ in type, as 0 and size() do. The library counts from 0 in a size_t.
template <class Begin, class End> class index_range {
  public:
    using index = std::common_type_t<Begin, End>;
    static_assert(std::is_integral_v<index> && sizeof(index) <= sizeof(size_t),
                  "a loop's bounds must be integers");

    index_range(Begin begin, End end) : begin_(static_cast<size_t>(static_cast<index>(begin))) {
        if constexpr (std::is_unsigned_v<index>) {
            if (is_negative(begin))
                throw error(-EINVAL, "begin is negative, but end is unsigned");
            if (is_negative(end))
                return;
        }
        if (static_cast<index>(begin) < static_cast<index>(end))
            count_ = static_cast<size_t>(end) - begin_;
    }

    size_t count() const noexcept {
        return count_;
    }

    index operator[](size_t offset) const noexcept {
        return static_cast<index>(begin_ + offset);
    }

  private:
    template <class T> static bool is_negative([[maybe_unused]] T bound) noexcept {
        if constexpr (std::is_signed_v<T>)
            return bound < 0;
        else
            return false;
    }

    size_t begin_, count_ = 0;
};

// Keeps the first exception of a call's parts, and skips those that start after it.
class first_failure {
  public:
    template <class Part> void run(Part &&part) noexcept {
        if (code_)
            return;
        int none = 0, code = guard(part);
        if (code && !code_.compare_exchange_strong(none, code))
            forget(code);
    }

    // Given what the library's call returned.
    void finish(int code) const {
        if (code_)
            rethrow(code_);
        check(code);
    }

  private:
    std::atomic<int> code_{0};
};

// A reduction's values, if the library may copy them as bytes.
template <class T, bool = is_bytes<T> &&std::is_copy_constructible_v<T> && alignof(T) <= 64>
struct partial_values {
    explicit partial_values(T &&identity) : total(std::move(identity)) {
    }

    T &open(void *value) noexcept {
        return *static_cast<T *>(value);
    }

    T take(const void *value) noexcept {
        return *static_cast<const T *>(value);
    }

    T total;
};

// Otherwise it copies pointers, with null for the identity. It drops those of a cancelled call
// without notice, so all are also on a list.
template <class T> struct partial_values<T, false> {
    static_assert(std::is_copy_constructible_v<T>,
                  "each block of a reduction starts from a copy of the identity");

    struct node : in_block {
        std::optional<T> value;
        node *older;
    };

    explicit partial_values(T &&from) : identity(std::move(from)) {
    }

    ~partial_values() {
        for (node *next = newest; next;)
            delete std::exchange(next, next->older);
    }

    T &open(void *value) {
        node *&own = *static_cast<node **>(value);
        if (!own) {
            own = new node{{}, identity, newest};
            while (!newest.compare_exchange_weak(own->older, own)) {
            }
        }
        return *own->value;
    }

    T take(const void *value) {
        node *own = *static_cast<node *const *>(value);
        if (!own)
            return identity;
        T taken = std::move(*own->value);
        own->value.reset();
        return taken;
    }

    const T identity;
    std::atomic<node *> newest{nullptr};
    node *total = nullptr;
};

// A fold or a combine either returns the new value, or changes it through a reference.
template <class F, class T, class With> constexpr bool works_in_place() {
    if constexpr (std::is_invocable_v<const F &, T &, With>)
        return std::is_void_v<std::invoke_result_t<const F &, T &, With>>;
    else
        return false;
}

template <class F, class T, class With> void update(const F &fn, T &value, With &&with) {
    if constexpr (works_in_place<F, T, With>()) {
        fn(value, std::forward<With>(with));
    } else {
        using next = std::decay_t<std::invoke_result_t<const F &, T, With>>;
        if constexpr (std::is_arithmetic_v<T> && std::is_arithmetic_v<next>)
            static_assert(
                sizeof(next) <= sizeof(+value) &&
                    std::is_floating_point_v<next> <= std::is_floating_point_v<T>,
                "the identity's type is too narrow for what the fold returns, as 0 is for 0.0");
        value = static_cast<T>(fn(std::move(value), std::forward<With>(with)));
    }
}

template <class Range, class T, class Fold, class Combine> struct reduction {
    static void fold_block(size_t from, size_t to, void *value, void *arg) noexcept {
        auto &self = *static_cast<reduction *>(arg);
        self.failure.run([&] {
            T &home = self.values.open(value);
            auto fold_into = [&](T &running) {
                for (auto i = self.range[from], end = self.range[to]; i < end; ++i)
                    detail::update(self.fold, running, std::as_const(i));
            };
            // A local cannot alias the items, and so stays in registers.
            if constexpr (is_bytes<T> && sizeof(T) <= 64) {
                T local = home;
                fold_into(local);
                home = local;
            } else {
                fold_into(home);
            }
        });
    }

    static void combine_blocks(void *left, const void *right, void *arg) noexcept {
        auto &self = *static_cast<reduction *>(arg);
        self.failure.run(
            [&] { detail::update(self.combine, self.values.open(left), self.values.take(right)); });
    }

    Range range;
    const Fold &fold;
    const Combine &combine;
    first_failure failure;
    partial_values<T> values;
};

template <class Begin> using if_bound = std::enable_if_t<std::is_arithmetic_v<Begin>>;

} // namespace detail

/// Calls `body(i)` for each i in [begin, end), in parallel. A body that takes two arguments is
/// given sub-ranges instead. `grain` is that of fx_parallel_for(). After an exception no more
/// sub-ranges start, and the first is rethrown once those that had are done.
template <class Begin, class End, class Body, class = detail::if_bound<Begin>>
void parallel_for(forkjoin_ref pool, Begin begin, End end, Body &&body, size_t grain = 0) {
    using range = detail::index_range<Begin, End>;
    using index = typename range::index;
    using shared_body = const std::remove_reference_t<Body> &;
    constexpr bool takes_index = std::is_invocable_v<shared_body, const index &>;
    static_assert(takes_index || std::is_invocable_v<shared_body, index, index>,
                  "a loop's body takes an index or two bounds, and is shared, so is not mutable");
    struct loop {
        range indices;
        shared_body body;
        detail::first_failure failure;
    } job{{begin, end}, body, {}};
    auto run = [](size_t from, size_t to, void *arg) noexcept {
        auto &self = *static_cast<loop *>(arg);
        self.failure.run([&] {
            if constexpr (takes_index)
                for (index i = self.indices[from], last = self.indices[to]; i < last; ++i)
                    self.body(std::as_const(i));
            else
                self.body(self.indices[from], self.indices[to]);
        });
    };
    job.failure.finish(fx_parallel_for(pool.native(), 0, job.indices.count(), grain, run, &job));
}

template <class Begin, class End, class Body, class = detail::if_bound<Begin>>
void parallel_for(Begin begin, End end, Body &&body, size_t grain = 0) {
    fx::parallel_for(forkjoin_ref(), begin, end, body, grain);
}

/// Folds blocks of [begin, end) in parallel, each from a copy of `identity` by
/// `value = fold(std::move(value), i)`, and joins them from left to right by
/// `left = combine(std::move(left), std::move(right))`. The result does not depend on the threads.
/// Either may instead take the value by reference, change it, and return nothing.
template <class Begin, class End, class T, class Fold, class Combine,
          class = detail::if_bound<Begin>>
T parallel_reduce(forkjoin_ref pool, Begin begin, End end, T identity, Fold &&fold,
                  Combine &&combine, size_t grain = 0) {
    using range = detail::index_range<Begin, End>;
    detail::reduction<range, T, std::remove_reference_t<Fold>, std::remove_reference_t<Combine>>
        job{{begin, end}, fold, combine, {}, detail::partial_values<T>(std::move(identity))};
    void *total = std::addressof(job.values.total);
    job.failure.finish(fx_parallel_reduce(pool.native(), 0, job.range.count(), grain, total,
                                          sizeof job.values.total, job.fold_block,
                                          job.combine_blocks, &job));
    return job.values.take(total);
}

template <class Begin, class End, class T, class Fold, class Combine,
          class = detail::if_bound<Begin>>
T parallel_reduce(Begin begin, End end, T identity, Fold &&fold, Combine &&combine,
                  size_t grain = 0) {
    return fx::parallel_reduce(forkjoin_ref(), begin, end, std::move(identity), fold, combine,
                               grain);
}

} // namespace fx

#endif
