// A lambda that the library calls while its caller waits, so that both can stay on the stack.
#ifndef FASTEXEC_CPP_BORROWED_HPP
#define FASTEXEC_CPP_BORROWED_HPP

#include <fastexec/cpp/closure.hpp>

namespace fx::detail {

// F is as a forwarding reference deduces it.
template <class F> class borrowed : result_slot<std::remove_cv_t<std::invoke_result_t<F &>>> {
  public:
    using result = std::remove_cv_t<std::invoke_result_t<F &>>;

    explicit borrowed(F &fn) noexcept : fn_(fn) {
    }

    static int run(void *arg) noexcept {
        auto &self = *static_cast<borrowed *>(arg);
        return guard([&] {
            self.word_ = self.put([&]() -> decltype(auto) { return std::invoke(self.fn_); });
        });
    }

    // Once run() has returned 0.
    result take() {
        return take_result<result>(word_);
    }

  private:
    // A small temporary is copied, which saves its caller a store and us a load.
    std::conditional_t<!std::is_reference_v<F> && fits_word<std::decay_t<F>> &&
                           std::is_copy_constructible_v<F>,
                       F, F &>
        fn_;
    void *word_;
};

} // namespace fx::detail

#endif
