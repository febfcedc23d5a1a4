/* One thread hands empty tasks to serial queues, each in turn. Written once for every library. */
#ifndef BENCH_WORKLOADS_SERIAL_H
#define BENCH_WORKLOADS_SERIAL_H

#include "bench/driver/driver.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    void (*start)(size_t workers);
    void *(*new_queue)(void);
    /* Has the queue run bench_serial_task(arg). */
    void (*post)(void *queue, void *arg);
} bench_serial;

void bench_serial_task(void *arg);

/* The queues and their threads last until the process ends. */
void bench_run_serial(const bench_serial *library);

#ifdef __cplusplus
}
#endif

#endif
