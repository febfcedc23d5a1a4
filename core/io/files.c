/* Calls on files, for carriers that have no ring. Epoll cannot wait for a disk, so a few threads
 * do. */
#include "core/base/clock.h"
#include "core/base/waiter.h"
#include "core/io/poller.h"
#include "core/sync/latch.h"

#include <fastexec/presets.h>

#include <errno.h>

enum {
    THREADS = 8, /* enough to keep a disk busy while a few of them are held up in fsync() */
    QUEUE_CAPACITY = 1024
};

/* On the calling fiber's stack. */
typedef struct {
    fx_io_call *call;
    bool ran;
    ssize_t result;
    fx_latch over;
} request;

static int get_pool(fx_io_shared *shared, fx_executor **pool) {
    *pool = atomic_load(&shared->files);
    if (*pool)
        return 0;
    fx_executor_config config = fx_preset_fixed(THREADS, QUEUE_CAPACITY);
    config.name = "fx-files";
    config.core_timeout = config.block_signals = true;
    config.sampling = false;
    fx_executor *made;
    int error = fx_executor_create(&made, &config);
    if (error)
        return error;
    if (atomic_compare_exchange_strong(&shared->files, pool, made))
        *pool = made;
    else
        fx_executor_destroy(made);
    return 0;
}

static int run(void *arg) {
    request *mine = arg;
    mine->result = fx__is_closing(&mine->call->use) ? -EBADF : fx__io_block(mine->call);
    mine->ran = true;
    return 0;
}

static void let_go(void *mine) {
    fx_latch_count_down(&((request *)mine)->over);
}

static int64_t time_left(int64_t deadline) {
    return deadline == FX_FOREVER ? FX_FOREVER : deadline - fx_now();
}

ssize_t fx__files_perform(fx_io_call *call) {
    request mine = {.call = call, .over.count = 1};
    fx_task task = {.run = run, .arg = &mine, .cleanup = let_go};
    fx_executor *pool;
    fx_future *future;
    int error = get_pool(call->poller->shared, &pool);
    if (error ||
        (error = fx_executor_submit_timed(pool, &task, time_left(call->deadline), &future)))
        return error;
    error = fx_future_get(future, time_left(call->deadline), NULL);
    if (error)
        fx_future_cancel(future, false);
    fx_future_release(future);
    fx__latch_outwait(&mine.over);
    return mine.ran ? mine.result : error;
}

void fx__files_destroy(fx_io_shared *shared) {
    fx_executor_destroy(atomic_exchange(&shared->files, NULL));
}
