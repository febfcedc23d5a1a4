// What must not compile. check_mistakes reads the comments.
#include <fastexec/fastexec.hpp>

#ifdef MISTAKES
fx::channel<int &> references; // refused: must be movable objects

void mutable_body() {
    // refused: so is not mutable
    fx::parallel_for(0, 9, [sum = 0](int i) mutable { sum += i; });
}

void fractional_bounds() {
    // refused: bounds must be integers
    fx::parallel_for(0, 1e6, [](double) {});
}

void truncating_sum() {
    // refused: too narrow for what the fold returns
    fx::parallel_reduce(
        0, 9, 0, [](auto sum, int) { return sum + 0.5; }, std::plus<>());
}

void dangling_winner(fx::race<const long &> &race) {
    // refused: subtasks that return that reference
    race.fork([] { return 1; });
}
#endif
