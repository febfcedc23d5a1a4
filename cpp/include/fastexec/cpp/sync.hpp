// Locks and other waits that threads and fibers may share. An interrupted wait throws fx::error.
#ifndef FASTEXEC_CPP_SYNC_HPP
#define FASTEXEC_CPP_SYNC_HPP

#include <fastexec/condition.h>
#include <fastexec/cpp/error.hpp>
#include <fastexec/cpp/timeout.hpp>
#include <fastexec/cpp/word.hpp>
#include <fastexec/latch.h>
#include <fastexec/mutex.h>
#include <fastexec/rwlock.h>
#include <fastexec/semaphore.h>

#include <condition_variable>
#include <mutex>
#include <shared_mutex>

namespace fx {

namespace detail {

// Like the standard's locks, these can be neither copied nor moved.
template <class T, auto create, auto destroy> class pinned {
  public:
    pinned(const pinned &) = delete;
    pinned &operator=(const pinned &) = delete;

    T *native() const noexcept {
        return native_;
    }

  protected:
    template <class... Args> explicit pinned(Args... args) {
        check(create(&native_, args...));
    }

    ~pinned() {
        destroy(native_);
    }

  private:
    T *native_ = nullptr;
};

// The standard's TimedLockable.
template <class Pinned, auto take, auto give> class lockable : public Pinned {
  public:
    void lock() {
        check(take(this->native(), FX_FOREVER));
    }

    bool try_lock() noexcept {
        return take(this->native(), 0) == 0;
    }

    bool try_lock_for(timeout limit) {
        return in_time(take(this->native(), limit.count()));
    }

    bool try_lock_until(timeout deadline) {
        return try_lock_for(deadline);
    }

    void unlock() {
        check(give(this->native()));
    }
};

} // namespace detail

/// For std::lock_guard, std::unique_lock and std::scoped_lock. A fiber may hold it across a wait.
class mutex : public detail::lockable<detail::pinned<fx_mutex, fx_mutex_create, fx_mutex_destroy>,
                                      fx_mutex_lock, fx_mutex_unlock> {};

/// The same, and for std::shared_lock.
class shared_mutex
    : public detail::lockable<detail::pinned<fx_rwlock, fx_rwlock_create, fx_rwlock_destroy>,
                              fx_rwlock_write_lock, fx_rwlock_write_unlock> {
  public:
    void lock_shared() {
        detail::check(fx_rwlock_read_lock(native(), FX_FOREVER));
    }

    bool try_lock_shared() noexcept {
        return fx_rwlock_read_lock(native(), 0) == 0;
    }

    bool try_lock_shared_for(timeout limit) {
        return detail::in_time(fx_rwlock_read_lock(native(), limit.count()));
    }

    bool try_lock_shared_until(timeout deadline) {
        return try_lock_shared_for(deadline);
    }

    void unlock_shared() {
        detail::check(fx_rwlock_read_unlock(native()));
    }
};

/// As std::condition_variable. The mutex is held again however a wait ends.
class condition_variable
    : public detail::pinned<fx_condition, fx_condition_create, fx_condition_destroy> {
  public:
    using lock_type = std::unique_lock<mutex>;

    void notify_one() noexcept {
        fx_condition_signal(native());
    }

    void notify_all() noexcept {
        fx_condition_broadcast(native());
    }

    std::cv_status wait_for(lock_type &lock, timeout limit) {
        fx_mutex *held = lock.mutex() ? lock.mutex()->native() : nullptr;
        bool chosen = detail::in_time(fx_condition_wait(native(), held, limit.count()));
        return chosen ? std::cv_status::no_timeout : std::cv_status::timeout;
    }

    template <class Ready> bool wait_for(lock_type &lock, timeout limit, Ready ready) {
        for (int64_t start = fx_now(); !ready();) {
            std::chrono::nanoseconds left(limit.count() - (fx_now() - start));
            if (wait_for(lock, left) == std::cv_status::timeout)
                return ready();
        }
        return true;
    }

    std::cv_status wait_until(lock_type &lock, timeout deadline) {
        return wait_for(lock, deadline);
    }

    template <class Ready> bool wait_until(lock_type &lock, timeout deadline, Ready ready) {
        return wait_for(lock, deadline, std::move(ready));
    }

    void wait(lock_type &lock) {
        wait_for(lock, forever);
    }

    template <class Ready> void wait(lock_type &lock, Ready ready) {
        while (!ready())
            wait(lock);
    }
};

/// Permits, given out in order of arrival.
class semaphore : public detail::pinned<fx_semaphore, fx_semaphore_create, fx_semaphore_destroy> {
  public:
    explicit semaphore(int permits) : pinned(permits) {
    }

    /// False if the time runs out.
    bool acquire(timeout limit = forever) {
        return detail::in_time(fx_semaphore_acquire(native(), limit.count()));
    }

    void release() {
        detail::check(fx_semaphore_release(native()));
    }
};

/// A gate that opens, for good, when its count reaches 0.
class latch : public detail::pinned<fx_latch, fx_latch_create, fx_latch_destroy> {
  public:
    explicit latch(int64_t count) : pinned(count) {
    }

    void count_down() noexcept {
        fx_latch_count_down(native());
    }

    /// False if the time runs out.
    bool wait(timeout limit = forever) const {
        return detail::in_time(fx_latch_wait(native(), limit.count()));
    }
};

} // namespace fx

#endif
