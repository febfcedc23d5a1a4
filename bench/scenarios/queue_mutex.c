/* A serial queue as one would write it by hand, on a thread pool: a mutex, two buffers and a flag.
 */
#include "bench/scenarios/setup.h"
#include "bench/workloads/serial.h"

#include <fastexec/fastexec.h>
#include <pthread.h>
#include <stdlib.h>

typedef struct {
    void **args;
    size_t count, room;
} buffer;

typedef struct {
    pthread_mutex_t lock;
    bool scheduled;
    buffer waiting, running;
} mutex_queue;

static fx_executor *pool;

static void start(size_t workers) {
    pool = bench_executor(fx_preset_fixed((int)workers, FX_UNBOUNDED));
}

static void *new_queue(void) {
    mutex_queue *queue = calloc(1, sizeof *queue);
    BENCH_REQUIRE(queue && pthread_mutex_init(&queue->lock, NULL) == 0);
    return queue;
}

static int run_waiting(void *arg) {
    mutex_queue *queue = arg;
    pthread_mutex_lock(&queue->lock);
    buffer taken = queue->waiting;
    queue->waiting = (buffer){queue->running.args, 0, queue->running.room};
    queue->running = taken;
    pthread_mutex_unlock(&queue->lock);
    for (size_t i = 0; i < taken.count; i++)
        bench_serial_task(taken.args[i]);
    pthread_mutex_lock(&queue->lock);
    bool again = queue->scheduled = queue->waiting.count > 0;
    pthread_mutex_unlock(&queue->lock);
    return again ? fx_executor_execute(pool, run_waiting, queue) : 0;
}

static void append(buffer *b, void *arg) {
    if (b->count == b->room) {
        b->room = 2 * b->room + 2;
        void **larger = realloc(b->args, b->room * sizeof *larger);
        BENCH_REQUIRE(larger);
        b->args = larger;
    }
    b->args[b->count++] = arg;
}

static void post(void *arg, void *task_arg) {
    mutex_queue *queue = arg;
    pthread_mutex_lock(&queue->lock);
    append(&queue->waiting, task_arg);
    bool was_scheduled = queue->scheduled;
    queue->scheduled = true;
    pthread_mutex_unlock(&queue->lock);
    if (!was_scheduled)
        BENCH_OK(fx_executor_execute(pool, run_waiting, queue));
}

static void through_mutexes(void) {
    bench_run_serial(&(bench_serial){start, new_queue, post});
}
BENCH_CONTENDER("serial", "mutex", through_mutexes)
