/* A correct program that passes plain data in every way that executors allow. */
#include "kit.h"

#include <setjmp.h>

enum {
    COUNT = 64
};

static fx_executor *executor;
static long cells[COUNT];

static int bump(void *cell) {
    ++*(long *)cell;
    return 0;
}

static int bump_call(void *cell, void **result) {
    *result = cell;
    return bump(cell);
}

static int bump_step(void *unused, void *cell, void **result) {
    return bump_call(cell, result);
}

static void take_cells(long expected) {
    for (int i = 0; i < COUNT; i++) {
        CHECK(cells[i] == expected);
        cells[i] = 0;
    }
}

static void finish(fx_future *future) {
    OK(fx_future_get(future, FX_FOREVER, NULL));
    fx_future_release(future);
}

static void execute_and_await_idle(void) {
    void *args[COUNT];
    for (int i = 0; i < COUNT; i++)
        OK(fx_executor_execute(executor, bump, args[i] = &cells[i]));
    OK(fx_executor_await_idle(executor, FX_FOREVER));
    OK(fx_executor_execute_batch(executor, bump, args, COUNT, NULL));
    OK(fx_executor_await_idle(executor, FX_FOREVER));
    take_cells(2);
}

static void steps_timers_and_combinations(void) {
    fx_future *ends[COUNT], *first, *second, *all;
    for (int i = 0; i < COUNT; i++) {
        OK(i % 2 ? fx_executor_submit(executor, bump_call, &cells[i], &first)
                 : fx_executor_schedule(executor, bump_call, &cells[i], FX_US(i), &first));
        OK(fx_future_then(first, bump_step, NULL, &second));
        OK(fx_future_then_on(second, executor, bump_step, NULL, &ends[i]));
        fx_future_release(first);
        fx_future_release(second);
    }
    OK(fx_future_all_of(ends, COUNT, &all));
    finish(all);
    take_cells(3);
    for (int i = 0; i < COUNT; i++)
        fx_future_release(ends[i]);
}

static int read_context(void *cell, void **result) {
    *(long *)cell = *(long *)fx_context_get(cells);
    return 0;
}

static int fork_with_context(void *unused, void **result) {
    long *value = malloc(sizeof *value);
    *value = 7;
    OK(fx_context_set(cells, value, free));
    fx_scope *scope;
    OK(fx_scope_open(&scope, executor, FX_SCOPE_ALL_SUCCEED, FX_FOREVER));
    for (int i = 0; i < COUNT; i++)
        OK(fx_scope_fork(scope, read_context, &cells[i], NULL));
    OK(fx_scope_join(scope, NULL));
    take_cells(7);
    fx_scope_close(scope);
    return 0;
}

static void scopes_and_context(void) {
    fx_future *parent;
    OK(fx_executor_submit(executor, fork_with_context, NULL, &parent));
    finish(parent);
}

static struct {
    fx_mutex *mutex;
    fx_rwlock *rwlock;
    fx_semaphore *semaphore;
    fx_latch *latch;
    fx_channel *channel;
    long under_mutex, under_rwlock, under_semaphore;
} shared;

static int take_each_lock(void *cell) {
    OK(fx_mutex_lock(shared.mutex, FX_FOREVER));
    fx_yield();
    shared.under_mutex++;
    OK(fx_mutex_unlock(shared.mutex));
    OK(fx_rwlock_write_lock(shared.rwlock, FX_FOREVER));
    shared.under_rwlock++;
    OK(fx_rwlock_write_unlock(shared.rwlock));
    OK(fx_rwlock_read_lock(shared.rwlock, FX_FOREVER));
    *(long *)cell = shared.under_rwlock > 0;
    OK(fx_rwlock_read_unlock(shared.rwlock));
    OK(fx_semaphore_acquire(shared.semaphore, FX_FOREVER));
    shared.under_semaphore++;
    OK(fx_semaphore_release(shared.semaphore));
    return fx_latch_count_down(shared.latch);
}

