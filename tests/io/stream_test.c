/* The I/O calls on sockets, pipes and terminals. */
#include "tests/io/kit.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

enum {
    LARGE = 1 << 20 /* more than a pipe or a local socket holds */
};

static char *pattern;

/* ---- Every kind of stream. Bytes go in at ends[1], and come out at ends[0]. */

static void open_local(void) {
    open_pair(0);
}

static void open_pipe(void) {
    CHECK(pipe(ends) == 0);
}

/* A terminal has no flag that keeps one call from blocking. */
static void open_terminal(void) {
    ends[1] = posix_openpt(O_RDWR | O_NOCTTY);
    CHECK(ends[1] >= 0 && unlockpt(ends[1]) == 0);
    ends[0] = open(ptsname(ends[1]), O_RDWR | O_NOCTTY);
    struct termios raw;
    CHECK(tcgetattr(ends[0], &raw) == 0);
    cfmakeraw(&raw);
    CHECK(tcsetattr(ends[0], TCSANOW, &raw) == 0);
}

static void on_every_stream(void (*check)(void)) {
    void (*openers[])(void) = {open_local, open_tcp_pair, open_pipe, open_terminal};
    for (int i = 0; i < 8; i++) {
        int mode = i % 2 ? O_NONBLOCK : 0;
        openers[i / 2]();
        CHECK(fcntl(ends[0], F_SETFL, mode) == 0 && fcntl(ends[1], F_SETFL, mode) == 0);
        check();
        CHECK((fcntl(ends[0], F_GETFL) & O_NONBLOCK) == mode);
        CHECK((fcntl(ends[1], F_GETFL) & O_NONBLOCK) == mode);
        close_pair();
    }
}

static int check_read_timeouts(void *unused) {
    int64_t timeouts[] = {INT64_MIN, 0, 1, FX_US(500)};
    char bytes[8];
    for (int i = 0; i < 4; i++) {
        int64_t start = fx_now();
        errno = EDOM;
        CHECK(fx_read(ends[0], bytes, sizeof bytes, timeouts[i]) == -ETIMEDOUT);
        CHECK(fx_now() - start >= timeouts[i]);
        CHECK(fx_read(ends[0], bytes, 0, KIT_PATIENCE) == 0);
        CHECK(fx_write(ends[1], "a", 1, timeouts[i]) == 1);
        CHECK(fx_wait_fd(ends[0], POLLIN, KIT_PATIENCE) == 0);
        CHECK(fx_read(ends[0], bytes, sizeof bytes, timeouts[i]) == 1 && bytes[0] == 'a');
        CHECK(errno == EDOM);
    }
    return 0;
}

static void time_out_reads(void) {
    check_both_ways(check_read_timeouts);
}

TEST(only_a_stream_that_is_not_ready_times_out) {
    on_every_stream(time_out_reads);
}

static int write_pattern(void *size) {
    return fx_write(ends[1], pattern, *(size_t *)size, KIT_PATIENCE) != *(ssize_t *)size;
}

static int read_pattern(void *size) {
    char bytes[10000];
    for (size_t at = 0; at < *(size_t *)size;) {
        ssize_t count = fx_read(ends[0], bytes, sizeof bytes, KIT_PATIENCE);
        CHECK(count > 0 && memcmp(bytes, pattern + at, (size_t)count) == 0);
        at += (size_t)count;
    }
    return 0;
}

static void pass_pattern(void) {
    size_t size = LARGE / 2;
    fx_future *reader = submit_run(waiters, read_pattern, &size);
    assert_int_equal(finish(submit_run(waiters, write_pattern, &size)), 0);
    assert_int_equal(finish(reader), 0);
}

TEST(a_large_write_arrives_whole) {
    on_every_stream(pass_pattern);
}

static void interrupt_read(void) {
    assert_int_equal(result_when_interrupted(read_byte, &ends[0]), -EINTR);
}

TEST(a_read_is_interruptible) {
    on_every_stream(interrupt_read);
}

/* ---- Writes that are cut short */

