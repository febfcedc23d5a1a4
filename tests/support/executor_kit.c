#include "tests/support/executor_kit.h"

#include <sched.h>
#include <time.h>

void kit_poll(int64_t start, const char *condition, const char *file, int line) {
    int64_t waited = fx_now() - start;
    if (waited > KIT_PATIENCE)
        check_failed(condition, file, line);
    if (waited < FX_US(100))
        sched_yield();
    else
        nanosleep(&(struct timespec){0, FX_US(100)}, NULL);
}

void sem_await(sem_t *semaphore) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += KIT_PATIENCE / FX_SEC(1);
    while (sem_timedwait(semaphore, &until) != 0)
        CHECK(errno == EINTR);
}

void gate_init(gate *g) {
    sem_init(&g->arrived, 0, 0);
    sem_init(&g->permits, 0, 0);
    atomic_init(&g->passed, 0);
}

int gate_task(void *g) {
    gate *self = g;
    sem_post(&self->arrived);
    sem_await(&self->permits);
    return count_up(&self->passed);
}

void gate_await(gate *g, int arrivals) {
    while (arrivals-- > 0)
        sem_await(&g->arrived);
}

void gate_open(gate *g, int permits) {
    while (permits-- > 0)
        sem_post(&g->permits);
}

void occupy(fx_executor *executor, gate *g, int count) {
    gate_init(g);
    for (int i = 0; i < count; i++) {
        CHECK(fx_executor_execute(executor, gate_task, g) == 0);
        gate_await(g, 1);
    }
}

int do_nothing(void *unused) {
    (void)unused;
    return 0;
}

int count_up(void *atomic_int_counter) {
    atomic_fetch_add((atomic_int *)atomic_int_counter, 1);
    return 0;
}

int post(void *semaphore) {
    return sem_post(semaphore);
}

int fail_with(void *int_code) {
    return *(int *)int_code;
}

int echo(void *arg, void **result) {
    *result = arg;
    return 0;
}

int post_then_sleep(void *semaphore) {
    sem_post(semaphore);
    return fx_sleep(FX_FOREVER);
}

static int note_run(void *counts) {
    return count_up(&((task_counts *)counts)->runs);
}

static void note_cleanup(void *counts) {
    count_up(&((task_counts *)counts)->cleanups);
}

fx_task counted_task(task_counts *counts) {
    return (fx_task){.run = note_run, .arg = counts, .cleanup = note_cleanup};
}

void trail_add(trail *t, void *step) {
    int index = atomic_fetch_add(&t->length, 1);
    CHECK(index < TRAIL_LENGTH);
    t->steps[index] = step;
}

void trail_unstarted(const fx_task *task, void *t) {
    trail_add(t, task->arg);
}

void log_failure(const fx_failure *failure, void *log) {
    failure_log *self = log;
    atomic_store(&self->last_error, failure->error);
    atomic_fetch_add(&self->count, 1);
}

fx_executor_config sized(int core, int max, int64_t capacity) {
    fx_executor_config config = fx_preset_fixed(max, capacity);
    config.core_threads = core;
    return config;
}

fx_executor *make(fx_executor_config config) {
    fx_executor *executor = NULL;
    CHECK(fx_executor_create(&executor, &config) == 0);
    return executor;
}

fx_future *submit_run(fx_executor *executor, fx_run_fn fn, void *arg) {
    fx_future *future = NULL;
    CHECK(fx_executor_submit_task(executor, &(fx_task){.run = fn, .arg = arg}, &future) == 0);
    return future;
}

fx_executor_stats stats_of(fx_executor *executor) {
    fx_executor_stats stats;
    CHECK(fx_executor_get_stats(executor, &stats) == 0);
    return stats;
}

int finish(fx_future *future) {
    int result = fx_future_get(future, KIT_PATIENCE, NULL);
    fx_future_release(future);
    return result;
}

static void *side_main(void *arg) {
    side_thread *side = arg;
    side->result = side->fn(side->arg);
    return NULL;
}

void side_start(side_thread *side, fx_run_fn fn, void *arg) {
    side->fn = fn;
    side->arg = arg;
    CHECK(pthread_create(&side->thread, NULL, side_main, side) == 0);
}

int side_join(side_thread *side) {
    CHECK(pthread_join(side->thread, NULL) == 0);
    return side->result;
}

long kit_rounds(long full) {
#if defined(NDEBUG) && defined(__x86_64__)
    return full;
#else
    return full / 20;
#endif
}
