// A function that calls the library must still catch its own exceptions.
#include <fastexec/fastexec.h>

#include <stdexcept>

static int succeed(void *) {
    return 0;
}

[[gnu::noinline]] static void throw_if(bool wanted) {
    if (wanted)
        throw std::runtime_error("the user's own");
}

// Flattened, so that all of the library that can be inlined here is.
[[gnu::flatten]] int main() {
    try {
        throw_if(fx_parallel_join(nullptr, succeed, nullptr, succeed, nullptr) == 0);
    } catch (const std::runtime_error &) {
        return 0;
    }
    return 1;
}