static int check_short_write(void *unused) {
    open_pair(0);
    ssize_t written = fx_write(ends[1], pattern, LARGE, FX_MS(2));
    CHECK(written > 0 && written < LARGE);
    CHECK(fx_write(ends[1], pattern, LARGE, FX_MS(1)) == -ETIMEDOUT);
    CHECK(drain(ends[0]) == (size_t)written);
    close_pair();
    return 0;
}

TEST(a_write_that_times_out_counts_what_it_wrote) {
    check_both_ways(check_short_write);
}

static int write_large(void *written) {
    *(ssize_t *)written = fx_write(ends[1], pattern, LARGE, KIT_PATIENCE);
    return 0;
}

TEST(a_write_that_is_interrupted_or_closed_counts_what_it_wrote) {
    for (int closes = 0; closes < 2; closes++) {
        ssize_t written = 0;
        open_pair(0);
        fx_future *writer = submit_run(waiters, write_large, &written);
        assert_int_equal(fx_wait_fd(ends[0], POLLIN, KIT_PATIENCE), 0);
        if (closes)
            assert_int_equal(fx_close(ends[1]), 0);
        else
            fx_future_cancel(writer, true);
        fx_future_release(writer);
        assert_int_equal(fx_executor_await_idle(waiters, KIT_PATIENCE), 0);
        assert_int_equal(drain(ends[0]), written);
        close(ends[0]);
        if (!closes)
            close(ends[1]);
    }
}

static int check_broken_socket(void *unused) {
    sigset_t pending;
    char byte;
    open_pair(0);
    close(ends[0]);
    CHECK(fx_read(ends[1], &byte, 1, KIT_PATIENCE) == 0);
    CHECK(fx_write(ends[1], "x", 1, KIT_PATIENCE) == -EPIPE);
    CHECK(fx_send(ends[1], "x", 1, 0, 0) == -EPIPE);
    CHECK(sigpending(&pending) == 0 && !sigismember(&pending, SIGPIPE));
    return close(ends[1]);
}

TEST(a_broken_socket_raises_no_signal) {
    check_both_ways(check_broken_socket);
}

static int write_letter(void *letter) {
    char *bytes = memset(malloc(LARGE / 2), *(char *)letter, LARGE / 2);
    CHECK(fx_write(ends[1], bytes, LARGE / 2, KIT_PATIENCE) == LARGE / 2);
    free(bytes);
    return 0;
}

TEST(writes_take_turns_and_are_never_mixed) {
    char letters[] = "abcd", *bytes = malloc(LARGE / 2);
    fx_future *writers[4];
    open_pair(0);
    for (size_t i = 0; i < 4; i++) {
        writers[i] = submit_run(waiters, write_letter, &letters[i]);
        await_users(ends[1], i + 1);
    }
    for (int i = 0; i < 4; i++) {
        assert_int_equal(fx_receive(ends[0], bytes, LARGE / 2, MSG_WAITALL, KIT_PATIENCE),
                         LARGE / 2);
        assert_true(bytes[0] == letters[i] && memcmp(bytes, bytes + 1, LARGE / 2 - 1) == 0);
        assert_int_equal(finish(writers[i]), 0);
    }
    free(bytes);
    close_pair();
}

TEST(a_reader_that_leaves_passes_its_turn_on) {
    fx_future *readers[3];
    open_pair(0);
    for (size_t i = 0; i < 3; i++) {
        readers[i] = submit_run(waiters, read_byte, &ends[0]);
        await_users(ends[0], i + 1);
    }
    assert_int_equal(fx_read(ends[0], &(char){0}, 1, FX_MS(1)), -ETIMEDOUT);
    for (int i = 1; i >= 0; i--) {
        fx_future_cancel(readers[i], true);
        fx_future_release(readers[i]);
    }
    await_users(ends[0], 1);
    send_byte(ends[1]);
    assert_int_equal(finish(readers[2]), 0);
    close_pair();
}

/* ---- Flags and arguments */

