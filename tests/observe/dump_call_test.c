/* Calling fx_executor_dump(): at any moment, from anywhere, and with any descriptor. */
#include "tests/support/dump_kit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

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
    fx_future_release(start_named(fibers, "asleep", nap, NULL));
    assert_int_equal(finish(start_named(fibers, "admin", dump_own_pool, fibers)), 0);
    assert_true(has_line(last_dump, "#* nap ("));
    assert_true(has_line(last_dump, "carrier 0): running"));
    stop_executor(fibers);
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
    fx_future *future = start_named(waiters, "admin", dump_to, &ends[1]);
    expect_line(waiters, "\"admin\" (*): waiting for descriptor %d", ends[1]);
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
    stop_executor(pool);
}

TEST(a_forked_child_dumps_only_its_own_pools) {
#ifdef UNDER_QEMU
    skip();
#endif
    fx_executor *inherited = make_fibers(on_carriers(1));
    fx_future_release(start_named(inherited, "asleep", nap, NULL));
    expect_line(inherited, "sleeping");
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        CHECK(fx_executor_dump(inherited, STDERR_FILENO) == -ECHILD);
        fx_executor *own = make(sized(1, 1, 1));
        start_named(own, "new", nap, NULL);
        EVENTUALLY(has_line(dump_of(own), "\"new\" (worker 0): sleeping"));
        _exit(count_of("asleep"));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    stop_executor(inherited);
}

int main(void) {
    const struct CMUnitTest on_each_kind[] = {
        cmocka_unit_test(tasks_stacks_names_and_threads_may_come_and_go),
        cmocka_unit_test(a_full_descriptor_that_does_not_block_is_waited_for),
    };
    const struct CMUnitTest others[] = {
        cmocka_unit_test(a_forked_child_dumps_only_its_own_pools),
        cmocka_unit_test(a_fiber_with_the_smallest_stack_can_dump_its_own_executor),
        cmocka_unit_test(bad_arguments_are_refused),
    };
    int failed = cmocka_run_group_tests(others, NULL, NULL);
    return failed + RUN_ON_EACH_KIND(on_each_kind);
}
