#include "tests/support/dump_kit.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

char *last_dump;

char *dump_of(fx_executor *executor) {
    int fd = memfd_create("dump", 0);
    CHECK(fx_executor_dump(executor, fd) == 0);
    size_t size = (size_t)lseek(fd, 0, SEEK_CUR);
    free(last_dump);
    last_dump = calloc(1, size + 1);
    CHECK(pread(fd, last_dump, size, 0) == (ssize_t)size);
    close(fd);
    return last_dump;
}

bool has_line(const char *lines, const char *pattern) {
    char *copy = strdup(lines), *rest = copy, *wrapped;
    CHECK(asprintf(&wrapped, "*%s*", pattern) > 0);
    bool found = false;
    for (char *line; !found && (line = strsep(&rest, "\n"));)
        found = fnmatch(wrapped, line, FNM_NOESCAPE) == 0;
    free(copy);
    free(wrapped);
    return found;
}

void expect_line(fx_executor *executor, const char *format, ...) {
    char pattern[400];
    va_list values;
    va_start(values, format);
    vsnprintf(pattern, sizeof pattern, format, values);
    va_end(values);
    for (int64_t end = fx_now() + KIT_PATIENCE / 3; !has_line(dump_of(executor), pattern);) {
        if (fx_now() > end) {
            fputs(last_dump, stderr);
            fail_msg("no line has: %s", pattern);
        }
        fx_sleep(FX_US(200));
    }
}

int count_of(const char *part) {
    int count = 0;
    for (const char *at = last_dump; (at = strstr(at, part)); at++)
        count++;
    return count;
}

fx_future *start_named(fx_executor *executor, const char *name, fx_run_fn fn, void *arg) {
    fx_future *future;
    CHECK(fx_executor_submit_task(executor, &(fx_task){.run = fn, .arg = arg, .name = name},
                                  &future) == 0);
    return future;
}

void stop_task(fx_future *future) {
    fx_future_cancel(future, true);
    fx_future_release(future);
}

void stop_executor(fx_executor *executor) {
    fx_executor_shutdown_now(executor, NULL, NULL);
    assert_int_equal(fx_executor_destroy(executor), 0);
}

fx_executor *make_serial(fx_executor *parent, const char *name) {
    fx_queue_config config = FX_QUEUE_CONFIG_INIT;
    config.name = name;
    fx_executor *queue;
    CHECK(fx_executor_create_queue(&queue, parent, &config) == 0);
    return queue;
}

int quietly(int error) {
    return error == -EINTR || error == -ECANCELED ? 0 : error;
}

__attribute__((noinline)) int nap(void *unused) {
    return quietly(fx_sleep(FX_SEC(1000)));
}

int await_future(void *future) {
    return quietly(fx_future_get(future, FX_FOREVER, NULL));
}

int await_mutex(void *mutex) {
    int error = fx_mutex_lock(mutex, FX_FOREVER);
    return quietly(error ? error : fx_mutex_unlock(mutex));
}
