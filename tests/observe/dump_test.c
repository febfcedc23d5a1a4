/* fx_executor_dump(). */
#include "tests/support/waiting_kit.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* ---- Reading a dump */

static char *text;

static char *dump_of(fx_executor *executor) {
    int fd = memfd_create("dump", 0);
    CHECK(fx_executor_dump(executor, fd) == 0);
    size_t size = (size_t)lseek(fd, 0, SEEK_CUR);
    free(text);
    text = calloc(1, size + 1);
    CHECK(pread(fd, text, size, 0) == (ssize_t)size);
    close(fd);
    return text;
}

/* Whether one line has the parts of `pattern`, between which * stands for anything. */
static bool has_line(const char *lines, const char *pattern) {
    char *copy = strdup(lines), *rest = copy, *wrapped;
    CHECK(asprintf(&wrapped, "*%s*", pattern) > 0);
    bool found = false;
    for (char *line; !found && (line = strsep(&rest, "\n"));)
        found = fnmatch(wrapped, line, FNM_NOESCAPE) == 0;
    free(copy);
    free(wrapped);
    return found;
}

/* Dumps until such a line appears. */
__attribute__((format(printf, 2, 3))) static void expect(fx_executor *executor, const char *format,
                                                         ...) {
    char pattern[400];
    va_list values;
    va_start(values, format);
    vsnprintf(pattern, sizeof pattern, format, values);
    va_end(values);
    for (int64_t end = fx_now() + KIT_PATIENCE / 3; !has_line(dump_of(executor), pattern);) {
        if (fx_now() > end) {
            fputs(text, stderr);
            fail_msg("no line has: %s", pattern);
        }
        fx_sleep(FX_US(200));
    }
}

static int count_of(const char *part) {
    int count = 0;
    for (const char *at = text; (at = strstr(at, part)); at++)
        count++;
    return count;
}

/* The name of a task that is not in a wait is read by a system call that qemu-user lacks. */
static const char *while_running(const char *name) {
#ifdef UNDER_QEMU
    return "unnamed";
#else
    return name;
#endif
}

static fx_future *start(fx_executor *executor, const char *name, fx_run_fn fn, void *arg) {
    fx_future *future;
    CHECK(fx_executor_submit_task(executor, &(fx_task){.run = fn, .arg = arg, .name = name},
                                  &future) == 0);
    return future;
}

static void stop(fx_future *future) {
    fx_future_cancel(future, true);
    fx_future_release(future);
}

static void end(fx_executor *executor) {
    fx_executor_shutdown_now(executor, NULL, NULL);
    assert_int_equal(fx_executor_destroy(executor), 0);
}

/* ---- Each wait. None of these tasks ends in a tail call, which would leave it no frame. */

static int quietly(int error) {
    return error == -EINTR || error == -ECANCELED ? 0 : error;
}

__attribute__((noinline)) static int nap(void *unused) {
    return quietly(fx_sleep(FX_SEC(1000)));
}

static int await_future(void *future) {
    return quietly(fx_future_get(future, FX_FOREVER, NULL));
}

static int await_latch(void *latch) {
    return quietly(fx_latch_wait(latch, FX_FOREVER));
}

static int await_permit(void *semaphore) {
    return quietly(fx_semaphore_acquire(semaphore, FX_FOREVER));
}

static int await_mutex(void *mutex) {
    int error = fx_mutex_lock(mutex, FX_FOREVER);
    return quietly(error ? error : fx_mutex_unlock(mutex));
}

static int hold_mutex(void *mutex) {
    CHECK(fx_mutex_lock(mutex, FX_FOREVER) == 0);
    nap(NULL);
    return fx_mutex_unlock(mutex);
}

static int await_signal(void *condition) {
    fx_mutex *mutex;
    CHECK(fx_mutex_create(&mutex) == 0 && fx_mutex_lock(mutex, 0) == 0);
    int error = fx_condition_wait(condition, mutex, FX_FOREVER);
    fx_mutex_unlock(mutex);
    fx_mutex_destroy(mutex);
    return quietly(error);
}

