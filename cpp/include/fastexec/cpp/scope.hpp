// Scopes whose subtasks are lambdas.
#ifndef FASTEXEC_CPP_SCOPE_HPP
#define FASTEXEC_CPP_SCOPE_HPP

#include <fastexec/cpp/executor.hpp>
#include <fastexec/scope.h>

#include <atomic>

namespace fx {

namespace detail {

// A lambda may borrow from the frame around its scope, and fx_scope_close() waits only for subtasks
// that have no cleanup. So the scope owns their boxes, and shares one with the future of its
// result.
class subtask_list {
  public:
    struct node : in_block {
        virtual ~node() = default;
        virtual void destroy_lambda() noexcept = 0;

        node *older = nullptr;
        result_home shared; // if set, it owns this node
    };

    template <class F, class T> struct subtask final : node {
        template <class From>
        subtask(std::in_place_t, From &&fn) : boxed(std::in_place, std::forward<From>(fn)) {
        }

        void destroy_lambda() noexcept override {
            boxed.fn.reset();
        }

        box<F, T> boxed;
    };

    subtask_list() = default;
    subtask_list(const subtask_list &) = delete;
    subtask_list &operator=(const subtask_list &) = delete;

    ~subtask_list() {
        for (node *next = newest_; next;) {
            node *ended = std::exchange(next, next->older);
            ended->destroy_lambda();
            if (result_home last = std::move(ended->shared); !last)
                delete ended;
        }
    }

    void add(node *forked) noexcept {
        forked->older = newest_;
        while (!newest_.compare_exchange_weak(forked->older, forked)) {
        }
    }

  private:
    std::atomic<node *> newest_{nullptr};
};

class basic_scope {
  public:
    /// Cancels the subtasks that have not ended, and interrupts the running ones. Does not wait.
    void cancel() const noexcept {
        fx_scope_cancel(native());
    }

    fx_scope *native() const noexcept {
        return scope_.get();
    }

  protected:
    basic_scope(executor_ref executor, fx_scope_policy policy, timeout limit) {
        fx_scope *opened;
        check(fx_scope_open(&opened, executor.native(), policy, limit.count()));
        scope_.reset(opened);
    }

    // `handle` may be null. Returns the home of a boxed result.
    template <class T, class From>
    result_home fork_as(From &&fn, const char *name, fx_future **handle) {
        using F = std::decay_t<From>;
        using subtask = subtask_list::subtask<F, T>;
        fx_task task = {nullptr, call_of<closure<F, T>>, nullptr, nullptr, name};
        if constexpr (needs_box<T>()) {
            auto made = std::make_shared<subtask>(std::in_place, std::forward<From>(fn));
            task.arg = &made->boxed;
            check(fx_scope_fork_task(native(), &task, handle));
            made->shared = made;
            subtasks_.add(made.get());
            return made;
        } else if constexpr (!fits_word<F>) {
            auto made = std::make_unique<subtask>(std::in_place, std::forward<From>(fn));
            task.arg = &made->boxed;
            check(fx_scope_fork_task(native(), &task, handle));
            subtasks_.add(made.release());
            return nullptr;
        } else {
            task.arg = to_word<F>(fn);
            check(fx_scope_fork_task(native(), &task, handle));
            return nullptr;
        }
    }

    void *join_for_result() const {
        void *result = nullptr;
        int code = fx_scope_join(native(), &result);
        if (code == FX_FAILED)
            rethrow(fx_scope_error(native()));
        check(code);
        return result;
    }

  private:
    subtask_list subtasks_; // destroyed after the close has waited
    owned<fx_scope, fx_scope_close> scope_;
};

} // namespace detail

/// Subtasks that succeed, fail and are cancelled together. The destructor cancels those that have
/// not ended and waits for their bodies, so they may borrow whatever was declared before the scope.
class scope : public detail::basic_scope {
  public:
    explicit scope(executor_ref executor, timeout limit = forever)
        : basic_scope(executor, FX_SCOPE_ALL_SUCCEED, limit) {
    }

    scope(executor_ref executor, fx_scope_policy policy, timeout limit = forever)
        : basic_scope(executor, policy, limit) {
    }

    /// Adds the subtask `fn()`. Its future may be dropped, or outlive the scope.
    template <class F> future<detail::result_of<F>> fork(F &&fn, const char *name = nullptr) {
        fx_future *handle;
        auto home = fork_as<detail::result_of<F>>(std::forward<F>(fn), name, &handle);
        return detail::adopt<detail::result_of<F>>(handle, std::move(home));
    }

    /// Waits as fx_scope_join() does, and throws the exception that broke the policy. A
    /// cancellation, the timeout or an interrupt throws fx::error.
    void join() const {
        join_for_result();
    }
};

/// A scope in which the first subtask to succeed gives the result, and cancels the others.
template <class T> class race : public detail::basic_scope {
  public:
    explicit race(executor_ref executor, timeout limit = forever)
        : basic_scope(executor, FX_SCOPE_FIRST_SUCCESS, limit) {
    }

    template <class F> void fork(F &&fn, const char *name = nullptr) {
        static_assert(!std::is_reference_v<T> || std::is_same_v<T, detail::result_of<F>>,
                      "a race for a reference needs subtasks that return that reference");
        fork_as<T>(std::forward<F>(fn), name, nullptr);
    }

    /// Moves out the winner's result. If every subtask fails, throws the first exception.
    T join() {
        return detail::take_result<T>(join_for_result());
    }
};

} // namespace fx

#endif
