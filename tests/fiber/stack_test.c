/* Guards, sizes, trimming and unwinding. */
#include "tests/support/waiting_kit.h"

#include "core/fiber/stacks.h"

#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

enum {
    STACK_SIZE = 64 << 10,
    GUARD_INSTALL = 102
};

/* ---- The kernels that we pretend to run on */

typedef enum {
    REAL,
    OLD,       /* knows no guard regions */
    EMULATED,  /* accepts any advice, and ignores it */
    EXHAUSTED, /* is old, and has no mappings left */
} kernel;

static _Atomic(kernel) pretending;

int madvise(void *addr, size_t len, int advice) {
    if (pretending == EMULATED)
        return 0;
    if (pretending == REAL || advice != GUARD_INSTALL)
        return (int)syscall(SYS_madvise, addr, len, advice);
    errno = EINVAL;
    return -1;
}

int mprotect(void *addr, size_t len, int prot) {
    if (pretending != EXHAUSTED)
        return (int)syscall(SYS_mprotect, addr, len, prot);
    errno = ENOMEM;
    return -1;
}

/* ---- Parked fibers */

static fx_executor *executor;
static fx_latch *latch;
static failure_log failures;

static void open_on(kernel kind) {
    fx_fiber_config config = on_carriers(1);
    config.stack_size = STACK_SIZE;
    config.on_failure = log_failure;
    config.context = memset(&failures, 0, sizeof failures);
    pretending = kind;
    executor = make_fibers(config);
    CHECK(fx_latch_create(&latch, 1) == 0);
}

static int close_all(void **state) {
    fx_latch_count_down(latch);
    int error = fx_executor_destroy(executor);
    fx_latch_destroy(latch);
    pretending = REAL;
    return error;
}

static bool faults(const char *address) {
    return syscall(SYS_faccessat, AT_FDCWD, address, F_OK) != 0 && errno == EFAULT;
}

static int check_guard_and_wait(void *frame) {
    char *here = __builtin_frame_address(0);
    CHECK(faults(here - STACK_SIZE - 8192) && faults(here - STACK_SIZE - 60000));
    if (frame)
        *(char **)frame = here;
    return fx_latch_wait(latch, FX_FOREVER);
}

static void park(long count, char **frames) {
    for (long i = 0; i < count; i++)
        CHECK(fx_executor_execute(executor, check_guard_and_wait, frames ? &frames[i] : NULL) == 0);
    EVENTUALLY(stats_of(executor).active + failures.count == count);
}

TEST(every_one_of_a_crowd_is_guarded_or_refused) {
    for (kernel kind = REAL; kind <= EMULATED; kind++) {
        open_on(kind);
        park(kit_rounds(20) > 1 && kind != EMULATED ? 100000 : 300, NULL);
        assert_true(stats_of(executor).active >= 300);
        assert_true(failures.count == 0 || failures.last_error == -ENOMEM);
        close_all(NULL);
    }
}

TEST(a_task_that_can_get_no_stack_fails_and_the_next_runs) {
    atomic_int ran = 0;
    open_on(EXHAUSTED);
    fx_future *future = submit_run(executor, count_up, &ran);
    assert_int_equal(fx_future_get(future, KIT_PATIENCE, NULL), FX_FAILED);
    assert_int_equal(fx_future_error(future), -ENOMEM);
    fx_future_release(future);
    assert_int_equal(fx_executor_execute(executor, count_up, &ran), 0);
    EVENTUALLY(stats_of(executor).rejected == 2);
    assert_true(failures.count == 1 && ran == 0);
    pretending = OLD;
    assert_int_equal(finish(submit_run(executor, count_up, &ran)), 0);
}

static int count_resident(char **frames, int count) {
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    int resident = 0;
    for (int i = 0; i < count; i++) {
        unsigned char state;
        resident +=
            mincore(frames[i] - (uintptr_t)frames[i] % page, page, &state) == 0 && state & 1;
    }
    return resident;
}

