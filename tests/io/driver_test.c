/* The choice between io_uring and epoll, and what each must bear. */
#include "tests/host/kit.h"
#include "tests/io/kit.h"

#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static void on_each_driver(void (*check)(fx_executor *)) {
    int before = count_open_descriptors();
    for (int forced = 0; forced < 2; forced++) {
        fx_executor *fibers = forced ? make_epoll_fibers(1) : make_fibers(on_carriers(1));
        check(fibers);
        assert_int_equal(fx_executor_destroy(fibers), 0);
    }
    assert_int_equal(count_open_descriptors(), before);
}

/* ---- The choice */

static int use_socket_and_file(void *unused) {
    int file = memfd_create("test", 0);
    open_pair(0);
    CHECK(fx_write(ends[1], "x", 1, KIT_PATIENCE) == 1 && read_byte(&ends[0]) == 0);
    CHECK(fx_pwrite(file, "x", 1, 0, KIT_PATIENCE) == 1 && read_byte(&file) == 0);
    close_pair();
    return fx_close(file);
}

static fx_io_driver driver_of(fx_executor *executor) {
    CHECK(stats_of(executor).io_driver == FX_IO_NONE);
    CHECK(finish(submit_run(executor, use_socket_and_file, NULL)) == 0);
    fx_io_driver driver = stats_of(executor).io_driver;
    CHECK(fx_executor_destroy(executor) == 0);
    return driver;
}

static fx_io_driver best_driver(void) {
#ifdef FX_HAVE_LIBURING
    struct io_uring_params wanted = {.flags =
                                         IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN};
    if (close((int)syscall(SYS_io_uring_setup, 1, &wanted)) == 0)
        return FX_IO_URING;
#endif
    return FX_IO_EPOLL;
}

TEST(the_statistics_name_the_driver) {
    assert_int_equal(driver_of(make_fibers(on_carriers(2))), best_driver());
    assert_int_equal(driver_of(make_epoll_fibers(2)), FX_IO_EPOLL);
    assert_int_equal(driver_of(make(sized(1, 1, 1))), FX_IO_NONE);
}

static void refuse_to_enter_then_to_set_up(void) {
    refuse(SYS_io_uring_enter);
    CHECK(driver_of(make_fibers(on_carriers(1))) == FX_IO_EPOLL);
    refuse(SYS_io_uring_setup);
    CHECK(driver_of(make_fibers(on_carriers(1))) == FX_IO_EPOLL);
}

static int time_out(void *fd) {
    return fx_wait_fd(*(int *)fd, POLLIN, FX_MS(1)) != -ETIMEDOUT;
}

static void run_where_a_ring_kills(void) {
    filter(SYS_io_uring_setup, SECCOMP_RET_KILL_PROCESS);
    int fd = eventfd(0, 0);
    CHECK(finish(submit_run(make_fibers(on_carriers(1)), time_out, &fd)) == 0);
    CHECK(driver_of(make_epoll_fibers(1)) == FX_IO_EPOLL);
}

TEST(a_filter_leads_to_epoll_and_only_io_calls_ask_for_a_ring) {
#ifdef UNDER_QEMU
    skip(); /* it has no seccomp */
#endif
    in_own_process(refuse_to_enter_then_to_set_up);
    in_own_process(run_where_a_ring_kills);
}

static int accept_and_close(void *listener) {
    return fx_close(fx_accept(*(int *)listener, NULL, NULL, 0, KIT_PATIENCE));
}

static int sync_new_file(void *unused) {
    int file = memfd_create("test", 0);
    CHECK(fx_pwrite(file, "x", 1, 0, KIT_PATIENCE) == 1 && fx_fsync(file, KIT_PATIENCE) == 0);
    return fx_close(file);
}

/* The ring holds two reads and an accept, and a write to a file is queued, when it is refused. */
static void refuse_a_ring_in_use(void) {
    fx_executor *fibers = make_fibers(on_carriers(1));
    struct sockaddr_in address;
    int listener = open_listener(&address);
    open_pair(0);
    fx_future *fed = submit_run(fibers, read_byte, &ends[0]);
    fx_future *closed = submit_run(fibers, read_byte, &ends[1]);
    fx_future *acceptor = submit_run(fibers, accept_and_close, &listener);
    await_users(listener, 1);
    CHECK(fx_future_get(fed, FX_MS(3), NULL) == -ETIMEDOUT);

    refuse(SYS_io_uring_enter);
    CHECK(finish(submit_run(fibers, sync_new_file, NULL)) == 0);
    CHECK(stats_of(fibers).io_driver == FX_IO_EPOLL);
    CHECK(write(ends[1], "xy", 2) == 2 && finish(fed) == 0);
    CHECK(fx_close(ends[1]) == 0 && outcome_of(closed) == -EBADF);
    int client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connect(client, (struct sockaddr *)&address, sizeof address) == 0);
    CHECK(finish(acceptor) == 0 && read_byte(&client) == -ENODATA);
    CHECK(fx_executor_destroy(fibers) == 0);
    CHECK(drain(ends[0]) == 1); /* the read that was left in the ring took nothing */
}