static int await_writing(void *lock) {
    return quietly(fx_rwlock_write_lock(lock, FX_FOREVER));
}

static int await_reading(void *lock) {
    int error = fx_rwlock_read_lock(lock, FX_FOREVER);
    return quietly(error ? error : fx_rwlock_read_unlock(lock));
}

static int await_item(void *channel) {
    return quietly(fx_channel_receive(channel, NULL, FX_FOREVER));
}

static int await_room(void *channel) {
    return quietly(fx_channel_send(channel, NULL, FX_FOREVER));
}

static int await_either(void *channel) {
    fx_case cases[] = {{FX_CASE_RECEIVE, channel, NULL, NULL},
                       {FX_CASE_RECEIVE, channel, NULL, NULL}};
    size_t chosen;
    return quietly(fx_select(cases, 2, FX_FOREVER, &chosen));
}

static int await_input(void *fd) {
    return quietly(fx_wait_fd(*(int *)fd, POLLIN, FX_FOREVER));
}

static int await_bytes(void *fd) {
    return quietly((int)fx_read(*(int *)fd, &(char){0}, 1, FX_FOREVER));
}

static int await_end(void *executor) {
    return quietly(fx_executor_await_termination(executor, FX_FOREVER));
}

static void check_wait(fx_run_fn fn, void *arg, const char *function, const char *words) {
    fx_future *future = start(waiters, "it", fn, arg);
    expect(waiters, "\"it\" (*): %s", words);
    if (!has_line(text, function))
        fail_msg("%s is not in: %s", function, text);
    stop(future);
    assert_int_equal(fx_executor_await_idle(waiters, KIT_PATIENCE), 0);
}

