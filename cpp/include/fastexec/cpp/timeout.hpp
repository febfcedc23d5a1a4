// std::chrono times, as the nanoseconds that the library takes.
#ifndef FASTEXEC_CPP_TIMEOUT_HPP
#define FASTEXEC_CPP_TIMEOUT_HPP

#include <fastexec/time.h>

#include <chrono>
#include <cstdint>

namespace fx {

/// How long to wait: any duration, or the time from now until a point on any clock. It is rounded
/// up, and saturates: a negative one only tries, and one of centuries never ends.
class timeout {
  public:
    template <class Rep, class Period>
    constexpr timeout(std::chrono::duration<Rep, Period> duration) noexcept
        : count_(saturate(duration)) {
    }

    template <class Clock, class Duration>
    timeout(std::chrono::time_point<Clock, Duration> deadline)
        : count_(
              saturate(wide(deadline.time_since_epoch()) - wide(Clock::now().time_since_epoch()))) {
    }

    /// In nanoseconds, for a C call or a config.
    constexpr int64_t count() const noexcept {
        return count_;
    }

  private:
    // Exact for every int64_t, and cannot overflow where std::chrono's own conversions would.
    using wide = std::chrono::duration<long double, std::nano>;

    static constexpr int64_t saturate(wide time) noexcept {
        if (!(time.count() < 9.2e18L))
            return FX_FOREVER;
        if (time.count() <= 0)
            return 0;
        auto whole = static_cast<int64_t>(time.count());
        return static_cast<long double>(whole) < time.count() ? whole + 1 : whole;
    }

    int64_t count_;
};

/// The timeout that never expires.
inline constexpr timeout forever = std::chrono::nanoseconds::max();

} // namespace fx

#endif