static int check_flags(void *unused) {
    char bytes[8];
    open_tcp_pair();
    CHECK(fx_receive(ends[0], bytes, 8, MSG_DONTWAIT, KIT_PATIENCE) == -ETIMEDOUT);
    CHECK(fx_send(ends[1], "abc", 3, 0, KIT_PATIENCE) == 3);
    CHECK(fx_receive(ends[0], bytes, 8, MSG_PEEK, KIT_PATIENCE) == 3);
    CHECK(fx_receive(ends[0], bytes, 8, MSG_WAITALL, FX_MS(1)) == 3 && !memcmp(bytes, "abc", 3));
    CHECK(fx_send(ends[1], "!", 1, MSG_OOB, KIT_PATIENCE) == 1);
    CHECK(fx_wait_fd(ends[0], POLLPRI, KIT_PATIENCE) == 0);
    CHECK(fx_receive(ends[0], bytes, 8, MSG_OOB, KIT_PATIENCE) == 1 && bytes[0] == '!');
    close_pair();

    CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    CHECK(fx_write(ends[1], "abc", 3, KIT_PATIENCE) == 3);
    CHECK(fx_write(ends[1], "", 0, KIT_PATIENCE) == 0);
    CHECK(fx_write(ends[1], "defgh", 5, KIT_PATIENCE) == 5);
    CHECK(fx_receive(ends[0], bytes, 8, MSG_WAITALL, KIT_PATIENCE) == 3);
    CHECK(fx_read(ends[0], bytes, 8, KIT_PATIENCE) == 0);
    CHECK(fx_receive(ends[0], bytes, 2, MSG_TRUNC, KIT_PATIENCE) == 5);
    close_pair();
    return 0;
}

TEST(flags_and_datagrams_work_as_in_the_system_calls) {
    check_both_ways(check_flags);
}

static bool is_refused_for(ssize_t result, const char *cause) {
    return result == -EINVAL && strstr(fx_error_detail(), cause);
}

static int check_bad_arguments(void *unused) {
    char byte;
    struct sockaddr address;
    open_pipe();
    CHECK(is_refused_for(fx_read(ends[0], NULL, 1, 0), "buffer"));
    CHECK(is_refused_for(fx_write(ends[1], &byte, SIZE_MAX, 0), "size"));
    CHECK(is_refused_for(fx_receive(ends[0], &byte, 1, MSG_PEEK | MSG_WAITALL, 0), "MSG_PEEK"));
    CHECK(is_refused_for(fx_accept(ends[0], &address, NULL, 0, 0), "address_size"));
    CHECK(is_refused_for(fx_accept(ends[0], NULL, NULL, 1, 0), "flags"));
    CHECK(is_refused_for(fx_connect(ends[0], NULL, 0, 0), "address"));
    CHECK(is_refused_for(fx_fsync(ends[0], KIT_PATIENCE), "descriptor"));
    CHECK(fx_receive(ends[0], &byte, 1, 0, KIT_PATIENCE) == -ENOTSOCK);
    CHECK(fx_pread(ends[0], &byte, 1, 0, KIT_PATIENCE) == -ESPIPE);
    CHECK(fx_pwrite(ends[1], &byte, 1, 0, KIT_PATIENCE) == -ESPIPE);
    CHECK(fx_read(ends[1], &byte, 1, KIT_PATIENCE) == -EBADF);
    close_pair();
    int bad[] = {-1, ends[0], INT_MAX};
    for (int i = 0; i < 3; i++) {
        CHECK(fx_read(bad[i], &byte, 1, KIT_PATIENCE) == -EBADF);
        CHECK(fx_write(bad[i], &byte, 1, KIT_PATIENCE) == -EBADF);
        CHECK(fx_accept(bad[i], NULL, NULL, 0, KIT_PATIENCE) == -EBADF);
        CHECK(fx_fsync(bad[i], KIT_PATIENCE) == -EBADF);
        CHECK(fx_close(bad[i]) == -EBADF);
    }
    return 0;
}

TEST(bad_arguments_are_refused) {
    check_both_ways(check_bad_arguments);
}

