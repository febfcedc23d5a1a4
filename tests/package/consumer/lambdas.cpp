// The C++ header, as a user's program includes it.
#include <fastexec/fastexec.hpp>

int main() { // NOLINT(bugprone-exception-escape): one that does fails the test
    fx::executor pool;
    auto text = pool.submit([p = std::make_unique<std::string>("text")] { return *p; });
    try {
        fx::parallel_for(0, 100, [](int i) {
            if (i == 50)
                throw i;
        });
    } catch (int thrown) {
        return thrown == 50 && text.get() == "text" ? 0 : 1;
    }
    return 1;
}
