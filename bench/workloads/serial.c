#include "bench/workloads/serial.h"

#include "bench/workloads/tally.h"

#include <stdlib.h>

void bench_serial_task(void *arg) {
    tally_add((uint64_t)arg);
}

void bench_run_serial(const bench_serial *library) {
    long tasks = bench_param("n"), count = bench_param("queues");
    if (count < 1)
        bench_fail("queues must be at least 1");
    library->start((size_t)bench_param("workers"));
    static void **queues;
    queues = bench_alloc((size_t)count, sizeof *queues);
    for (long i = 0; i < count; i++)
        queues[i] = library->new_queue();
    while (bench_next()) {
        bench_start();
        int64_t started = bench_now();
        for (long i = 1, next = 0; i <= tasks; i++, next = next + 1 < count ? next + 1 : 0)
            library->post(queues[next], bench_pointer(i));
        uint64_t sum = tally_await(tasks, started);
        bench_stop(tasks);
        bench_result(sum);
    }
}