#define CHECK_WAIT(fn, arg, ...)                                                                   \
    do {                                                                                           \
        char words[100];                                                                           \
        snprintf(words, sizeof words, __VA_ARGS__);                                                \
        check_wait(fn, arg, "#* " #fn " (*observe_dump_test+0x*)", words);                         \
    } while (0)

TEST(each_wait_is_named_with_its_object_and_its_callers) {
    fx_latch *latch;
    fx_semaphore *semaphore;
    fx_condition *condition;
    fx_channel *channel;
    fx_promise *promise;
    fx_future *future;
    int ends[2];
    CHECK(fx_latch_create(&latch, 1) == 0 && fx_semaphore_create(&semaphore, 0) == 0);
    CHECK(fx_condition_create(&condition) == 0 && fx_channel_create(&channel, 0, 0) == 0);
    CHECK(fx_promise_create(&promise, &future) == 0 && pipe(ends) == 0);
    fx_executor *other = make(sized(1, 1, 1));

    CHECK_WAIT(nap, NULL, "sleeping, 9????? ms left");
    CHECK_WAIT(await_future, future, "waiting for future %p", (void *)future);
    CHECK_WAIT(await_latch, latch, "waiting for latch %p", (void *)latch);
    CHECK_WAIT(await_permit, semaphore, "waiting for semaphore %p", (void *)semaphore);
    CHECK_WAIT(await_signal, condition, "waiting for condition %p", (void *)condition);
    CHECK_WAIT(await_item, channel, "waiting to receive from channel %p", (void *)channel);
    CHECK_WAIT(await_room, channel, "waiting to send to channel %p", (void *)channel);
    CHECK_WAIT(await_either, channel, "waiting in a select");
    CHECK_WAIT(await_input, ends, "waiting for descriptor %d", ends[0]);
    CHECK_WAIT(await_bytes, ends, "waiting for descriptor %d", ends[0]);
    CHECK_WAIT(await_end, other, "waiting for the shutdown of executor %p", (void *)other);

    end(other);
    close(ends[0]);
    close(ends[1]);
    stop(future);
    fx_promise_release(promise);
    fx_channel_destroy(channel);
    fx_condition_destroy(condition);
    fx_semaphore_destroy(semaphore);
    fx_latch_destroy(latch);
}

TEST(a_holder_is_named_whether_it_is_a_task_or_a_plain_thread) {
    fx_mutex *mutex;
    CHECK(fx_mutex_create(&mutex) == 0 && fx_mutex_lock(mutex, 0) == 0);
    fx_future *first = start(waiters, "first", hold_mutex, mutex);
    expect(waiters, "\"first\" (*): waiting for mutex %p, held by thread \"*\"", (void *)mutex);
    fx_mutex_unlock(mutex);
    expect(waiters, "\"first\" (*): sleeping");
    fx_future *second = start(waiters, "second", await_mutex, mutex);
    expect(waiters, "\"second\" (*): waiting for mutex %p, held by \"first\" (", (void *)mutex);
    fx_future *third = start(waiters, "third", await_future, first);
    expect(waiters, "\"third\" (*): waiting for future %p*, run by \"first\" (", (void *)first);
    assert_int_equal(count_of("cycle"), 0);
    fx_future_cancel(first, true);
    assert_int_equal(fx_executor_await_idle(waiters, KIT_PATIENCE), 0);
    stop(first);
    stop(second);
    stop(third);
    fx_mutex_destroy(mutex);
}

TEST(a_reader_is_shown_the_writer_that_bars_it) {
    fx_rwlock *lock;
    CHECK(fx_rwlock_create(&lock) == 0 && fx_rwlock_read_lock(lock, 0) == 0);
    fx_future *writer = start(waiters, "writer", await_writing, lock);
    expect(waiters, "\"writer\" (*): waiting for the readers of lock %p", (void *)lock);
    fx_future *reader = start(waiters, "reader", await_reading, lock);
    expect(waiters, "waiting to read under lock %p, held by \"writer\"", (void *)lock);
    stop(writer);
    stop(reader);
    assert_int_equal(fx_executor_await_idle(waiters, KIT_PATIENCE), 0);
    fx_rwlock_read_unlock(lock);
    fx_rwlock_destroy(lock);
}

TEST(names_stay_text) {
    fx_future *future = start(waiters, "a\"\n\ncycle of waits:\x1b[2J%s", nap, NULL);
    expect(waiters, "sleeping");
    assert_int_equal(count_of("\"a\\\"\\x0a\\x0acycle of waits:\\x1b[2J%s\" ("), 1);
    stop(future);
}

/* ---- Cycles */

typedef struct {
    fx_mutex *held, *wanted;
    fx_future *awaited; /* instead of `wanted` */
    fx_latch *all_hold;
} link_in_cycle;

static int hold_and_wait(void *arg) {
    link_in_cycle *self = arg;
    CHECK(fx_mutex_lock(self->held, 0) == 0);
    fx_latch_count_down(self->all_hold);
    CHECK(fx_latch_wait(self->all_hold, KIT_PATIENCE) == 0);
    int error = self->wanted ? await_mutex(self->wanted) : await_future(self->awaited);
    fx_mutex_unlock(self->held);
    return error;
}

/* Just the first cycle's lines. */
static void keep_cycle(void) {
    char *cycle = strstr(text, "cycle of waits:\n");
    *strstr(cycle, "\n\n") = '\0';
    memmove(text, cycle, strlen(cycle) + 1);
}

TEST(a_cycle_is_named_across_a_pool_fibers_and_a_plain_thread) {
    fx_executor_config config = sized(1, 1, 4);
    config.name = "other";
    fx_executor *other = make(config);
    fx_mutex *mutexes[3];
    fx_latch *all_hold;
    CHECK(fx_latch_create(&all_hold, 3) == 0);
    for (int i = 0; i < 3; i++)
        CHECK(fx_mutex_create(&mutexes[i]) == 0);
    link_in_cycle links[] = {{mutexes[0], mutexes[1], NULL, all_hold},
                             {mutexes[1], mutexes[2], NULL, all_hold},
                             {mutexes[2], NULL, NULL, all_hold}};
    fx_future *a = links[2].awaited = start(waiters, "a", hold_and_wait, &links[0]);
    fx_future *b = start(other, "b", hold_and_wait, &links[1]);
    side_thread thread;
    side_start(&thread, hold_and_wait, &links[2]);
    expect(waiters, "cycle of waits:");
    fx_future *bystander = start(waiters, "bystander", await_mutex, mutexes[0]);
    expect(waiters, "\"bystander\" (*): waiting for mutex");

    assert_int_equal(count_of("cycle of waits:"), 1);
    keep_cycle();
    assert_int_equal(count_of("\n"), 3);
    assert_true(
        has_line(text, "\"a\" (*): waiting for mutex *, held by \"b\" (worker 0 of \"other\")"));
    assert_true(has_line(text, "\"b\" (*): waiting for mutex *, held by thread"));
    assert_true(has_line(text, "thread \"*\": waiting for future *, run by \"a\""));
    expect(other, "cycle of waits:");

    fx_future_cancel(a, true);
    assert_int_equal(side_join(&thread), 0);
    assert_int_equal(finish(b) | finish(bystander), 0);
    fx_future_release(a);
    assert_int_equal(fx_executor_await_idle(waiters, KIT_PATIENCE), 0);
    end(other);
    fx_latch_destroy(all_hold);
    for (int i = 0; i < 3; i++)
        fx_mutex_destroy(mutexes[i]);
}

static fx_executor *one_thread;

static int get_child(void *mutex) {
    fx_future *child = start(one_thread, "child", await_mutex, mutex);
    int error = await_future(child);
    fx_future_release(child);
    return error;
}

TEST(a_cycle_is_found_through_a_task_that_runs_inside_another) {
    one_thread = make(sized(1, 1, 4));
    link_in_cycle link = {0};
    CHECK(fx_mutex_create(&link.held) == 0 && fx_latch_create(&link.all_hold, 2) == 0);
    fx_future *holder = start(waiters, "holder", hold_and_wait, &link);
    EVENTUALLY(fx_latch_count(link.all_hold) == 1);
    link.awaited = start(one_thread, "parent", get_child, link.held);
    fx_latch_count_down(link.all_hold);
    expect(one_thread, "cycle of waits:");
    keep_cycle();
    assert_true(
        has_line(text, "\"holder\" (*): waiting for future *, run by \"child\" (worker 0)"));
    stop(holder);
    assert_int_equal(fx_executor_await_idle(waiters, KIT_PATIENCE), 0);
    assert_int_equal(finish(link.awaited), 0);
    end(one_thread);
    fx_latch_destroy(link.all_hold);
    fx_mutex_destroy(link.held);
}

/* ---- Queues */

static fx_executor *make_serial(fx_executor *parent, const char *name) {
    fx_queue_config config = FX_QUEUE_CONFIG_INIT;
    config.name = name;
    fx_executor *queue;
    CHECK(fx_executor_create_queue(&queue, parent, &config) == 0);
    return queue;
}

TEST(a_queue_shows_its_own_tasks_and_its_pool_shows_all) {
    fx_executor *outer = make_serial(waiters, "outer"), *inner = make_serial(outer, "in\nner");
    fx_future *beside = start(waiters, "beside", nap, NULL);
    fx_future_release(start(inner, "first", nap, NULL));
    fx_future_release(start(inner, "second", nap, NULL));
    expect(waiters, "\"beside\" (*): sleeping");
    expect(waiters, "\"first\" (*, queue \"in\\x0aner\"): sleeping");
    assert_true(has_line(text, "  queue \"in\\x0aner\": active 1 of 1, queued 1"));
    expect(outer, "\"first\" (*): sleeping");
    assert_true(has_line(text, "#* nap ("));
    assert_int_equal(count_of("beside") + count_of("idle"), 0);
    stop(beside);
    end(inner);
    end(outer);
}

TEST(a_cycle_is_followed_through_a_serial_queue) {
    fx_executor *queue = make_serial(waiters, "account");
    fx_mutex *mutex;
    CHECK(fx_mutex_create(&mutex) == 0);
    link_in_cycle link = {.held = mutex};
    CHECK(fx_latch_create(&link.all_hold, 2) == 0);
    side_thread thread;
    side_start(&thread, hold_and_wait, &link);
    EVENTUALLY(fx_latch_count(link.all_hold) == 1);
    fx_future_release(start(queue, "ahead", await_mutex, mutex));
    link.awaited = start(queue, "behind", do_nothing, NULL);
    fx_latch_count_down(link.all_hold);
    expect(queue, "cycle of waits:");
    assert_true(has_line(text, "thread *, which is still queued behind \"ahead\" ("));
    fx_future_cancel(link.awaited, false);
    assert_int_equal(side_join(&thread), 0);
    fx_future_release(link.awaited);
    end(queue);
    fx_latch_destroy(link.all_hold);
    fx_mutex_destroy(mutex);
}

/* ---- Workers */

TEST(a_blocked_carrier_is_shown_with_the_fibers_that_it_holds_up) {
    fx_executor *fibers = make_fibers(on_carriers(1));
    fx_latch *latch;
    CHECK(fx_latch_create(&latch, 1) == 0);
    for (int i = 0; i < 3; i++)
        fx_future_release(start(fibers, "woken", await_latch, latch));
    fx_future_release(start(fibers, "asleep", nap, NULL));
    gate blocked;
    gate_init(&blocked);
    fx_future_release(start(fibers, "blocker", gate_task, &blocked));
    gate_await(&blocked, 1);
    fx_latch_count_down(latch);
    fx_future_release(start(fibers, "queued", do_nothing, NULL));

    dump_of(fibers);
    assert_true(has_line(text, "accepting tasks; threads 1, active 5, queued 1, timers 0"));
    assert_true(has_line(text, "#* nap ("));
    expect(fibers, "%s* (fiber 0x*, carrier 0): running", while_running("blocker"));
    expect(fibers, "%s* (fiber 0x*, carrier 0) and 2 more: ready to run", while_running("woken"));
    gate_open(&blocked, 1);
    end(fibers);
    fx_latch_destroy(latch);
}

TEST(workers_are_running_or_idle_and_other_pools_are_left_out) {
    fx_executor *pool = make(sized(2, 2, 4)), *other = make(sized(1, 1, 4));
    fx_executor_prestart_all(pool);
    gate blocked;
    gate_init(&blocked);
    fx_future_release(start(pool, "blocker", gate_task, &blocked));
    fx_future_release(start(other, "elsewhere", nap, NULL));
    gate_await(&blocked, 1);
    expect(other, "elsewhere");
    expect(pool, "%s* (worker ?): running", while_running("blocker"));
    expect(pool, "  worker ?: idle");
    assert_int_equal(count_of("elsewhere"), 0);

    fx_future *queued = start(other, "queued", do_nothing, NULL);
    fx_future_release(start(pool, "patient", await_future, queued));
    expect(pool, "waiting for future %p*, which is still queued", (void *)queued);
    gate_open(&blocked, 1);
    end(pool);
    fx_future_release(queued);
    fx_executor_shutdown_now(other, NULL, NULL);
    expect(other, "terminated; threads 0");
    end(other);
}

TEST(a_forkjoin_pool_shows_its_tasks) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = 3;
    fx_forkjoin *pool;
    assert_int_equal(fx_forkjoin_create(&pool, &config), 0);
    fx_executor *executor = fx_forkjoin_executor(pool);
    fx_future *future = start(executor, "solve", nap, NULL);
    expect(executor, "\"solve\" (worker ?): sleeping");
    assert_true(has_line(text, "#* nap ("));
    expect(executor, "worker ?*: idle");
    stop(future);
    fx_forkjoin_destroy(pool);
}