TEST(calls_move_to_epoll_when_their_ring_is_refused) {
#ifdef UNDER_QEMU
    skip(); /* it has no seccomp */
#endif
    in_own_process(refuse_a_ring_in_use);
}

/* ---- Crowds */

static int crowded;

static int wait_in_crowd(void *unused) {
    return fx_wait_fd(crowded, POLLIN, KIT_PATIENCE) != -EINTR;
}

static int read_in_crowd(void *unused) {
    return read_byte(&crowded);
}

static int await_room_often(void *count) {
    for (long i = 0; i < *(long *)count; i++)
        CHECK(fx_wait_fd(crowded, POLLOUT, KIT_PATIENCE) == 0);
    return 0;
}

static int64_t cpu_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return FX_SEC(time.tv_sec) + time.tv_nsec;
}

/* CPU time for each of `count` fibers to wait, to sit through another's event, and to leave, oldest
 * first. */
static int64_t cost_of_crowd(fx_executor *fibers, long count) {
    fx_future **futures = calloc((size_t)count, sizeof(fx_future *));
    int64_t start = cpu_time();
    for (long i = 0; i < count; i++)
        futures[i] = submit_run(fibers, wait_in_crowd, NULL);
    await_users(crowded, (size_t)count);
    assert_int_equal(finish(submit_run(fibers, await_room_often, &count)), 0);
    for (long i = 0; i < count; i++) {
        fx_future_cancel(futures[i], true);
        fx_future_release(futures[i]);
    }
    assert_int_equal(fx_executor_await_idle(fibers, KIT_PATIENCE), 0);
    free(futures);
    return (cpu_time() - start) / count;
}

/* Were the cost quadratic, each of the larger crowd would cost over 40 times as much. */
TEST(many_fibers_on_one_descriptor_cost_linear_time) {
    if (kit_rounds(1000) != 1000)
        skip(); /* sanitizers and emulators cannot afford the fibers */
    fx_executor *fibers = make_fibers(on_carriers(1));
    open_pair(0);
    crowded = ends[0];
    int64_t among_few = cost_of_crowd(fibers, 400);
    assert_true(cost_of_crowd(fibers, 16000) < 10 * among_few);
    close_pair();
    fx_executor_destroy(fibers);
}

static void feed_crowd(fx_executor *fibers) {
    long count = kit_rounds(2000);
    open_pair(0);
    crowded = ends[0];
    for (long i = 0; i < count; i++)
        assert_int_equal(fx_executor_execute(fibers, read_in_crowd, NULL), 0);
    await_users(crowded, (size_t)count);
    for (long i = 0; i < count; i++)
        send_byte(ends[1]);
    assert_int_equal(fx_executor_await_idle(fibers, KIT_PATIENCE), 0);
    assert_int_equal(stats_of(fibers).failed + drain(crowded), 0);
    close_pair();
}

TEST(each_reader_in_a_crowd_gets_a_byte) {
    on_each_driver(feed_crowd);
}

static int read_until_interrupted(void *fd) {
    return read_byte(fd) != -EINTR;
}

/* More calls and cancels than the ring has room to submit, or to complete, at once. */
static void flood(fx_executor *fibers) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    long count = limit.rlim_max > 4000 ? kit_rounds(3000) : 100;
    int *fds = calloc((size_t)count, sizeof *fds);
    open_pair(0);
    for (long i = 0; i < count; i++) {
        fds[i] = dup(ends[0]);
        assert_int_equal(fx_executor_execute(fibers, read_until_interrupted, &fds[i]), 0);
    }
    await_users(fds[count - 1], 1);
    fx_executor_shutdown_now(fibers, NULL, NULL);
    assert_int_equal(fx_executor_await_termination(fibers, KIT_PATIENCE), 0);
    assert_int_equal(stats_of(fibers).failed, 0);
    for (long i = 0; i < count; i++)
        close(fds[i]);
    free(fds);
    close_pair();
}

TEST(shutdown_now_withdraws_a_flood_of_calls) {
    on_each_driver(flood);
}

/* ---- Beside other things */

