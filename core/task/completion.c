#include "core/base/budget.h"
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/no_cancel.h"
#include "core/task/help.h"

#include <fastexec/completion.h>

#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <unistd.h>

typedef struct entry {
    fx_listener listener;
    fx_completion_queue *queue;
    fx_future *future; /* a handle, once it has ended */
    void *tag;
    bool is_pending; /* it is in that list */
    TAILQ_ENTRY(entry) link;
} entry;

struct fx_completion_queue {
    _Atomic(size_t) references;    /* the user's, and one for each future on its way */
    _Atomic(uint32_t) last_serial; /* of the owner of the future that was added last */
    fx_wait_queue takers;
    fx_lock lock;                       /* for the rest */
    TAILQ_HEAD(entries, entry) pending; /* those that a worker who waits to take may have to run */
    TAILQ_HEAD(, entry) ended;
    int fd; /* -1 until it is asked for */
    bool readable;
    bool destroyed;
};

static int no_queue(void) {
    return fx__fail(-EINVAL, "the completion queue is NULL");
}

static void release(fx_completion_queue *queue) {
    if (atomic_fetch_sub(&queue->references, 1) == 1)
        free(queue);
}

/* Under the lock, so that a write cannot land after the read that was meant to clear it. After an
 * error, the next arrival or take tries again. */
static int update_fd(fx_completion_queue *queue) {
    bool readable = !TAILQ_EMPTY(&queue->ended);
    if (queue->fd < 0 || readable == queue->readable)
        return 0;
    FX_NO_CANCEL();
    eventfd_t count;
    int result = readable ? eventfd_write(queue->fd, 1) : eventfd_read(queue->fd, &count);
    if (result != 0 && errno != EAGAIN) /* which says that it already is as we want it */
        return -errno;
    queue->readable = readable;
    return 0;
}

/* These two are called under the lock. */
static void list_pending(entry *e) {
    TAILQ_INSERT_TAIL(&e->queue->pending, e, link);
    e->is_pending = true;
}

static void unlist_pending(entry *e) {
    if (e->is_pending)
        TAILQ_REMOVE(&e->queue->pending, e, link);
    e->is_pending = false;
}

static void arrive(fx_listener *listener, fx_future *future) {
    entry *e = (entry *)listener;
    fx_completion_queue *queue = e->queue;
    fx__lock(&queue->lock);
    unlist_pending(e);
    bool wanted = !queue->destroyed;
    if (wanted) {
        e->future = fx_future_retain(future);
        TAILQ_INSERT_TAIL(&queue->ended, e, link);
        update_fd(queue);
    }
    fx__unlock(&queue->lock);
    if (!wanted)
        free(e);
    else if (fx__has_waiters(&queue->takers))
        fx__wake_one(&queue->takers);
    release(queue);
}

int fx_completion_queue_create(fx_completion_queue **queue) {
    if (!queue)
        return fx__fail(-EINVAL, "there is nowhere to put the completion queue");
    fx_completion_queue *made = malloc(sizeof *made);
    if (!made)
        return -ENOMEM;
    *made = (fx_completion_queue){.references = 1, .fd = -1};
    TAILQ_INIT(&made->pending);
    TAILQ_INIT(&made->ended);
    *queue = made;
    return 0;
}

int fx_completion_queue_add(fx_completion_queue *queue, fx_future *future, void *tag) {
    if (!queue)
        return no_queue();
    if (!future)
        return fx__fail(-EINVAL, "the future is NULL");
    if (fx__future_is_stranded(future))
        return -ECHILD;
    entry *e = malloc(sizeof *e);
    if (!e)
        return -ENOMEM;
    *e = (entry){.listener.hear = arrive, .queue = queue, .future = future, .tag = tag};
    if (atomic_load(&queue->last_serial) != future->owner_serial)
        atomic_store(&queue->last_serial, future->owner_serial);
    atomic_fetch_add(&queue->references, 1);
    fx__lock(&queue->lock);
    list_pending(e);
    fx__unlock(&queue->lock);
    fx__future_listen(future, &e->listener);
    return 0;
}

typedef struct {
    fx_completion_queue *queue;
    entry *taken;
} attempt;