/* ---- Crowds */

TEST(a_crowd_gives_a_page) {
    enum {
        NAMED = 100
    };
    static char names[NAMED][8];
    int crowd = kit_rounds(20) > 1 ? 20000 : 100;
    fx_fiber_config config = on_carriers(2);
    config.stack_size = 32 << 10;
    fx_executor *fibers = make_fibers(config);
    fx_latch *latch;
    CHECK(fx_latch_create(&latch, 1) == 0);
    for (int i = 0; i < crowd; i++)
        CHECK(fx_executor_execute(fibers, await_latch, latch) == 0);
    for (int i = 0; i < NAMED; i++) {
        sprintf(names[i], "r%d", i);
        fx_future_release(start(fibers, names[i], nap, NULL));
    }
    EVENTUALLY(stats_of(fibers).active == crowd + NAMED);
    expect(fibers, "  and * others");
    assert_in_range(count_of("\n"), 30, 200);
    end(fibers);
    fx_latch_destroy(latch);
}

__attribute__((noinline)) static int descend(int levels) {
    /* An array of varying length makes the unwinder depend on the frame pointer. */
    volatile char room[levels % 7 + 1];
    room[0] = 0;
    return (levels ? descend(levels - 1) : nap(NULL)) + room[0];
}

static int descend_by(void *levels) {
    return descend((int)(intptr_t)levels);
}