static atomic_bool is_over;

static int keep_busy(void *unused) {
    while (!atomic_load(&is_over))
        fx_yield();
    return 0;
}

static void reuse_number_beside_busy_fiber(fx_executor *fibers) {
    atomic_store(&is_over, false);
    fx_future *busy = submit_run(fibers, keep_busy, NULL);
    for (int round = 0; round < 3; round++) {
        CHECK(pipe(ends) == 0);
        fx_future *reader = submit_run(fibers, read_byte, &ends[0]);
        await_users(ends[0], 1);
        assert_int_equal(finish(submit_run(fibers, do_nothing, NULL)), 0); /* so it is parked */
        send_byte(ends[1]);
        assert_int_equal(fx_future_get(reader, KIT_PATIENCE / 2, NULL), 0);
        fx_future_release(reader);
        close_pair();
    }
    atomic_store(&is_over, true);
    assert_int_equal(finish(busy), 0);
}

TEST(a_carrier_that_never_sleeps_notices_a_reused_number) {
    on_each_driver(reuse_number_beside_busy_fiber);
}

/* The kernel finishes only a few of a ring's requests each time that it is entered. */
static void burst_beside_busy_fiber(fx_executor *fibers) {
    enum {
        READERS = 100
    };
    int fds[READERS];
    fx_future *readers[READERS];
    atomic_store(&is_over, false);
    fx_future *busy = submit_run(fibers, keep_busy, NULL);
    open_pair(0);
    for (int i = 0; i < READERS; i++) {
        fds[i] = dup(ends[0]);
        readers[i] = submit_run(fibers, read_byte, &fds[i]);
    }
    await_users(fds[READERS - 1], 1);
    assert_still_waits(readers[READERS - 1]);
    CHECK(write(ends[1], (char[READERS]){0}, READERS) == READERS);
    for (int i = 0; i < READERS; i++) {
        CHECK(fx_future_get(readers[i], KIT_PATIENCE / 2, NULL) == 0);
        fx_future_release(readers[i]);
        close(fds[i]);
    }
    atomic_store(&is_over, true);
    assert_int_equal(finish(busy), 0);
    close_pair();
}

TEST(a_carrier_that_never_sleeps_hears_all_of_a_burst) {
    on_each_driver(burst_beside_busy_fiber);
}

static int stream_until_over(void *zeros) {
    for (int64_t start = fx_now(); !atomic_load(&is_over);)
        CHECK(read_byte(zeros) == 0 && fx_wait_fd(*(int *)zeros, POLLIN, KIT_PATIENCE) == 0 &&
              fx_now() - start < KIT_PATIENCE);
    return 0;
}

static int sleep_then_end(void *unused) {
    int error = fx_sleep(FX_MS(1));
    atomic_store(&is_over, true);
    return error;
}

static void sleep_beside_stream(fx_executor *fibers) {
    int zeros = open("/dev/zero", O_RDONLY);
    atomic_store(&is_over, false);
    fx_future *reader = submit_run(fibers, stream_until_over, &zeros);
    assert_int_equal(finish(submit_run(fibers, sleep_then_end, NULL)), 0);
    assert_int_equal(finish(reader), 0);
    close(zeros);
}

TEST(calls_that_never_wait_let_other_fibers_run) {
    on_each_driver(sleep_beside_stream);
}

static void close_inherited(void) {
    CHECK(fx_close(ends[0]) == 0);
}

TEST(a_child_process_does_not_wait_for_its_parents_calls) {
    side_thread reader;
    open_pair(0);
    side_start(&reader, read_byte, &ends[0]);
    await_users(ends[0], 1);
    in_own_process(close_inherited);
    send_byte(ends[1]);
    assert_int_equal(side_join(&reader), 0);
    close_pair();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_filter_leads_to_epoll_and_only_io_calls_ask_for_a_ring),
        cmocka_unit_test(calls_move_to_epoll_when_their_ring_is_refused),
        cmocka_unit_test(the_statistics_name_the_driver),
        cmocka_unit_test(many_fibers_on_one_descriptor_cost_linear_time),
        cmocka_unit_test(each_reader_in_a_crowd_gets_a_byte),
        cmocka_unit_test(shutdown_now_withdraws_a_flood_of_calls),
        cmocka_unit_test(a_carrier_that_never_sleeps_notices_a_reused_number),
        cmocka_unit_test(a_carrier_that_never_sleeps_hears_all_of_a_burst),
        cmocka_unit_test(calls_that_never_wait_let_other_fibers_run),
        cmocka_unit_test(a_child_process_does_not_wait_for_its_parents_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