static int use_once_interrupted(void *unused) {
    CHECK(fx_sleep(KIT_PATIENCE) == -EINTR);
    CHECK(fx_write(ends[0], "x", 1, KIT_PATIENCE) == -EINTR);
    CHECK(fx_close(dup(ends[0])) == 0);
    return read_byte(&ends[0]);
}

TEST(an_interrupt_comes_before_readiness) {
    open_pair(0);
    send_byte(ends[1]);
    assert_int_equal(result_when_interrupted(use_once_interrupted, NULL), -EINTR);
    assert_int_equal(drain(ends[0]), 1);
    assert_int_equal(drain(ends[1]), 0);
    close_pair();
}

/* ---- Connections */

static int check_connections(void *unused) {
    struct sockaddr_in address, peer;
    struct sockaddr *any = (struct sockaddr *)&address;
    socklen_t size = sizeof peer;
    int listener = open_listener(&address);
    CHECK(fx_accept(listener, NULL, NULL, 0, 0) == -ETIMEDOUT);
    CHECK(fx_accept(listener, NULL, NULL, 0, FX_MS(1)) == -ETIMEDOUT);
    ends[0] = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(fx_connect(ends[0], any, sizeof address, KIT_PATIENCE) == 0);
    ends[1] = fx_accept(listener, (struct sockaddr *)&peer, &size, SOCK_CLOEXEC, KIT_PATIENCE);
    CHECK(ends[1] >= 0 && peer.sin_addr.s_addr == address.sin_addr.s_addr);
    CHECK(fcntl(ends[1], F_GETFD) == FD_CLOEXEC);
    CHECK(!((fcntl(listener, F_GETFL) | fcntl(ends[0], F_GETFL)) & O_NONBLOCK));
    send_byte(ends[0]);
    CHECK(read_byte(&ends[1]) == 0);
    CHECK(fx_read(listener, &size, 1, KIT_PATIENCE) == -ENOTCONN);
    close_pair();

    /* Still bound, so that the port stays ours. */
    int deaf = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    address.sin_port = 0;
    size = sizeof address;
    CHECK(bind(deaf, any, size) == 0 && getsockname(deaf, any, &size) == 0);
    CHECK(fx_connect(client, any, size, KIT_PATIENCE) == -ECONNREFUSED);
    return fx_close(client) | fx_close(deaf) | fx_close(listener);
}

TEST(connections_are_made_and_refused) {
    check_both_ways(check_connections);
}

static struct sockaddr_storage crowded;
static socklen_t crowded_size;

static int connect_to_crowded(void *fd) {
    return fx_connect(*(int *)fd, (struct sockaddr *)&crowded, crowded_size, KIT_PATIENCE);
}

static int time_out_on_crowded(void *fd) {
    return fx_connect(*(int *)fd, (struct sockaddr *)&crowded, crowded_size, FX_MS(3));
}

/* Returns a listener with no room for another connection, and sets ends[0] to the one it has. */
static int open_crowded(int family) {
    int listener = family == AF_INET ? open_listener((struct sockaddr_in *)&crowded)
                                     : socket(AF_UNIX, SOCK_STREAM, 0);
    if (family == AF_UNIX) /* the kernel picks a name */
        CHECK(bind(listener, &(struct sockaddr){AF_UNIX, ""}, sizeof(sa_family_t)) == 0);
    crowded_size = sizeof crowded;
    CHECK(listen(listener, 0) == 0);
    CHECK(getsockname(listener, (struct sockaddr *)&crowded, &crowded_size) == 0);
    ends[0] = socket(family, SOCK_STREAM, 0);
    CHECK(connect_to_crowded(&ends[0]) == 0 && fx_wait_fd(listener, POLLIN, KIT_PATIENCE) == 0);
    return listener;
}

