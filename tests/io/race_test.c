/* Timeouts, cancels and closes that race a call's completion. */
#include "core/io/descriptor.h"
#include "tests/io/kit.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    STREAM_SIZE = 1 << 20,
    CONNECTIONS = 60
};

static char *pattern;

/* From 1 ns to 130 us, so that some end before the kernel has seen the call, and some as it ends.
 */
static int64_t short_time(unsigned *seed) {
    return 1 + rand_r(seed) % (2 << rand_r(seed) % 17);
}

static void spin_for(int64_t duration) {
    for (int64_t end = fx_now() + duration; fx_now() < end;)
        continue;
}

/* Runs `fn` again and again, cancelling each run after a moment, until *progress reaches `goal`. */
static void run_with_cancels(fx_run_fn fn, atomic_size_t *progress, size_t goal) {
    for (unsigned seed = 1; atomic_load(progress) < goal;) {
        fx_future *future = submit_run(waiters, fn, progress);
        fx_future_get(future, short_time(&seed), NULL);
        fx_future_cancel(future, true);
        fx_future_release(future);
        assert_int_equal(fx_executor_await_idle(waiters, KIT_PATIENCE), 0);
    }
}

static int64_t sometimes_short(unsigned *seed) {
    return rand_r(seed) % 4 ? short_time(seed) : KIT_PATIENCE;
}

/* ---- Bytes */

static int read_in_haste(void *progress) {
    unsigned seed = (unsigned)atomic_load((atomic_size_t *)progress);
    for (size_t at; (at = atomic_load((atomic_size_t *)progress)) < STREAM_SIZE;) {
        char *bytes = malloc(8192); /* so that a sanitizer sees a late write by our own threads */
        ssize_t count = fx_read(ends[0], bytes, 8192, sometimes_short(&seed));
        CHECK(count > 0 || count == -ETIMEDOUT || count == -EINTR);
        if (count > 0) {
            CHECK(memcmp(bytes, pattern + at, (size_t)count) == 0);
            atomic_fetch_add((atomic_size_t *)progress, (size_t)count);
        }
        free(bytes);
        if (count == -EINTR)
            break;
    }
    return 0;
}

static int write_in_haste(void *progress) {
    unsigned seed = (unsigned)atomic_load((atomic_size_t *)progress) + 1;
    for (size_t at; (at = atomic_load((atomic_size_t *)progress)) < STREAM_SIZE;) {
        size_t size = 1 + (size_t)rand_r(&seed) % 8192;
        size = size < STREAM_SIZE - at ? size : STREAM_SIZE - at;
        spin_for(short_time(&seed) / 2);
        ssize_t count = fx_write(ends[1], pattern + at, size, sometimes_short(&seed));
        if (count == -EINTR)
            break;
        CHECK(count > 0 || count == -ETIMEDOUT);
        atomic_fetch_add((atomic_size_t *)progress, count > 0 ? (size_t)count : 0);
    }
    return 0;
}

static void race_on_stream(fx_run_fn cancelled, fx_run_fn other) {
    atomic_size_t ours = 0, theirs = 0;
    side_thread peer;
    open_pair(0);
    CHECK(setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){4096}, sizeof(int)) == 0);
    side_start(&peer, other, &theirs);
    run_with_cancels(cancelled, &ours, STREAM_SIZE);
    assert_int_equal(side_join(&peer), 0);
    assert_int_equal(drain(ends[0]), 0);
    close_pair();
}

TEST(a_read_loses_no_byte) {
    race_on_stream(read_in_haste, write_in_haste);
}

TEST(a_write_repeats_no_byte) {
    race_on_stream(write_in_haste, read_in_haste);
}

/* ---- Connections */

static int listener;
static struct sockaddr_in address;

static int accept_in_haste(void *progress) {
    unsigned seed = (unsigned)atomic_load((atomic_size_t *)progress);
    while (atomic_load((atomic_size_t *)progress) < CONNECTIONS) {
        int fd = fx_accept(listener, NULL, NULL, 0, sometimes_short(&seed));
        if (fd == -EINTR)
            break;
        if (fd != -ETIMEDOUT) {
            send_byte(fd);
            CHECK(fx_close(fd) == 0);
            atomic_fetch_add((atomic_size_t *)progress, 1);
        }
    }
    return 0;
}

/* A connection that was taken and not handed over would never be answered. */
static int call_in(void *unused) {
    unsigned seed = 2;
    for (int i = 0; i < CONNECTIONS; i++) {
        int fd = socket(AF_INET, SOCK_STREAM, 0);
        spin_for(short_time(&seed));
        CHECK(fx_connect(fd, (struct sockaddr *)&address, sizeof address, KIT_PATIENCE) == 0);
        CHECK(read_byte(&fd) == 0 && fx_close(fd) == 0);
    }
    return 0;
}

