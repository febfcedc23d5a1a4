/* A pricing service meets a spike and shuts down in two phases; then a fork-join computation. */
#include <fastexec/fastexec.h>

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    THREADS = 50,
    SLOTS = 125
};

typedef struct {
    fx_latch *spike_is_over;
    fx_semaphore *replies; /* what the downstream will answer before it hangs */
    atomic_int priced, interrupted;
    int unstarted;
} service;

static void require(bool condition, const char *what) {
    if (condition)
        return;
    fprintf(stderr, "demo: expected %s\n", what);
    exit(1);
}

static int price(void *arg) {
    service *s = arg;
    int error = fx_latch_wait(s->spike_is_over, FX_FOREVER);
    if (!error)
        error = fx_semaphore_acquire(s->replies, FX_FOREVER);
    if (!error)
        atomic_fetch_add(&s->priced, 1);
    return error;
}

static void count_interrupted(const fx_failure *failure, void *context) {
    require(failure->error == -EINTR, "no failure but an interrupt");
    atomic_fetch_add(&((service *)context)->interrupted, 1);
}

static void count_unstarted(const fx_task *task, void *context) {
    (void)task;
    ((service *)context)->unstarted++;
}

static void spike(fx_executor *pool, service *s) {
    int accepted = 0;
    int error;
    while ((error = fx_executor_execute(pool, price, s)) == 0)
        accepted++;
    printf("  A spike: %d requests accepted, and number %d refused at once\n    (%s)\n", accepted,
           accepted + 1, fx_strerror(error));
    require(accepted == THREADS + SLOTS && error == -EAGAIN, "an exact bound");
    fx_latch_count_down(s->spike_is_over);
}

static void shut_down(fx_executor *pool, service *s) {
    fx_executor_shutdown(pool);
    int error = fx_executor_await_termination(pool, FX_MS(500));
    printf("  Shutdown, phase 1: %d priced, then the downstream hangs (%s)\n", s->priced,
           fx_strerror(error));
    fx_executor_shutdown_now(pool, count_unstarted, s);
    fx_executor_destroy(pool);
    printf("  Shutdown, phase 2: %d interrupted, %d handed back unstarted\n", s->interrupted,
           s->unstarted);
    int total = s->priced + s->interrupted + s->unstarted;
    printf("  Accounted for: %d of %d\n\n", total, THREADS + SLOTS);
    require(total == THREADS + SLOTS, "one fate for every request");
}

static void show_executor(void) {
    printf("A pricing service with %d threads and %d queue slots\n", THREADS, SLOTS);
    service s = {0};
    fx_executor_config config = fx_preset_fixed(THREADS, SLOTS);
    config.name = "pricing";
    config.on_failure = count_interrupted;
    config.context = &s;
    fx_executor *pool;
    require(fx_latch_create(&s.spike_is_over, 1) == 0, "a latch");
    require(fx_semaphore_create(&s.replies, 100) == 0, "a semaphore");
    require(fx_executor_create(&pool, &config) == 0, "an executor");
    spike(pool, &s);
    shut_down(pool, &s);
    fx_semaphore_destroy(s.replies);
    fx_latch_destroy(s.spike_is_over);
}

FX_TASK(long, fib, int, n) {
    if (n < 2)
        return n;
    FX_FORK(left, fib, n - 1);
    long right = FX_CALL(fib, n - 2);
    return FX_JOIN(left) + right;
}

static void time_fib(int parallelism) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = parallelism;
    fx_forkjoin *pool;
    require(fx_forkjoin_create(&pool, &config) == 0, "a fork-join pool");
    int64_t start = fx_now();
    long result = FX_RUN(pool, fib, 34);
    printf("  %3d thread%s %ld in %.1f ms\n", parallelism, parallelism == 1 ? ": " : "s:", result,
           (double)(fx_now() - start) / 1e6);
    require(result == 5702887, "the 34th Fibonacci number");
    fx_forkjoin_destroy(pool);
}

int main(void) {
    show_executor();
    printf("Fork-join: fib(34), with a fork at each of its 9 million inner calls\n");
    time_fib(1);
    if (fx_cpu_count() > 1)
        time_fib(fx_cpu_count());
    printf("\n");
    return 0;
}
