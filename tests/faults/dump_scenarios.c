/* Dumps. One that fails writes nothing, and any other has every line. Only the names in a backtrace
 * may be missing, as they are when the program's file cannot be read. */
#include "core/base/waiter.h"
#include "tests/faults/scenarios.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static fx_mutex *mutex;
static fx_latch *dumped;

/* Of the task that is being started. */
static _Atomic(fx_waiter *) newest;

static int hold_until_dumped(void *unused) {
    newest = fx__waiter();
    CHECK(fx_mutex_lock(mutex, FX_FOREVER) == 0 && fx_latch_wait(dumped, FX_FOREVER) == 0);
    return fx_mutex_unlock(mutex);
}

static bool newest_is_parked(void) {
    return newest && newest->parker.state == FX_PARKED;
}

/* Polling with dumps would not do, since what the first has to show must be known. */
static int park_one(fx_executor *executor, const char *name) {
    fx_future *future;
    newest = NULL;
    int error = fx_executor_submit_task(
        executor, &(fx_task){.run = hold_until_dumped, .name = name}, &future);
    if (error)
        return error;
    EVENTUALLY(newest_is_parked() || (error = fx_future_error(future)));
    fx_future_release(future);
    return error;
}

static int open_file(int *fd) {
    *fd = memfd_create("dump", 0);
    return *fd < 0 ? -errno : 0;
}

static int dump_or_write_nothing(fx_executor *executor, int fd) {
    int error = fx_executor_dump(executor, fd);
    CHECK(!error || (error == -ENOMEM && lseek(fd, 0, SEEK_END) == 0));
    return error;
}

static void check_whole(int fd) {
    static const char *const parts[] = {
        "executor \"",    "  queue \"serial\": active 1 of 1, queued 1\n",
        "  \"holder\" (", ", queue \"serial\"): waiting for latch ",
        "  \"locker\" (", ", held by \"holder\" ("};
    static char text[1 << 14];
    ssize_t size = pread(fd, text, sizeof text - 1, 0);
    CHECK(size > 0 && text[size - 1] == '\n');
    text[size] = '\0';
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        CHECK(strstr(text, parts[i]));
    const char *first_trace = strstr(text, "    #0 ");
    CHECK(first_trace && strstr(first_trace + 1, "    #0 "));
}

static void dump_while_busy(fx_executor *executor) {
    fx_queue_config config = FX_QUEUE_CONFIG_INIT;
    config.name = "serial";
    fx_executor *queue;
    int fd;
    MUST(fx_executor_create_queue(&queue, executor, &config));
    MUST(fx_mutex_create(&mutex));
    MUST(fx_latch_create(&dumped, 1));
    MUST(park_one(queue, "holder"));
    MUST(park_one(executor, "locker"));
    MUST(fx_executor_execute(queue, do_nothing, NULL));
    MUST(open_file(&fd));

    MUST(dump_or_write_nothing(executor, fd));
    check_whole(fd);

    CHECK(close(fd) == 0 && fx_latch_count_down(dumped) == 0);
    CHECK(fx_executor_destroy(queue) == 0 && fx_executor_destroy(executor) == 0);
    fx_latch_destroy(dumped);
    fx_mutex_destroy(mutex);
}

static void dump_of_threads(void) {
    fx_executor *pool = new_pool(fx_preset_fixed(2, 4));
    for (int i = 0; i < 2; i++)
        MUST(fx_executor_prestart(pool));
    dump_while_busy(pool);
}

static void dump_of_fibers(void) {
    dump_while_busy(new_fibers());
}

const scenario dump_scenarios[] = {
    {"dump of threads", dump_of_threads},
    {"dump of fibers", dump_of_fibers},
    {NULL, NULL},
};
