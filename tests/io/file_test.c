/* The I/O calls on regular files. */
#include "tests/io/kit.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BLOCK = 4096,
    BLOCKS = 64,
    SIZE = BLOCK * BLOCKS
};

static char *pattern;
static int file;

/* In the working folder, which is likelier than /tmp to be on a disk. */
static int open_on_disk(void) {
    char name[] = "io_file_test.XXXXXX";
    int fd = mkstemp(name);
    CHECK(fd >= 0 && unlink(name) == 0);
    return fd;
}

static void drop_from_cache(off_t from) {
    CHECK(fx_fsync(file, KIT_PATIENCE) == 0);
    CHECK(posix_fadvise(file, from, 0, POSIX_FADV_DONTNEED) == 0);
}

static void check_offsets(char *bytes) {
    errno = EDOM;
    CHECK(fx_pwrite(file, pattern + 100, SIZE - 100, 100, KIT_PATIENCE) == SIZE - 100);
    CHECK(fx_pwrite(file, pattern, 100, 0, 0) == 100);
    off_t uncached[] = {SIZE, SIZE / 2, 0};
    for (int i = 0; i < 3; i++) {
        drop_from_cache(uncached[i]);
        memset(bytes, 0, SIZE);
        CHECK(fx_pread(file, bytes, SIZE, 0, i ? 0 : KIT_PATIENCE) == SIZE);
        CHECK(memcmp(bytes, pattern, SIZE) == 0);
    }
    CHECK(fx_pread(file, bytes, 100, SIZE - 10, KIT_PATIENCE) == 10);
    CHECK(fx_pread(file, bytes, 100, SIZE, KIT_PATIENCE) == 0);
    CHECK(fx_pread(file, bytes, 1, -1, 0) == -EINVAL && strstr(fx_error_detail(), "offset"));
    CHECK(fx_pwrite(file, bytes, 2, INT64_MAX, 0) == -EINVAL);
    CHECK(errno == EDOM && lseek(file, 0, SEEK_CUR) == 0);
}

static void check_position(char *bytes) {
    CHECK(fx_write(file, "abc", 3, KIT_PATIENCE) == 3 && fx_write(file, "de", 2, 0) == 2);
    drop_from_cache(0);
    CHECK(fx_read(file, bytes, 5, KIT_PATIENCE) == 5 && memcmp(bytes, pattern + 5, 5) == 0);
    CHECK(lseek(file, 0, SEEK_CUR) == 10);
    CHECK(pread(file, bytes, 5, 0) == 5 && memcmp(bytes, "abcde", 5) == 0);
    CHECK(lseek(file, 0, SEEK_END) == SIZE && fx_read(file, bytes, 5, KIT_PATIENCE) == 0);
}

static int check_files(void *unused) {
    char *bytes = malloc(SIZE);
    for (int in_memory = 0; in_memory < 2; in_memory++) {
        file = in_memory ? memfd_create("test", 0) : open_on_disk();
        check_offsets(bytes);
        check_position(bytes);
        CHECK(fx_close(file) == 0);
    }
    free(bytes);
    return 0;
}

TEST(a_file_is_read_and_written_whether_or_not_it_is_cached) {
    check_both_ways(check_files);
}

static int check_direct(void *unused) {
    char *bytes = aligned_alloc(BLOCK, BLOCK);
    file = open_on_disk();
    CHECK(write(file, pattern, SIZE) == SIZE);
    (void)fcntl(file, F_SETFL, O_DIRECT); /* not every file system has it */
    CHECK(fx_pread(file, bytes, BLOCK, BLOCK, KIT_PATIENCE) == BLOCK);
    CHECK(memcmp(bytes, pattern + BLOCK, BLOCK) == 0);
    free(bytes);
    return fx_close(file);
}

TEST(a_file_may_bypass_the_cache) {
    check_both_ways(check_direct);
}

static int check_errors(void *unused) {
    char byte;
    int folder = open(".", O_RDONLY), full = open("/dev/full", O_RDWR);
    CHECK(fx_read(folder, &byte, 1, KIT_PATIENCE) == -EISDIR);
    CHECK(fx_pwrite(folder, &byte, 1, 0, KIT_PATIENCE) == -EBADF);
    CHECK(fx_write(full, "x", 1, KIT_PATIENCE) == -ENOSPC);
    CHECK(fx_read(full, &byte, 1, KIT_PATIENCE) == 1 && byte == 0);
    return fx_close(folder) | fx_close(full);
}

TEST(the_kernels_errors_are_passed_on) {
    check_both_ways(check_errors);
}

/* Timeouts so short that some calls are withdrawn. */
static int write_blocks_in_haste(void *next) {
    for (int block; (block = atomic_fetch_add((atomic_int *)next, 1)) < BLOCKS;) {
        int64_t offset = (int64_t)block * BLOCK;
        char bytes[BLOCK];
        ssize_t written = -ETIMEDOUT;
        for (int64_t timeout = 1; written != BLOCK; timeout *= 4) {
            memcpy(bytes, pattern + offset, BLOCK);
            written = fx_pwrite(file, bytes, BLOCK, offset, timeout);
            memset(bytes, 0, BLOCK); /* a write that went on would now spoil the file */
            CHECK(written == BLOCK || written == -ETIMEDOUT);
            CHECK(pread(file, bytes, BLOCK, offset) == BLOCK);
            CHECK((memcmp(bytes, pattern + offset, BLOCK) == 0) == (written == BLOCK));
        }
    }
    return 0;
}

TEST(a_write_that_timed_out_never_happens) {
    atomic_int next = 0;
    fx_future *writers[8];
    char *bytes = malloc(SIZE);
    file = open_on_disk();
    assert_int_equal(ftruncate(file, SIZE), 0);
    for (int i = 0; i < 8; i++)
        writers[i] = submit_run(waiters, write_blocks_in_haste, &next);
    for (int i = 0; i < 8; i++)
        assert_int_equal(finish(writers[i]), 0);
    assert_int_equal(pread(file, bytes, SIZE, 0), SIZE);
    assert_memory_equal(bytes, pattern, SIZE);
    free(bytes);
    close(file);
}

static int write_until_stopped(void *unused) {
    ssize_t written;
    while ((written = fx_pwrite(file, pattern, BLOCK, 0, FX_FOREVER)) == BLOCK)
        continue;
    return (int)written;
}

TEST(an_interrupt_or_a_close_stops_a_writer) {
    file = open_on_disk();
    assert_int_equal(result_when_interrupted(write_until_stopped, NULL), -EINTR);
    assert_int_equal(ftruncate(file, 0), 0);
    fx_future *writer = submit_run(waiters, write_until_stopped, NULL);
    EVENTUALLY(lseek(file, 0, SEEK_END) == BLOCK);
    assert_int_equal(fx_close(file), 0);
    assert_int_equal(outcome_of(writer), -EBADF);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_is_read_and_written_whether_or_not_it_is_cached),
        cmocka_unit_test(a_file_may_bypass_the_cache),
        cmocka_unit_test(the_kernels_errors_are_passed_on),
        cmocka_unit_test(a_write_that_timed_out_never_happens),
        cmocka_unit_test(an_interrupt_or_a_close_stops_a_writer),
    };
    pattern = make_pattern(SIZE);
    int failed = RUN_ON_EACH_DRIVER(tests);
    free(pattern);
    return failed;
}
