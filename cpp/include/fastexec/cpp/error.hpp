// Turning exceptions into error codes, and back.
#ifndef FASTEXEC_CPP_ERROR_HPP
#define FASTEXEC_CPP_ERROR_HPP

#include <fastexec/error.h>
#include <fastexec/reason.h>
#include <fastexec/task.h>

#include <cstring>
#include <exception>
#include <new>
#include <string>
#include <system_error>
#include <utility>

// Only ThreadSanitizer defines these.
extern "C" __attribute__((weak, visibility("default"))) void
AnnotateIgnoreWritesBegin(const char *file, int line);
extern "C" __attribute__((weak, visibility("default"))) void
AnnotateIgnoreWritesEnd(const char *file, int line);

namespace fx {

/// An error of the library's, or of a task written in C. `code()` compares with std::errc.
class error : public std::system_error {
  public:
    explicit error(int code, const char *text)
        : std::system_error(code < 0 && code > FX_FAILED ? -code : 0, std::generic_category()),
          native_(code), text_(text) {
    }

    explicit error(int code) : error(code, fx_strerror(code)) {
    }

    /// What the C call or task returned, such as -EAGAIN.
    int native() const noexcept {
        return native_;
    }

    const char *what() const noexcept override {
        return text_.what();
    }

  private:
    int native_;
    std::runtime_error text_; // a string whose copies cannot throw
};

namespace detail {

inline constexpr char exception_type[] = "std::exception_ptr";

// ThreadSanitizer cannot see the C++ runtime count an exception's references, and would take its
// destruction here for a race with a handler that has finished on another thread.
inline void release_exception(void *exception) noexcept {
    if (AnnotateIgnoreWritesBegin)
        AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
    delete static_cast<std::exception_ptr *>(exception);
    if (AnnotateIgnoreWritesEnd)
        AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
}

// The error code that stands for the exception being handled.
[[gnu::cold]] inline int code_of_exception() noexcept {
    const char *message = "an exception that is not a std::exception";
    try {
        throw;
    } catch (const error &thrown) {
        // The library knows this code: a task that was cancelled and so stops has not failed.
        if (thrown.native() == -EINTR)
            return -EINTR;
        message = thrown.what();
    } catch (const std::exception &thrown) {
        message = thrown.what();
    } catch (...) {
    }
    auto *exception = new (std::nothrow) std::exception_ptr(std::current_exception());
    fx_reason reason = {message, exception_type, exception, release_exception};
    return exception ? fx_reason_create(&reason) : -ENOMEM;
}

// Runs `body` for the library, which no exception may enter. Returns 0 or an error code.
template <class Body> int guard(Body &&body) noexcept {
    try {
        static_cast<void>(body());
        return 0;
    } catch (...) {
        return code_of_exception();
    }
}

// Holds the reason for an error code, if it has one.
class held_reason {
  public:
    explicit held_reason(int code) noexcept : code_(code), reason_(fx_reason_retain(code)) {
    }

    held_reason(const held_reason &) = delete;
    held_reason &operator=(const held_reason &) = delete;

    ~held_reason() {
        if (reason_)
            fx_reason_release(code_);
    }

    std::exception_ptr exception() const {
        if (reason_ && reason_->type && std::strcmp(reason_->type, exception_type) == 0)
            return *static_cast<std::exception_ptr *>(reason_->object);
        if (code_ == -ENOMEM)
            return std::make_exception_ptr(std::bad_alloc());
        bool has_message = reason_ && reason_->message;
        return std::make_exception_ptr(has_message ? error(code_, reason_->message) : error(code_));
    }

  private:
    int code_;
    const fx_reason *reason_;
};

// Throws for what a task returned.
[[noreturn, gnu::cold]] inline void rethrow(int code) {
    std::rethrow_exception(held_reason(code).exception());
}

// Throws for what a call returned, which may have come from a function that we gave it.
[[noreturn, gnu::cold]] inline void throw_error(int code) {
    if (code == -EINVAL)
        throw error(code, fx_error_detail());
    rethrow(code);
}

inline void check(int code) {
    if (code)
        throw_error(code);
}

// The same, but false if the time ran out.
inline bool in_time(int code) {
    if (code == -ETIMEDOUT)
        return false;
    check(code);
    return true;
}

// Ends the reason for a code that nobody else will be given.
[[gnu::cold]] inline void forget(int code) noexcept {
    held_reason last_holder(code);
}

} // namespace detail

/// In `on_failure`: what the task threw, or an fx::error for the code that it returned.
inline std::exception_ptr exception_of(const fx_failure &failure) {
    return detail::held_reason(failure.error).exception();
}

} // namespace fx

#endif