static bool try_take(void *arg) {
    attempt *a = arg;
    fx__lock(&a->queue->lock);
    a->taken = TAILQ_FIRST(&a->queue->ended);
    if (a->taken)
        TAILQ_REMOVE(&a->queue->ended, a->taken, link);
    else
        update_fd(a->queue);
    fx__unlock(&a->queue->lock);
    return a->taken != NULL;
}

/* Whether it awaits futures of a pool that was inherited through fork(). */
static bool is_stranded(fx_completion_queue *queue) {
    return fx__owner_is_inherited(atomic_load(&queue->last_serial)) &&
           atomic_load(&queue->references) > 1;
}

static int wait_once(attempt *a, int64_t timeout) {
    if (is_stranded(a->queue))
        return -ECHILD;
    if (timeout <= 0)
        return -ETIMEDOUT;
    int64_t deadline = fx__deadline(timeout);
    if (fx__wait_briefly(try_take, a, deadline))
        return 0;
    return fx__wait(&(fx_wait){.ready = try_take,
                               .arg = a,
                               .queue = &a->queue->takers,
                               .deadline = deadline,
                               .interruptible = true,
                               .reason = FX_FOR_COMPLETION,
                               .object = a->queue});
}

/* A handle to the first pending future, which goes to the back; NULL if one has ended. */
static fx_future *next_pending(fx_completion_queue *queue) {
    fx__lock(&queue->lock);
    entry *e = TAILQ_EMPTY(&queue->ended) ? TAILQ_FIRST(&queue->pending) : NULL;
    fx_future *future = e ? fx_future_retain(e->future) : NULL;
    if (e) {
        unlist_pending(e);
        list_pending(e);
    }
    fx__unlock(&queue->lock);
    return future;
}

/* So that later looks pass over a future that will end without the pool's help. */
static void forget_if_last(fx_completion_queue *queue, fx_future *future) {
    fx__lock(&queue->lock);
    entry *e = TAILQ_LAST(&queue->pending, entries);
    if (e && e->future == future)
        unlist_pending(e);
    fx__unlock(&queue->lock);
}

static void help_each(fx_completion_queue *queue) {
    fx_future *future;
    for (size_t left = atomic_load(&queue->references) - 1;
         left > 0 && !fx_interrupted() && (future = next_pending(queue)); left--) {
        if (fx__future_help_once(future, true) == 0)
            forget_if_last(queue, future);
        fx_future_release(future);
    }
}

/* A worker's futures may be queued behind it. */
static int await_arrival(attempt *a, int64_t timeout) {
    if (timeout != FX_FOREVER || !fx__waiter()->worker || fx__current->parker.ops)
        return wait_once(a, timeout);
    int error = -ETIMEDOUT;
    for (int64_t began = 0; error == -ETIMEDOUT; error = wait_once(a, fx__help_pause(&began)))
        if (!fx__another_can_take())
            help_each(a->queue);
    return error;
}

int fx_completion_queue_take(fx_completion_queue *queue, int64_t timeout, fx_future **future,
                             void **tag) {
    if (!queue)
        return no_queue();
    if (!future)
        return fx__fail(-EINVAL, "there is nowhere to put the future");
    fx__spend_budget(timeout);
    attempt a = {queue, NULL};
    int error = try_take(&a) ? 0 : await_arrival(&a, timeout);
    if (error)
        return error;
    *future = a.taken->future;
    if (tag)
        *tag = a.taken->tag;
    free(a.taken);
    return 0;
}

int fx_completion_queue_fd(fx_completion_queue *queue) {
    if (!queue)
        return no_queue();
    fx__lock(&queue->lock);
    if (queue->fd < 0)
        queue->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int error = queue->fd < 0 ? -errno : update_fd(queue);
    int result = error ? error : queue->fd;
    fx__unlock(&queue->lock);
    return result;
}

void fx_completion_queue_destroy(fx_completion_queue *queue) {
    if (!queue)
        return;
    fx__lock(&queue->lock);
    queue->destroyed = true;
    fx__unlock(&queue->lock);
    for (fx_future *future; fx_completion_queue_take(queue, 0, &future, NULL) == 0;)
        fx_future_release(future);
    if (queue->fd >= 0) {
        FX_NO_CANCEL();
        close(queue->fd);
    }
    release(queue);
}