TEST(an_accept_loses_no_connection) {
    atomic_size_t accepted = 0;
    side_thread caller;
    listener = open_listener(&address);
    side_start(&caller, call_in, NULL);
    run_with_cancels(accept_in_haste, &accepted, CONNECTIONS);
    assert_int_equal(side_join(&caller), 0);
    assert_int_equal(fx_close(listener), 0);
}

/* ---- Closing */

static int write_all(void *fd) {
    ssize_t written = fx_write(*(int *)fd, pattern, STREAM_SIZE, KIT_PATIENCE);
    return written > 0 && written < STREAM_SIZE ? 0 : -EIO;
}

TEST(a_call_never_reaches_the_next_file_with_its_number) {
    unsigned seed = 3;
    for (long round = kit_rounds(100); round > 0; round--) {
        open_pair(0);
        int old[] = {ends[0], ends[1]};
        CHECK(setsockopt(old[1], SOL_SOCKET, SO_SNDBUF, &(int){4096}, sizeof(int)) == 0);
        fx_future *writer = submit_run(waiters, write_all, &old[1]);
        assert_int_equal(read_byte(&old[0]), 0);
        assert_true(recv(old[0], (char[8192]){0}, 8192, 0) > 0); /* so that it writes again */
        spin_for(short_time(&seed) / 4);
        assert_int_equal(fx_close(old[1]), 0);
        open_pair(0);
        assert_int_equal(finish(writer), 0);
        assert_int_equal(drain(ends[0]) + drain(ends[1]), 0);
        close_pair();
        close(old[0]);
    }
}

TEST(a_read_that_races_a_close_takes_its_byte_or_leaves_it) {
    unsigned seed = 4;
    for (long round = kit_rounds(100); round > 0; round--) {
        open_pair(0);
        int fd = dup(ends[0]);
        fx_future *reader = submit_run(waiters, read_byte, &fd);
        await_users(fd, 1);
        send_byte(ends[1]);
        spin_for(short_time(&seed) / 4);
        assert_int_equal(fx_close(fd), 0);
        int result = outcome_of(reader);
        assert_int_equal(result, drain(ends[0]) ? -EBADF : 0);
        close_pair();
    }
}

static atomic_bool has_closed;

static int close_and_say_so(void *fd) {
    int error = fx_close(*(int *)fd);
    atomic_store(&has_closed, true);
    return error;
}

static int use_and_close(void *fd) {
    CHECK(fx_write(*(int *)fd, "x", 1, KIT_PATIENCE) == 1);
    return fx_close(*(int *)fd);
}

TEST(a_slow_close_does_not_hold_up_the_next_file_with_its_number) {
    side_thread closer;
    open_tcp_pair();
    int slow = ends[0], peer = ends[1];
    struct linger linger = {.l_onoff = 1, .l_linger = 5};
    CHECK(setsockopt(slow, SOL_SOCKET, SO_LINGER, &linger, sizeof linger) == 0);
    CHECK(setsockopt(peer, SOL_SOCKET, SO_RCVBUF, &(int){4096}, sizeof(int)) == 0);
    fill(slow);
    open_pair(0);
    atomic_store(&has_closed, false);
    side_start(&closer, close_and_say_so, &slow);
    EVENTUALLY(!fx__is_open(slow));
    assert_int_equal(read_byte(&slow), -EBADF);
    assert_int_equal(fcntl(ends[0], F_DUPFD, slow), slow);
    assert_int_equal(finish(submit_run(waiters, use_and_close, &slow)), 0);
    assert_false(atomic_load(&has_closed));
    assert_int_equal(drain(ends[1]), 1);
    close(peer);
    assert_int_equal(side_join(&closer), 0);
    close_pair();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_read_loses_no_byte),
        cmocka_unit_test(a_write_repeats_no_byte),
        cmocka_unit_test(an_accept_loses_no_connection),
        cmocka_unit_test(a_call_never_reaches_the_next_file_with_its_number),
        cmocka_unit_test(a_read_that_races_a_close_takes_its_byte_or_leaves_it),
        cmocka_unit_test(a_slow_close_does_not_hold_up_the_next_file_with_its_number),
    };
    pattern = make_pattern(STREAM_SIZE);
    int failed = RUN_ON_EACH_DRIVER(tests);
    free(pattern);
    return failed;
}