TEST(a_connect_waits_for_a_full_listener) {
    int families[] = {AF_INET, AF_UNIX};
    for (int i = 0; i < 2; i++) {
        int listener = open_crowded(families[i]);
        ends[1] = socket(families[i], SOCK_STREAM, 0);
        assert_int_equal(outcome_of(submit_run(waiters, time_out_on_crowded, &ends[1])),
                         -ETIMEDOUT);
        assert_int_equal(result_when_interrupted(connect_to_crowded, &ends[1]), -EINTR);
        if (families[i] == AF_UNIX) { /* TCP would try again only after a second */
            fx_future *caller = submit_run(waiters, connect_to_crowded, &ends[1]);
            assert_still_waits(caller);
            close(accept(listener, NULL, NULL));
            assert_int_equal(finish(caller), 0);
        }
        close_pair();
        close(listener);
    }
}

/* ---- Closing */

static int write_byte(void *fd) {
    return (int)fx_write(*(int *)fd, "x", 1, KIT_PATIENCE);
}

static int await_input(void *fd) {
    return fx_wait_fd(*(int *)fd, POLLIN, KIT_PATIENCE);
}

static int close_it(void *fd) {
    return fx_close(*(int *)fd);
}

TEST(a_close_ends_every_call_on_the_descriptor) {
    fx_run_fn calls[] = {read_byte, read_byte, write_byte, write_byte, await_input};
    for (int in_task = 0; in_task < 2; in_task++) {
        fx_future *futures[5];
        side_thread outsider;
        open_pair(0);
        size_t sent = fill(ends[0]);
        side_start(&outsider, in_task ? read_byte : await_input, &ends[0]);
        for (int i = 0; i < 5; i++)
            futures[i] = submit_run(waiters, calls[i], &ends[0]);
        await_users(ends[0], 6);
        assert_int_equal(
            in_task ? finish(submit_run(waiters, close_it, &ends[0])) : fx_close(ends[0]), 0);
        assert_int_equal(side_join(&outsider), -EBADF);
        for (int i = 0; i < 5; i++)
            assert_int_equal(outcome_of(futures[i]), -EBADF);
        assert_int_equal(drain(ends[1]), sent);
        assert_int_equal(read_byte(&ends[1]), -ENODATA);
        close(ends[1]);
    }
}

static int send_soon(void *unused) {
    await_users(ends[0], 1);
    fx_sleep(FX_US(200)); /* only makes it likelier that the reader has had to wait */
    send_byte(ends[1]);
    return 0;
}

static int read_from_one_number(void *unused) {
    for (int round = 0; round < 6; round++) {
        side_thread sender;
        (round % 3 ? open_local : open_pipe)();
        side_start(&sender, send_soon, NULL);
        int64_t start = fx_now();
        CHECK(read_byte(&ends[0]) == 0 && fx_now() - start < KIT_PATIENCE);
        side_join(&sender);
        close_pair();
    }
    return 0;
}

TEST(a_number_may_be_closed_behind_the_library_and_reused) {
    check_both_ways(read_from_one_number);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        /* First, while no carrier has opened its own descriptors, or has been misled. */
        cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(a_number_may_be_closed_behind_the_library_and_reused),
        cmocka_unit_test(only_a_stream_that_is_not_ready_times_out),
        cmocka_unit_test(a_large_write_arrives_whole),
        cmocka_unit_test(a_read_is_interruptible),
        cmocka_unit_test(a_write_that_times_out_counts_what_it_wrote),
        cmocka_unit_test(a_write_that_is_interrupted_or_closed_counts_what_it_wrote),
        cmocka_unit_test(a_broken_socket_raises_no_signal),
        cmocka_unit_test(writes_take_turns_and_are_never_mixed),
        cmocka_unit_test(a_reader_that_leaves_passes_its_turn_on),
        cmocka_unit_test(flags_and_datagrams_work_as_in_the_system_calls),
        cmocka_unit_test(an_interrupt_comes_before_readiness),
        cmocka_unit_test(connections_are_made_and_refused),
        cmocka_unit_test(a_connect_waits_for_a_full_listener),
        cmocka_unit_test(a_close_ends_every_call_on_the_descriptor),
    };
    pattern = make_pattern(LARGE);
    int failed = RUN_ON_EACH_DRIVER(tests);
    free(pattern);
    return failed;
}
