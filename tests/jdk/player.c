/* Plays the scripts of compare.py on our thread pool. It looks inside the pool only to tell when
 * that has come to rest. */
#include "core/executor/pool/pool.h"
#include "tests/support/executor_kit.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_TASKS = 64
};

typedef struct {
    sem_t gate;
    _Atomic(char) body;
    bool fails;
    fx_future *future;
} task;

static const fx_rejection policies[] = {FX_REJECT_ABORT, FX_REJECT_CALLER_RUNS, FX_REJECT_DISCARD,
                                        FX_REJECT_DISCARD_OLDEST};

static fx_executor *executor;
static task tasks[MOST_TASKS];
static int task_count;
static int64_t task_time;
static atomic_int threads, at_gates;
static char unstarted[4 * MOST_TASKS];

static int body(void *arg) {
    task *self = arg;
    if (fx_worker_index() < 0) {
        self->body = 'c';
    } else {
        self->body = 'r';
        at_gates++;
        int64_t start = fx_now();
        sem_await(&self->gate);
        EVENTUALLY(fx_now() - start >= task_time);
        self->body = fx_interrupted() ? 'i' : 'd';
    }
    return self->fails;
}

/* ---- Coming to rest */

static void thread_starts(int worker, void *unused) {
    threads++;
}

static void thread_exits(int worker, void *unused) {
    threads--;
}

/* Whether every thread was seen at a gate or asleep. `wakes` rises if one wakes meanwhile. */
static bool looks_at_rest(uint64_t *wakes) {
    fx_pool *pool = (fx_pool *)executor;
    int gated = at_gates;
    int asleep = 0;
    *wakes = 0;
    for (unsigned i = 0; i < fx__worker_count(executor->sched); i++) {
        fx_worker *worker = fx__worker_at(executor->sched, i);
        asleep += worker->parker->state == FX_PARKED;
        *wakes += worker->parks;
    }
    int size = pool->size;
    bool timing_out = pool->keep_alive == 1 && (pool->core_timeout || size > pool->core);
    bool ending = size == 0 && executor->state != FX_EXECUTOR_RUNNING &&
                  executor->state != FX_EXECUTOR_TERMINATED;
    return gated + asleep == size && threads == size && !(asleep && timing_out) && !ending;
}

static bool is_at_rest(void) {
    uint64_t before, after;
    return looks_at_rest(&before) && looks_at_rest(&after) && before == after;
}

/* ---- Steps */

static void ignore_failure(const fx_failure *failure, void *unused) {
}

static void make_pool(int core, int max, int capacity, int policy) {
    fx_executor_config config = sized(core, max, capacity < 0 ? FX_UNBOUNDED : capacity);
    config.rejection = policies[policy];
    config.keep_alive = FX_SEC(3600);
    config.on_thread_start = thread_starts;
    config.on_thread_exit = thread_exits;
    config.on_failure = ignore_failure;
    executor = make(config);
    task_time = 0;
}

static void free_pool(void) {
    CHECK(fx_executor_destroy(executor) == 0);
    while (task_count > 0)
        fx_future_release(tasks[--task_count].future);
}

static int hand_over(bool with_future, bool fails) {
    CHECK(task_count < MOST_TASKS);
    task *t = &tasks[task_count++];
    *t = (task){.body = '.', .fails = fails};
    sem_init(&t->gate, 0, 0);
    if (!with_future)
        return fx_executor_execute(executor, body, t);
    return fx_executor_submit_task(executor, &(fx_task){.run = body, .arg = t}, &t->future);
}

static bool is_running(task *t) {
    return t->body == 'r';
}

static bool has_future(task *t) {
    return t->future;
}

static task *choose(int choice, bool (*suits)(task *)) {
    task *suitable[MOST_TASKS];
    int count = 0;
    for (int i = 0; i < task_count; i++)
        if (suits(&tasks[i]))
            suitable[count++] = &tasks[i];
    return count ? suitable[choice % count] : NULL;
}

static int release(int choice) {
    task *t = choose(choice, is_running);
    at_gates -= t != NULL;
    return t ? sem_post(&t->gate) : 0;
}

static int cancel(int choice, bool interrupt) {
    task *t = choose(choice, has_future);
    return t && fx_future_cancel(t->future, interrupt);
}

static void note_unstarted(const fx_task *shown, void *unused) {
    sprintf(unstarted + strlen(unstarted), ",%td", (task *)shown->arg - tasks);
}

static int end(void) {
    for (fx_executor_shutdown(executor);; release(0)) {
        EVENTUALLY(is_at_rest());
        if (at_gates == 0)
            return 0;
    }
}

static int perform(const char *word, const int *n) {
#define STEP(name, action)                                                                         \
    if (strcmp(word, name) == 0)                                                                   \
    return action
    STEP("pool", (make_pool(n[0], n[1], n[2], n[3]), 0));
    STEP("long-tasks", (task_time = FX_US(50), 0));
    STEP("execute", hand_over(false, false));
    STEP("submit", hand_over(true, false));
    STEP("submit-failing", hand_over(true, true));
    STEP("release", release(*n));
    STEP("cancel", cancel(*n, false));
    STEP("interrupt", cancel(*n, true));
    STEP("core", fx_executor_set_core_threads(executor, *n));
    STEP("max", fx_executor_set_max_threads(executor, *n));
    STEP("keep-alive", fx_executor_set_keep_alive(executor, *n ? 1 : FX_SEC(3600)));
    STEP("core-timeout", fx_executor_set_core_timeout(executor, *n));
    STEP("policy", fx_executor_set_rejection(executor, policies[*n]));
    STEP("prestart", fx_executor_prestart(executor));
    STEP("prestart-all", fx_executor_prestart_all(executor));
    STEP("shutdown", fx_executor_shutdown(executor));
    STEP("shutdown-now", fx_executor_shutdown_now(executor, note_unstarted, NULL));
    CHECK(strcmp(word, "end") == 0);
    return end();
}

static void print_line(int result) {
    static const char *const states[] = {"running", "ending", "ending", "terminated"};
    if (result == -EAGAIN || result == -ESHUTDOWN || result == -EINVAL)
        fputs(result == -EAGAIN ? "full" : result == -EINVAL ? "invalid" : "closed", stdout);
    else
        printf("%d%s", result, unstarted);
    *unstarted = '\0';
    fx_executor_stats stats = stats_of(executor);
    printf(" size=%d largest=%d active=%" PRId64 " queued=%" PRId64 " completed=%" PRIu64 " %s",
           stats.pool_size, stats.largest, stats.active, stats.queued, stats.completed,
           states[fx_executor_state(executor)]);
    for (task *t = tasks; t < tasks + task_count; t++)
        printf(" %c%c", t->body, t->future ? "psfx"[fx_future_state(t->future)] : '-');
    putchar('\n');
    fflush(stdout);
}

int main(void) {
    char word[32];
    int n[4];
    while (scanf("%31s %d %d %d %d", word, &n[0], &n[1], &n[2], &n[3]) == 5) {
        int result = perform(word, n);
        EVENTUALLY(is_at_rest());
        print_line(result);
        if (strcmp(word, "end") == 0)
            free_pool();
    }
    return 0;
}
