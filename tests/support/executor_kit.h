/* Tasks and waits for testing executors without guessing how long anything takes. */
#ifndef TESTS_SUPPORT_EXECUTOR_KIT_H
#define TESTS_SUPPORT_EXECUTOR_KIT_H

#include "tests/support/check.h"

#include <fastexec/fastexec.h>

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Long enough that reaching it means a hang. */
#define KIT_PATIENCE FX_SEC(60)

/* For a change that announces itself to nobody, such as a thread retiring. */
#define EVENTUALLY(condition)                                                                      \
    for (int64_t kit_start = fx_now(); !(condition);)                                              \
    kit_poll(kit_start, #condition, __FILE__, __LINE__)
void kit_poll(int64_t start, const char *condition, const char *file, int line);

/* Holds tasks, deaf to interrupts, until it is opened. */
typedef struct {
    sem_t arrived, permits;
    atomic_int passed;
} gate;

void gate_init(gate *g);
int gate_task(void *g);
void gate_await(gate *g, int arrivals);
void gate_open(gate *g, int permits);

/* Puts `count` gate tasks on the executor, and waits until they all run. */
void occupy(fx_executor *executor, gate *g, int count);

void sem_await(sem_t *semaphore);

/* Tasks. */
int do_nothing(void *unused);
int count_up(void *atomic_int_counter);
int post(void *semaphore);
int fail_with(void *int_code);
int echo(void *arg, void **result);
int post_then_sleep(void *semaphore); /* until interrupted */

/* A task that counts its runs and its cleanups. Its arg is `counts`. */
typedef struct {
    atomic_int runs, cleanups;
} task_counts;

fx_task counted_task(task_counts *counts);

/* A thread-safe record of pointers, in order of arrival. */
enum {
    TRAIL_LENGTH = 4096
};
typedef struct {
    atomic_int length;
    void *steps[TRAIL_LENGTH];
} trail;

void trail_add(trail *t, void *step);
void trail_unstarted(const fx_task *task, void *t); /* an fx_unstarted_fn; adds the arg */

/* An on_failure handler; the context is a failure_log. */
typedef struct {
    atomic_int count, last_error;
} failure_log;

void log_failure(const fx_failure *failure, void *log);

fx_executor_config sized(int core, int max, int64_t capacity);
fx_executor *make(fx_executor_config config);
fx_future *submit_run(fx_executor *executor, fx_run_fn fn, void *arg);
fx_executor_stats stats_of(fx_executor *executor);

/* Waits for the outcome, releases the future, and returns what the get did. */
int finish(fx_future *future);

/* Runs a task on a thread of its own. */
typedef struct {
    pthread_t thread;
    fx_run_fn fn;
    void *arg;
    int result;
} side_thread;

void side_start(side_thread *side, fx_run_fn fn, void *arg);
int side_join(side_thread *side);

/* Divides a repeat count under the sanitizers and emulators. */
long kit_rounds(long full);

#endif