static void locks(void) {
    OK(fx_mutex_create(&shared.mutex));
    OK(fx_rwlock_create(&shared.rwlock));
    OK(fx_semaphore_create(&shared.semaphore, 1));
    OK(fx_latch_create(&shared.latch, COUNT));
    shared.under_mutex = shared.under_rwlock = shared.under_semaphore = 0;
    for (int i = 0; i < COUNT; i++)
        OK(fx_executor_execute(executor, take_each_lock, &cells[i]));
    OK(fx_latch_wait(shared.latch, FX_FOREVER));
    CHECK(shared.under_mutex + shared.under_rwlock + shared.under_semaphore == 3L * COUNT);
    take_cells(1);
    OK(fx_executor_await_idle(executor, FX_FOREVER));
    fx_mutex_destroy(shared.mutex);
    fx_rwlock_destroy(shared.rwlock);
    fx_semaphore_destroy(shared.semaphore);
    fx_latch_destroy(shared.latch);
}

static int receive_cells(void *unused, void **result) {
    for (long *cell; fx_channel_receive(shared.channel, &cell, FX_FOREVER) == 0;)
        bump(cell);
    return 0;
}

static void channels(void) {
    fx_future *receiver;
    OK(fx_channel_create(&shared.channel, sizeof(long *), 2));
    OK(fx_executor_submit(executor, receive_cells, NULL, &receiver));
    for (long *cell = cells; cell < cells + COUNT; cell++) {
        bump(cell);
        OK(fx_channel_send(shared.channel, &cell, FX_FOREVER));
    }
    fx_channel_close(shared.channel);
    finish(receiver);
    take_cells(2);
    fx_channel_destroy(shared.channel);
}

__attribute__((noinline)) static void jump_from_depth(jmp_buf to, int depth) {
    volatile char frame[100] = {0};
    if (depth > 0)
        jump_from_depth(to, depth - 1);
    if (frame[0] == 0)
        longjmp(to, 1);
}

/* AddressSanitizer must know which stack it is on to clear the red zones that a jump leaves. */
static int jump_then_use_the_stack(void *unused) {
    jmp_buf here;
    OK(fx_sleep(FX_US(10)));
    if (!setjmp(here))
        jump_from_depth(here, 8);
    return fx_sleep(FX_US(10));
}

static void use(fx_executor *chosen) {
    executor = chosen;
    for (int round = 0; round < 3; round++) {
        OK(fx_executor_execute(executor, jump_then_use_the_stack, NULL));
        execute_and_await_idle();
        steps_timers_and_combinations();
        scopes_and_context();
        locks();
        channels();
    }
    for (int i = 0; i < COUNT; i++)
        OK(fx_executor_execute(executor, bump, &cells[i]));
    OK(fx_executor_shutdown(executor));
    OK(fx_executor_await_termination(executor, FX_FOREVER));
    take_cells(1);
}

static void before(const fx_task *task, void *context) {
    bump(task->arg);
}

static void after(const fx_task *task, int error, void *context) {
    bump(task->arg);
}

static void terminated(void *context) {
    take_cells(3);
}

static void hooks(void) {
    fx_executor_config config = fx_preset_fixed(2, COUNT);
    config.before_task = before;
    config.after_task = after;
    config.on_terminate = terminated;
    OK(fx_executor_create(&executor, &config));
    for (int i = 0; i < COUNT; i++)
        OK(fx_executor_execute(executor, bump, &cells[i]));
    OK(fx_executor_destroy(executor));
    take_cells(0);
}

static void serial_queue(fx_executor *parent) {
    long total = 0;
    fx_queue_config config = FX_QUEUE_CONFIG_INIT;
    OK(fx_executor_create_queue(&executor, parent, &config));
    for (int i = 0; i < 10 * COUNT; i++) {
        OK(fx_executor_execute(executor, bump, &total));
        if (i % 8 == 0)
            OK(fx_sleep(FX_US(20))); /* so that its turns end, and go to other workers */
    }
    OK(fx_executor_await_idle(executor, FX_FOREVER));
    CHECK(total == 10L * COUNT);
    execute_and_await_idle();
    steps_timers_and_combinations();
    OK(fx_executor_destroy(executor));
    OK(fx_executor_destroy(parent));
}

int main(void) {
    use(new_threads());
    OK(fx_executor_destroy(executor));
    use(new_fibers(2));
    OK(fx_executor_destroy(executor));
    fx_forkjoin *pool = new_forkjoin();
    use(fx_forkjoin_executor(pool));
    OK(fx_forkjoin_destroy(pool));
    hooks();
    serial_queue(new_threads());
    serial_queue(new_fibers(2));
}
