#include "tests/io/kit.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

static int await_input(void *fd) {
    return fx_wait_fd(*(int *)fd, POLLIN, KIT_PATIENCE);
}

static int await_room(void *fd) {
    return fx_wait_fd(*(int *)fd, POLLOUT, KIT_PATIENCE);
}

static int check_bad_arguments(void *unused) {
    open_pair(SOCK_NONBLOCK);
    CHECK(fx_wait_fd(ends[0], 0, 0) == -EINVAL);
    CHECK(fx_wait_fd(ends[0], POLLOUT | POLLHUP | POLLERR, 0) == 0);
    CHECK(fx_wait_fd(ends[0], POLLIN | POLLNVAL, 0) == -EINVAL);
    close_pair();
    int bad[] = {-1, ends[0], INT_MAX};
    for (int i = 0; i < 3; i++) {
        CHECK(fx_wait_fd(bad[i], POLLIN, 0) == -EBADF);
        CHECK(fx_wait_fd(bad[i], POLLIN, FX_FOREVER) == -EBADF);
    }
    return 0;
}

TEST(bad_arguments_are_refused) {
    check_both_ways(check_bad_arguments);
}

static int check_timeouts(void *unused) {
    int64_t timeouts[] = {INT64_MIN, 0, 1, FX_MS(3)};
    open_pair(SOCK_NONBLOCK);
    for (int i = 0; i < 4; i++) {
        int64_t start = fx_now();
        errno = EDOM;
        CHECK(fx_wait_fd(ends[0], POLLIN, timeouts[i]) == -ETIMEDOUT);
        CHECK(fx_now() - start >= timeouts[i]);
        CHECK(fx_wait_fd(ends[0], POLLIN | POLLOUT, timeouts[i]) == 0);
        CHECK(errno == EDOM);
    }
    close_pair();
    return 0;
}

TEST(only_a_descriptor_that_is_not_ready_times_out) {
    check_both_ways(check_timeouts);
}

static int check_regular_file(void *unused) {
    FILE *file = tmpfile();
    int fd = fileno(file);
    CHECK(await_input(&fd) == 0 && await_room(&fd) == 0);
    return fclose(file);
}

TEST(a_regular_file_is_always_ready) {
    check_both_ways(check_regular_file);
}

TEST(unread_input_ends_every_wait) {
    open_pair(SOCK_NONBLOCK);
    fx_future *first = submit_run(waiters, await_input, &ends[0]);
    fx_future *second = submit_run(waiters, await_input, &ends[0]);
    assert_still_waits(second);
    send_byte(ends[1]);
    assert_int_equal(finish(first), 0);
    assert_int_equal(finish(second), 0);
    assert_int_equal(finish(submit_run(waiters, await_input, &ends[0])), 0);
    close_pair();
}

TEST(a_reader_and_a_writer_share_a_descriptor) {
    static const char bytes[4096];
    for (int reader_first = 0; reader_first < 2; reader_first++) {
        open_pair(SOCK_NONBLOCK);
        while (write(ends[0], bytes, sizeof bytes) > 0)
            continue;
        fx_future *waits[] = {submit_run(waiters, await_room, &ends[0]),
                              submit_run(waiters, await_input, &ends[0])};
        for (int step = 0; step < 2; step++) {
            int reader = step ^ reader_first;
            assert_still_waits(waits[reader]);
            if (reader)
                send_byte(ends[1]);
            else
                drain(ends[1]);
            assert_int_equal(finish(waits[reader]), 0);
        }
        close_pair();
    }
}

TEST(a_hang_up_ends_the_wait) {
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    fx_future *reader = submit_run(waiters, await_input, &ends[0]);
    assert_still_waits(reader);
    close(ends[1]);
    assert_int_equal(finish(reader), 0);
    close(ends[0]);
}

static int check_reuse(void *unused) {
    open_pair(SOCK_NONBLOCK);
    int number = ends[0];
    int old[] = {dup(ends[0]), ends[1]};
    CHECK(fx_wait_fd(number, POLLIN, FX_MS(1)) == -ETIMEDOUT);
    open_pair(SOCK_NONBLOCK);
    CHECK(dup2(ends[0], number) == number);
    send_byte(old[1]);
    CHECK(fx_wait_fd(number, POLLIN, FX_MS(5)) == -ETIMEDOUT);
    send_byte(ends[1]);
    CHECK(await_input(&number) == 0);
    close_pair();
    return close(number) | close(old[0]) | close(old[1]);
}

TEST(a_reused_number_hears_nothing_of_its_old_file) {
    check_both_ways(check_reuse);
}

TEST(a_wait_is_interruptible) {
    open_pair(SOCK_NONBLOCK);
    for (int round = 0; round < 200; round++)
        assert_int_equal(result_when_interrupted(await_input, &ends[0]), -EINTR);
    close_pair();
}

static int await_input_once_interrupted(void *fd) {
    CHECK(fx_sleep(KIT_PATIENCE) == -EINTR);
    CHECK(fx_wait_fd(*(int *)fd, POLLIN, 0) == -EINTR);
    CHECK(fx_poll(&(struct pollfd){*(int *)fd, POLLIN, 0}, 1, KIT_PATIENCE) == -EINTR);
    return await_input(fd);
}

TEST(an_interrupt_comes_before_readiness) {
    open_pair(SOCK_NONBLOCK);
    send_byte(ends[1]);
    assert_int_equal(result_when_interrupted(await_input_once_interrupted, &ends[0]), -EINTR);
    close_pair();
}

/* ---- Several descriptors */

enum {
    MOST_TARGETS = 40
};

typedef struct {
    struct pollfd targets[MOST_TARGETS];
    size_t count;
} poll_job;

