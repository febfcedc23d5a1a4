/* The room on threads' stacks, in a program with much thread-local data. */
#include "core/base/thread.h"
#include "tests/host/kit.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static _Thread_local volatile char ballast[1 << 20];

static int measure_room(void *room) {
    pthread_attr_t attr;
    void *low;
    size_t size;
    ballast[0] = 1;
    CHECK(pthread_getattr_np(pthread_self(), &attr) == 0);
    CHECK(pthread_attr_getstack(&attr, &low, &size) == 0);
    *(size_t *)room = (size_t)((char *)__builtin_frame_address(0) - (char *)low);
    return pthread_attr_destroy(&attr);
}

static size_t default_size(void) {
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_STACK, &limit) == 0);
    return limit.rlim_cur == RLIM_INFINITY ? 8 << 20 : limit.rlim_cur;
}

/* In rising order, since glibc may reuse a larger stack. */
TEST(tasks_have_the_whole_stack_size) {
    const size_t sizes[] = {(size_t)PTHREAD_STACK_MIN, 300001, 2 << 20, 0};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        size_t room, least = sizes[i] ? sizes[i] : default_size();
        pool_settings settings = {.stack_size = sizes[i]};
        assert_int_equal(run_in_new(THREADS, settings, measure_room, &room), 0);
        assert_in_range(room, least, SIZE_MAX);
        assert_int_equal(run_in_new(FORKJOIN, settings, measure_room, &room), 0);
        assert_in_range(room, least, SIZE_MAX);
    }
}

TEST(a_timer_thread_has_the_larger_of_stack_size_and_the_default) {
    const size_t sizes[] = {(size_t)PTHREAD_STACK_MIN, 2 * default_size()};
    for (size_t i = 0; i < 2; i++) {
        any_pool pool;
        size_t room;
        assert_int_equal(open_pool(&pool, THREADS, (pool_settings){.stack_size = sizes[i]}), 0);
        run_on_timer(pool.executor, measure_room, &room);
        assert_in_range(room, (i + 1) * default_size(), SIZE_MAX);
        close_pool(pool);
    }
}

static void *report_room(void *room) {
    CHECK(measure_room(room) == 0);
    return NULL;
}

static size_t room_with_least(size_t least) {
    fx_launcher *launcher;
    pthread_t thread;
    size_t room;
    fx_thread_settings settings = {.threads = 1, .least_stack_size = least};
    assert_int_equal(fx__launcher_create(&launcher, &settings), 0);
    assert_int_equal(fx__thread_start(launcher, 0, &thread, report_room, &room), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    fx__launcher_destroy(launcher);
    return room;
}

TEST(a_least_size_only_raises_the_default) {
    assert_in_range(room_with_least(4096), default_size(), SIZE_MAX);
    assert_in_range(room_with_least(3 * default_size()), 3 * default_size(), SIZE_MAX);
}

/* ---- Under mlockall() */

enum {
    SMALL_STACK = 128 << 10,
    DONTNEED_LOCKED = 24
};

static bool is_resident(char *address) {
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    unsigned char state;
    CHECK(mincore(address - (uintptr_t)address % page, page, &state) == 0);
    return state & 1;
}

/* Sanitizers accept the call and lock nothing, and a low `ulimit -l` leaves no room for threads. */
static bool can_lock_and_shed(void) {
    size_t size = 16 * default_size();
    if (mlockall(MCL_FUTURE) != 0)
        return false;
    char *probe = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munlockall();
    bool can = probe != MAP_FAILED && madvise(probe, 4096, DONTNEED_LOCKED) == 0;
    munmap(probe, size);
    return can && kit_rounds(100) == 100;
}

static int check_what_is_resident(void *checks) {
    char *here = __builtin_frame_address(0);
    char *deep = here - default_size() / 2;
    CHECK(is_resident(here - SMALL_STACK));
    CHECK(!is_resident(here - 3 * SMALL_STACK) && !is_resident(deep));
    *(volatile char *)deep = 1;
    CHECK(is_resident(deep));
    return count_up(checks);
}

static void check_carrier(int index, void *checks) {
    check_what_is_resident(checks);
}

static void start_threads_in_locked_memory(void) {
    atomic_int checks = 0;
    fx_executor *executor;
    fx_fiber_config config = FX_FIBER_CONFIG_INIT;
    config.carriers = 2;
    config.stack_size = SMALL_STACK;
    config.on_thread_start = check_carrier;
    config.context = &checks;
    CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    CHECK(fx_executor_create_fibers(&executor, &config) == 0);
    run_on_timer(executor, check_what_is_resident, &checks);
    CHECK(fx_executor_destroy(executor) == 0 && checks == 3);
}

TEST(carriers_and_timer_threads_keep_only_stack_size_resident) {
    if (!can_lock_and_shed())
        skip();
    in_own_process(start_threads_in_locked_memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(carriers_and_timer_threads_keep_only_stack_size_resident),
        cmocka_unit_test(tasks_have_the_whole_stack_size),
        cmocka_unit_test(a_timer_thread_has_the_larger_of_stack_size_and_the_default),
        cmocka_unit_test(a_least_size_only_raises_the_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