TEST(stacks_are_given_back_after_a_burst_and_are_guarded_when_used_again) {
    enum {
        BURST = 300
    };
    static char *frames[BURST];
    open_on(REAL);
    park(BURST, frames);
    fx_latch_count_down(latch);
    assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
    EVENTUALLY(count_resident(frames, BURST) == FX_STACKS_KEPT);
    fx_latch_destroy(latch);
    assert_int_equal(fx_latch_create(&latch, 1), 0);
    park(BURST, NULL);
}

static int yield_while_set(void *flag) {
    while (atomic_load((atomic_bool *)flag))
        fx_yield();
    return 0;
}

static int respawn_while_set(void *flag) {
    bool goes_on = atomic_load((atomic_bool *)flag);
    return goes_on ? fx_executor_execute(executor, respawn_while_set, flag) : 0;
}

static int note_frame_and_meet(void *frame) {
    *(char **)frame = __builtin_frame_address(0);
    fx_latch_count_down(latch);
    return fx_latch_wait(latch, FX_FOREVER);
}

static void assert_stacks_are_given_back_beside(fx_run_fn hog) {
    enum {
        BURST = 200
    };
    static char *frames[BURST];
    static atomic_bool busy;
    busy = true;
    executor = make_fibers(on_carriers(1));
    assert_int_equal(fx_latch_create(&latch, BURST), 0);
    assert_int_equal(fx_executor_execute(executor, hog, &busy), 0);
    for (int i = 0; i < BURST; i++)
        assert_int_equal(fx_executor_execute(executor, note_frame_and_meet, &frames[i]), 0);
    assert_int_equal(fx_latch_wait(latch, KIT_PATIENCE), 0);
    EVENTUALLY(count_resident(frames, BURST) <= FX_STACKS_KEPT + 1);
    busy = false;
    assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
}

TEST(a_carrier_that_never_runs_out_of_ready_fibers_gives_stacks_back) {
    assert_stacks_are_given_back_beside(yield_while_set);
}

TEST(a_carrier_that_never_runs_out_of_tasks_gives_stacks_back) {
    assert_stacks_are_given_back_beside(respawn_while_set);
}

__attribute__((noinline)) static int touch_half_the_stack(void) {
    volatile char frame[STACK_SIZE / 2];
    for (size_t i = 0; i < sizeof frame; i += 512)
        frame[i] = 1;
    return frame[0];
}

/* A function's frame address is above its locals on x86, and below them on Arm. */
static int touch_deeply(void *lowest) {
    *(char **)lowest = (char *)__builtin_frame_address(0) - (size_t)STACK_SIZE / 8 * 3;
    return touch_half_the_stack() - 1;
}

TEST(a_waiting_fiber_sheds_the_pages_that_an_earlier_task_touched) {
    char *deep;
    char *frame;
    open_on(REAL);
    assert_int_equal(finish(submit_run(executor, touch_deeply, &deep)), 0);
    assert_int_equal(count_resident(&deep, 1), 1);
    fx_future *waiting = submit_run(executor, check_guard_and_wait, &frame);
    EVENTUALLY(count_resident(&deep, 1) == 0);
    fx_latch_count_down(latch);
    assert_int_equal(finish(waiting), 0);
    assert_in_range(frame - deep, 0, STACK_SIZE);
}

/* ---- Overflow */

static volatile long *deepest;

__attribute__((noinline)) static int recurse(const char *origin) {
    volatile char frame[512];
    frame[0] = 0;
    *deepest = origin - (char *)__builtin_frame_address(0);
    return *deepest > 100 * STACK_SIZE ? 0 : recurse(origin) + frame[0];
}

static int overflow(void *unused) {
    return recurse(__builtin_frame_address(0));
}

