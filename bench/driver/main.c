/* The entry point of every C and C++ peer driver. */
#include "bench/driver/driver.h"

int main(int argc, char **argv) {
    (void)argc;
    return bench_serve(argv + 1);
}
