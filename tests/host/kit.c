#include "tests/host/kit.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define APPLY(config, settings)                                                                    \
    ((config).pinning = (settings).pinning, (config).block_signals = (settings).block_signals)

int open_pool(any_pool *pool, pool_kind kind, pool_settings settings) {
    *pool = (any_pool){0};
    int threads = MAX(fx_cpu_count(), 2);
    if (kind == THREADS) {
        fx_executor_config config = fx_preset_fixed(threads, 16);
        APPLY(config, settings);
        config.stack_size = settings.stack_size;
        return fx_executor_create(&pool->executor, &config);
    }
    if (kind == FIBERS) {
        fx_fiber_config config = FX_FIBER_CONFIG_INIT;
        APPLY(config, settings);
        config.carriers = threads;
        return fx_executor_create_fibers(&pool->executor, &config);
    }
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    APPLY(config, settings);
    config.stack_size = settings.stack_size;
    config.parallelism = threads;
    return fx_forkjoin_create(&pool->forkjoin, &config);
}

void close_pool(any_pool pool) {
    CHECK((pool.executor ? fx_executor_destroy(pool.executor)
                         : fx_forkjoin_destroy(pool.forkjoin)) == 0);
}

typedef struct {
    fx_run_fn fn;
    void *arg;
    pthread_t caller;
    atomic_bool taken;
    sem_t done;
} errand;

/* Returns false on the caller's thread, and once another has taken the errand. */
static bool try_errand(errand *e) {
    if (pthread_equal(pthread_self(), e->caller) || atomic_exchange(&e->taken, true))
        return false;
    CHECK(e->fn(e->arg) == 0);
    sem_post(&e->done);
    return true;
}

static int errand_task(void *e) {
    CHECK(try_errand(e));
    return 0;
}

static void errand_body(size_t begin, size_t end, void *arg) {
    errand *e = arg;
    try_errand(e);
    EVENTUALLY(e->taken);
}

int run_in(any_pool pool, fx_run_fn fn, void *arg) {
    errand e = {.fn = fn, .arg = arg, .caller = pthread_self()};
    sem_init(&e.done, 0, 0);
    int error = pool.executor ? fx_executor_execute(pool.executor, errand_task, &e)
                              : fx_parallel_for(pool.forkjoin, 0, 2, 1, errand_body, &e);
    if (!error)
        sem_await(&e.done);
    return error;
}

int run_in_new(pool_kind kind, pool_settings settings, fx_run_fn fn, void *arg) {
    any_pool pool;
    int error = open_pool(&pool, kind, settings);
    if (error)
        return error;
    error = run_in(pool, fn, arg);
    close_pool(pool);
    return error;
}

static int errand_step(void *e, int error, void **result) {
    return errand_task(e);
}

void run_on_timer(fx_executor *executor, fx_run_fn fn, void *arg) {
    errand e = {.fn = fn, .arg = arg, .caller = pthread_self()};
    sem_init(&e.done, 0, 0);
    fx_promise *promise = NULL;
    fx_future *pending, *step;
    CHECK((executor ? fx_executor_schedule(executor, echo, NULL, FX_SEC(3600), &pending)
                    : fx_promise_create(&promise, &pending)) == 0);
    CHECK(fx_future_recover(pending, errand_step, &e, &step) == 0);
    CHECK(fx_future_cancel_after(pending, 1) == 0);
    sem_await(&e.done);
    CHECK(finish(step) == 0);
    fx_future_release(pending);
    if (promise)
        fx_promise_release(promise);
}

cpu_set_t own_cpus(void) {
    cpu_set_t cpus;
    CHECK(sched_getaffinity(0, sizeof cpus, &cpus) == 0);
    return cpus;
}

int read_traits(void *own_traits) {
    traits *own = own_traits;
    own->cpus = own_cpus();
    own->nice = getpriority(PRIO_PROCESS, 0);
    own->policy = sched_getscheduler(0);
    return pthread_sigmask(SIG_BLOCK, NULL, &own->blocked);
}

int confine_to_one_cpu(void) {
    cpu_set_t cpus = own_cpus();
    int cpu = CPU_SETSIZE - 1;
    while (!CPU_ISSET(cpu, &cpus))
        cpu--;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    CHECK(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
    return cpu;
}

void filter(unsigned call, unsigned action) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof steps / sizeof *steps, steps};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) == 0);
}

void refuse(unsigned call) {
    filter(call, SECCOMP_RET_ERRNO | EPERM);
}

void in_own_process(void (*fn)(void)) {
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        fn();
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}