TEST(deep_stacks_are_unwound_and_then_cut) {
    fx_future *shallow = start(waiters, "shallow", descend_by, (void *)10);
    expect(waiters, "\"shallow\" (*): sleeping");
    assert_int_equal(count_of(" descend ("), 11);
    fx_future *deep = start(waiters, "deep", descend_by, (void *)100);
    expect(waiters, "\"deep\" (*): sleeping");
    assert_int_equal(count_of("    ...\n"), 1);
    stop(shallow);
    stop(deep);
}

/* ---- While everything changes */

static fx_mutex *ordered[2];
static atomic_bool is_over;

/* Waits in each direction in turn, but never in both at once. */
static int churn(void *name) {
    for (int i = 0; i < 2; i++) {
        CHECK(fx_mutex_lock(ordered[i], FX_FOREVER) == 0);
        fx_sleep(FX_US(1));
        fx_mutex_unlock(ordered[i]);
        fx_yield();
    }
    return 0;
}

static void unmap_name(void *name) {
    munmap(name, 1);
}

static int make_and_destroy_pools(void *unused) {
    for (int round = 0; !is_over; round++) {
        fx_executor *brief = round % 2 ? make_fibers(on_carriers(2)) : make(sized(2, 2, 64));
        for (int i = 0; i < 40; i++) {
            char *name = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            fx_task task = {
                .run = churn, .arg = name, .cleanup = unmap_name, .name = strcpy(name, "churn")};
            fx_future *future;
            CHECK(fx_executor_submit_timed(i % 4 ? brief : waiters, &task, FX_FOREVER, &future) ==
                  0);
            fx_future_release(future);
        }
        side_thread thread;
        side_start(&thread, churn, NULL);
        side_join(&thread);
        CHECK(fx_executor_destroy(brief) == 0);
    }
    return 0;
}