_Noreturn static void overflow_above_other_stacks(kernel kind) {
    signal(SIGSEGV, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    close(STDERR_FILENO);
    open_on(kind);
    park(5, NULL);
    finish(submit_run(executor, overflow, NULL));
    _exit(0);
}

TEST(an_overflow_faults_at_the_end_of_its_own_stack) {
    int flags = MAP_SHARED | MAP_ANONYMOUS;
    deepest = mmap(NULL, sizeof *deepest, PROT_READ | PROT_WRITE, flags, -1, 0);
    for (kernel kind = REAL; kind <= EMULATED; kind++) {
        *deepest = 0;
        pid_t child = fork();
        if (child == 0)
            overflow_above_other_stacks(kind);
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_not_equal(status, 0);
        assert_in_range(*deepest, STACK_SIZE - 8192, STACK_SIZE + sysconf(_SC_PAGESIZE));
    }
}

/* ---- What runs on a stack */

static int use_libc(void *unused) {
    static char text[30000];
    struct addrinfo *found;
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST};
    CHECK(snprintf(text, sizeof text, "%2$.16000Lf %1$ls", L"wide", 1e300L) > 16000);
    CHECK(getaddrinfo("127.0.0.1", "80", &hints, &found) == 0);
    freeaddrinfo(found);
    return 0;
}

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *frame, void *count) {
    return ++*(int *)count < 100 ? _URC_NO_REASON : _URC_NORMAL_STOP;
}

static int unwind(void *unused) {
    int frames = 0;
    fx_sleep(FX_US(10));
    CHECK(_Unwind_Backtrace(count_frame, &frames) == _URC_END_OF_STACK);
    CHECK(frames >= 3 && frames < 12);
    return 0;
}

static void assert_runs_by_default(fx_run_fn fn) {
    executor = make_fibers(on_carriers(1));
    assert_int_equal(finish(submit_run(executor, fn, NULL)), 0);
    assert_int_equal(fx_executor_destroy(executor), 0);
}

TEST(the_default_stack_is_enough_for_printf_and_getaddrinfo) {
    assert_runs_by_default(use_libc);
}

TEST(unwinding_ends_at_the_top_of_the_fiber) {
    assert_runs_by_default(unwind);
}

/* This program contains the switch, so it has the markings that the library would. */
static int check_markings(struct dl_phdr_info *self, size_t size, void *stack_is_plain) {
    const uint32_t features = 0xc0000002; /* GNU_PROPERTY_X86_FEATURE_1_AND */
    for (const ElfW(Phdr) *part = self->dlpi_phdr; part < self->dlpi_phdr + self->dlpi_phnum;
         part++) {
        const void *start = (void *)(self->dlpi_addr + part->p_vaddr);
        if (part->p_type == PT_GNU_STACK)
            *(bool *)stack_is_plain = !(part->p_flags & PF_X);
        if (part->p_type == PT_GNU_PROPERTY)
            assert_null(memmem(start, part->p_memsz, &features, sizeof features));
    }
    return 1;
}

TEST(the_switch_asks_for_no_executable_stack_and_claims_no_shadow_stack) {
    bool stack_is_plain = false;
    dl_iterate_phdr(check_markings, &stack_is_plain);
    assert_true(stack_is_plain);
}

#define OPENED(test) cmocka_unit_test_teardown(test, close_all)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_overflow_faults_at_the_end_of_its_own_stack),
        cmocka_unit_test(every_one_of_a_crowd_is_guarded_or_refused),
        OPENED(a_task_that_can_get_no_stack_fails_and_the_next_runs),
        OPENED(stacks_are_given_back_after_a_burst_and_are_guarded_when_used_again),
        OPENED(a_carrier_that_never_runs_out_of_ready_fibers_gives_stacks_back),
        OPENED(a_carrier_that_never_runs_out_of_tasks_gives_stacks_back),
        OPENED(a_waiting_fiber_sheds_the_pages_that_an_earlier_task_touched),
        cmocka_unit_test(the_default_stack_is_enough_for_printf_and_getaddrinfo),
        cmocka_unit_test(unwinding_ends_at_the_top_of_the_fiber),
        cmocka_unit_test(the_switch_asks_for_no_executable_stack_and_claims_no_shadow_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
