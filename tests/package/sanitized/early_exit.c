/* A correct program that ends while only a fiber's stack, or a long queue, points to its memory. */
#include "kit.h"

static fx_latch *started;
static fx_executor *fibers, *threads;

static int hold_for_ever(void *unused) {
    void *volatile memory = malloc(100);
    OK(fx_latch_count_down(started));
    fx_sleep(FX_FOREVER);
    free(memory);
    return 0;
}

static int free_it(void *memory) {
    free(memory);
    return 0;
}

int main(void) {
    OK(fx_latch_create(&started, 10 + 2));
    fibers = new_fibers(1);
    threads = new_threads();
    for (int i = 0; i < 10 + 2; i++)
        OK(fx_executor_execute(i < 10 ? fibers : threads, hold_for_ever, NULL));
    OK(fx_latch_wait(started, FX_FOREVER));
    for (int i = 0; i < 20000; i++)
        OK(fx_executor_execute(threads, free_it, malloc(1)));
}
