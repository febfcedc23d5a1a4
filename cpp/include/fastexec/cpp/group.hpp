// Fork-join groups whose children are lambdas.
#ifndef FASTEXEC_CPP_GROUP_HPP
#define FASTEXEC_CPP_GROUP_HPP

#include <fastexec/cpp/forkjoin.hpp>
#include <fastexec/group.h>

#include <initializer_list>
#include <iterator>

namespace fx {

/// For group::fork_after(): the child only reads `object`. Its address is what names it.
template <class T> fx_access reads(T &object) noexcept {
    return FX_READS(std::addressof(object));
}

/// The same for an object that it may change.
template <class T> fx_access writes(T &object) noexcept {
    return FX_WRITES(std::addressof(object));
}

/// A run-time number of children, which stop together at the first exception. Whoever makes a group
/// owns it, and joins it once.
class group {
  public:
    explicit group(forkjoin_ref pool = {}) noexcept : pool_(pool) {
        fx_group_init(&group_, pool.native());
    }

    group(const group &) = delete;
    group &operator=(const group &) = delete;

    /// Without a join, cancels the children that have not started and waits for the others. An
    /// exception of theirs then goes to the pool's `on_failure`, on this thread.
    ~group() {
        if (!joined_)
            abandon();
    }

    /// Adds the child `fn()`. Children may fork too. False, and it never runs, if the group has
    /// stopped.
    template <class F> bool fork(F &&fn) {
        return add(std::forward<F>(fn), nullptr, 0);
    }

    /// The same, to start after the earlier children whose accesses conflict with its own, as in
    /// `fork_after({fx::reads(a), fx::writes(b)}, fn)`. Only the owner may call this.
    template <class Accesses = std::initializer_list<fx_access>, class F>
    bool fork_after(const Accesses &accesses, F &&fn) {
        return add(std::forward<F>(fn), std::data(accesses), std::size(accesses));
    }

    /// Stops the group, from any thread.
    void cancel() noexcept {
        fx_group_cancel(&group_);
    }

    /// Helps with the children until all have ended, and throws the first exception; or fx::error
    /// if a cancel came first.
    void join() {
        int code = fx_group_join(&group_);
        if (code != -EINVAL)
            joined_ = true;
        detail::check(code);
    }

    /// Whether the caller is running inside a group that has stopped.
    static bool stopped() noexcept {
        return fx_group_stopped();
    }

    fx_group *native() noexcept {
        return &group_;
    }

  private:
    template <class From> bool add(From &&fn, const fx_access *accesses, size_t count) {
        using F = std::decay_t<From>;
        int code;
        if constexpr (detail::fits_word<F>) {
            fx_run_fn run = detail::run<detail::closure<F, void>>;
            void *arg = detail::to_word<F>(fn);
            code = count ? fx_group_fork_after(&group_, run, arg, accesses, count)
                         : fx_group_fork(&group_, run, arg);
        } else {
            auto *child = new detail::bare_box<F>(std::in_place, std::forward<From>(fn));
            code = fx_group_fork_closure(&group_, child, accesses, count);
            if (code)
                delete child;
        }
        if (code != -ECANCELED)
            detail::check(code);
        return code == 0;
    }

    [[gnu::cold]] void abandon() noexcept {
        cancel();
        int code = fx_group_join(&group_);
        if (code != -ECANCELED && code != -EINTR)
            report(code);
    }

    // A task that fails with the code is the way to the pool's handler. Under a limit the caller
    // runs it, so the pool's executor can neither refuse nor discard it.
    void report(int code) const noexcept {
        auto fail = [](void *arg) noexcept { return detail::from_word<int>(arg); };
        auto submit = [](void *arg) noexcept {
            return fx_forkjoin_submit_task(nullptr, static_cast<fx_task *>(arg), nullptr);
        };
        fx_task task = {fail, nullptr, detail::to_word(code), nullptr, "group"};
        if (fx_forkjoin_limit(pool_.native(), 1, submit, &task) == 0)
            return;
        const fx_reason *reason = fx_reason_retain(code);
        fx_failure failure = {code, &task, nullptr, reason ? reason->message : nullptr};
        fx_print_failure(&failure, nullptr);
        fx_reason_release(code);
    }

    fx_group group_;
    forkjoin_ref pool_;
    bool joined_ = false;
};

} // namespace fx

#endif