TEST(tasks_stacks_names_and_threads_may_come_and_go) {
    CHECK(fx_mutex_create(&ordered[0]) == 0 && fx_mutex_create(&ordered[1]) == 0);
    is_over = false;
    side_thread maker;
    side_start(&maker, make_and_destroy_pools, NULL);
    for (long with_holder = 0; with_holder < kit_rounds(400) + 20;) {
        with_holder += has_line(dump_of(waiters), "held by \"churn\"");
        assert_int_equal(count_of("cycle"), 0);
    }
    is_over = true;
    side_join(&maker);
    assert_int_equal(fx_executor_await_idle(waiters, KIT_PATIENCE), 0);
    fx_mutex_destroy(ordered[0]);
    fx_mutex_destroy(ordered[1]);
}

/* ---- Callers and descriptors */

static int dump_own_pool(void *executor) {
    dump_of(executor);
    return 0;
}

TEST(a_fiber_with_the_smallest_stack_can_dump_its_own_executor) {
    fx_fiber_config config = on_carriers(1);
    config.stack_size = kit_rounds(20) > 1 ? 16 << 10 : config.stack_size;
    fx_executor *fibers = make_fibers(config);
    fx_future_release(start(fibers, "asleep", nap, NULL));
    assert_int_equal(finish(start(fibers, "admin", dump_own_pool, fibers)), 0);
    assert_true(has_line(text, "#* nap ("));
    assert_true(has_line(text, "carrier 0): running"));
    end(fibers);
}

