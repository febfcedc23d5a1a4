/* A waiter joins the queue before it lets go of the mutex, so whoever changes what it waits for
 * under that mutex finds it there. */
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/sync/contention.h"
#include "core/sync/mutex.h"

#include <fastexec/condition.h>

#include <stdlib.h>

struct fx_condition {
    fx_wait_queue queue;
};

static int no_condition(void) {
    return fx__fail(-EINVAL, "the condition is NULL");
}

int fx_condition_create(fx_condition **condition) {
    if (!condition)
        return fx__fail(-EINVAL, "there is nowhere to put the condition");
    fx_condition *made = calloc(1, sizeof *made);
    if (!made)
        return -ENOMEM;
    *condition = made;
    return 0;
}

void fx_condition_destroy(fx_condition *condition) {
    if (condition)
        fx__lock(&condition->queue.lock); /* a signal may not have let go yet */
    free(condition);
}

int fx_condition_wait(fx_condition *condition, fx_mutex *mutex, int64_t timeout) {
    if (!condition)
        return no_condition();
    if (!mutex)
        return fx__fail(-EINVAL, "the mutex is NULL");
    if (!fx__mutex_is_mine(mutex))
        return -EPERM;
    if (fx_interrupted())
        return -EINTR;
    if (timeout <= 0)
        return -ETIMEDOUT;
    int64_t deadline = fx__deadline(timeout);
    fx_wait_node mine = {.parker = &fx__waiter()->parker};
    fx__wait_queue_add(&condition->queue, &mine);
    fx_mutex_unlock(mutex);
    int error = fx__await_turn(&condition->queue, &mine, deadline, FX_FOR_CONDITION, condition);
    fx__mutex_lock_regardless(mutex);
    return error;
}

static int wake(fx_condition *condition, size_t count) {
    if (!condition)
        return no_condition();
    if (fx__has_waiters(&condition->queue)) {
        fx__lock(&condition->queue.lock);
        fx__wake_and_unlock(&condition->queue, count);
    }
    return 0;
}

int fx_condition_signal(fx_condition *condition) {
    return wake(condition, 1);
}

int fx_condition_broadcast(fx_condition *condition) {
    return wake(condition, SIZE_MAX);
}