static int poll_for_one(void *arg) {
    poll_job *job = arg;
    int ready = fx_poll(job->targets, job->count, KIT_PATIENCE);
    return ready == 1 ? 0 : ready < 0 ? ready : -E2BIG;
}

static void assert_only_last_has(const poll_job *job, short revents) {
    for (size_t i = 0; i < job->count; i++)
        assert_int_equal(job->targets[i].revents, i == job->count - 1 ? revents : 0);
}

TEST(a_poll_says_which_descriptor_is_ready_or_closed) {
    size_t counts[] = {1, 4, MOST_TARGETS};
    int quiet = eventfd(0, 0);
    for (int round = 0; round < 3; round++) {
        poll_job job = {.count = counts[round]};
        open_pair(0);
        for (size_t i = 0; i < job.count; i++)
            job.targets[i] = (struct pollfd){i % 2 ? -1 : quiet, POLLIN, POLLPRI};
        job.targets[job.count - 1].fd = ends[0];

        fx_future *poller = submit_run(waiters, poll_for_one, &job);
        assert_still_waits(poller);
        send_byte(ends[1]);
        assert_int_equal(finish(poller), 0);
        assert_only_last_has(&job, POLLIN);

        drain(ends[0]);
        poller = submit_run(waiters, poll_for_one, &job);
        await_users(ends[0], 1);
        assert_int_equal(fx_close(ends[0]), 0);
        assert_int_equal(finish(poller), 0);
        assert_only_last_has(&job, POLLNVAL);
        close(ends[1]);
    }
    close(quiet);
}

static int check_poll_edges(void *unused) {
    open_pair(0);
    struct pollfd both[] = {{ends[0], POLLIN, 0}, {ends[1], POLLIN, 0}};
    CHECK(fx_poll(NULL, 1, 0) == -EINVAL && strstr(fx_error_detail(), "NULL"));
    CHECK(fx_poll(both, SIZE_MAX, 0) == -EINVAL && strstr(fx_error_detail(), "count"));
    CHECK(fx_poll(NULL, 0, FX_MS(1)) == -ETIMEDOUT);
    CHECK(fx_poll(both, 2, 0) == -ETIMEDOUT && fx_poll(both, 2, FX_MS(1)) == -ETIMEDOUT);
    send_byte(ends[0]);
    send_byte(ends[1]);
    CHECK(fx_poll(both, 2, KIT_PATIENCE) == 2);
    close(ends[1]);
    both[0].events = 0;
    CHECK(fx_poll(both, 1, KIT_PATIENCE) == 1 && (both[0].revents & POLLHUP));
    return close(ends[0]);
}

TEST(a_poll_counts_every_ready_descriptor_and_checks_its_arguments) {
    check_both_ways(check_poll_edges);
}

/* ---- Signals, long runs and limits */

static void ignore(int signal) {
}

static int await_under_signals(void *thread) {
    atomic_store((_Atomic(pthread_t) *)thread, pthread_self());
    return await_input(&ends[0]);
}

TEST(signals_do_not_end_a_wait) {
    _Atomic(pthread_t) thread = 0;
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = ignore}, NULL);
    open_pair(SOCK_NONBLOCK);
    fx_future *reader = submit_run(waiters, await_under_signals, &thread);
    EVENTUALLY(atomic_load(&thread));
    for (int i = 0; i < 5; i++) {
        pthread_kill(atomic_load(&thread), SIGPROF);
        assert_still_waits(reader);
    }
    send_byte(ends[1]);
    assert_int_equal(finish(reader), 0);
    close_pair();
}

static int bounce(void *fd) {
    char byte;
    for (long i = kit_rounds(5000); i > 0; i--) {
        send_byte(*(int *)fd);
        CHECK(await_input(fd) == 0);
        CHECK(read(*(int *)fd, &byte, 1) == 1);
    }
    return 0;
}

TEST(no_event_is_lost_in_a_long_exchange) {
    open_pair(SOCK_NONBLOCK);
    fx_future *other = submit_run(waiters, bounce, &ends[0]);
    assert_int_equal(finish(submit_run(waiters, bounce, &ends[1])), 0);
    assert_int_equal(finish(other), 0);
    close_pair();
}

static int wait_with_no_descriptor_to_spare(void *unused) {
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    int next = dup(ends[0]);
    close(next);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)next, usual.rlim_max});
    int result = await_input(&ends[0]);
    setrlimit(RLIMIT_NOFILE, &usual);
    CHECK(result == -EMFILE);
    return 0;
}

TEST(running_out_of_descriptors_is_reported) {
    open_pair(SOCK_NONBLOCK);
    assert_int_equal(finish(submit_run(waiters, wait_with_no_descriptor_to_spare, NULL)), 0);
    close_pair();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        /* First, while no carrier has opened its own. */
        cmocka_unit_test(running_out_of_descriptors_is_reported),
        cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(only_a_descriptor_that_is_not_ready_times_out),
        cmocka_unit_test(a_regular_file_is_always_ready),
        cmocka_unit_test(unread_input_ends_every_wait),
        cmocka_unit_test(a_reader_and_a_writer_share_a_descriptor),
        cmocka_unit_test(a_hang_up_ends_the_wait),
        cmocka_unit_test(a_reused_number_hears_nothing_of_its_old_file),
        cmocka_unit_test(a_wait_is_interruptible),
        cmocka_unit_test(an_interrupt_comes_before_readiness),
        cmocka_unit_test(a_poll_says_which_descriptor_is_ready_or_closed),
        cmocka_unit_test(a_poll_counts_every_ready_descriptor_and_checks_its_arguments),
        cmocka_unit_test(signals_do_not_end_a_wait),
        cmocka_unit_test(no_event_is_lost_in_a_long_exchange),
    };
    return RUN_ON_EACH_DRIVER(tests);
}