static int dump_to(void *fd) {
    return fx_executor_dump(waiters, *(int *)fd);
}

TEST(a_full_descriptor_that_does_not_block_is_waited_for) {
    int ends[2];
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    char bytes[4096] = "";
    int filling = 0;
    while (write(ends[1], bytes, sizeof bytes) > 0)
        filling++;
    fx_future *future = start(waiters, "admin", dump_to, &ends[1]);
    expect(waiters, "\"admin\" (*): waiting for descriptor %d", ends[1]);
    while (filling--)
        assert_int_equal(read(ends[0], bytes, sizeof bytes), sizeof bytes);
    assert_int_equal(finish(future), 0);
    assert_true(read(ends[0], bytes, sizeof bytes) > 10);
    assert_memory_equal(bytes, "executor \"", 10);
    close(ends[0]);
    close(ends[1]);
}

TEST(bad_arguments_are_refused) {
    fx_executor *pool = make(sized(1, 1, 1));
    assert_int_equal(fx_executor_dump(NULL, STDERR_FILENO), -EINVAL);
    assert_int_equal(fx_executor_dump(pool, -1), -EBADF);
    int full = open("/dev/full", O_WRONLY);
    assert_int_equal(fx_executor_dump(pool, full), -ENOSPC);
    close(full);
    end(pool);
}

TEST(a_forked_child_dumps_only_its_own_pools) {
#ifdef UNDER_QEMU
    skip();
#endif
    fx_executor *inherited = make_fibers(on_carriers(1));
    fx_future_release(start(inherited, "asleep", nap, NULL));
    expect(inherited, "sleeping");
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        CHECK(fx_executor_dump(inherited, STDERR_FILENO) == -ECHILD);
        fx_executor *own = make(sized(1, 1, 1));
        start(own, "new", nap, NULL);
        EVENTUALLY(has_line(dump_of(own), "\"new\" (worker 0): sleeping"));
        _exit(count_of("asleep"));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    end(inherited);
}

int main(void) {
    const struct CMUnitTest on_each_kind[] = {
        cmocka_unit_test(each_wait_is_named_with_its_object_and_its_callers),
        cmocka_unit_test(a_holder_is_named_whether_it_is_a_task_or_a_plain_thread),
        cmocka_unit_test(a_reader_is_shown_the_writer_that_bars_it),
        cmocka_unit_test(a_cycle_is_named_across_a_pool_fibers_and_a_plain_thread),
        cmocka_unit_test(a_cycle_is_found_through_a_task_that_runs_inside_another),
        cmocka_unit_test(a_queue_shows_its_own_tasks_and_its_pool_shows_all),
        cmocka_unit_test(a_cycle_is_followed_through_a_serial_queue),
        cmocka_unit_test(names_stay_text),
        cmocka_unit_test(deep_stacks_are_unwound_and_then_cut),
        cmocka_unit_test(tasks_stacks_names_and_threads_may_come_and_go),
        cmocka_unit_test(a_full_descriptor_that_does_not_block_is_waited_for),
    };
    const struct CMUnitTest others[] = {
        cmocka_unit_test(a_forked_child_dumps_only_its_own_pools),
        cmocka_unit_test(a_blocked_carrier_is_shown_with_the_fibers_that_it_holds_up),
        cmocka_unit_test(workers_are_running_or_idle_and_other_pools_are_left_out),
        cmocka_unit_test(a_forkjoin_pool_shows_its_tasks),
        cmocka_unit_test(a_crowd_gives_a_page),
        cmocka_unit_test(a_fiber_with_the_smallest_stack_can_dump_its_own_executor),
        cmocka_unit_test(bad_arguments_are_refused),
    };
    int failed = cmocka_run_group_tests(others, NULL, NULL);
    return failed + RUN_ON_EACH_KIND(on_each_kind);
}
