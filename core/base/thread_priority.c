#include "core/base/thread_priority.h"

#include <errno.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/resource.h>

/* A thread with SCHED_RESET_ON_FORK passes on nothing above the ordinary priority. */
static void reset_on_fork(fx_thread_priority *priority) {
    priority->policy &= ~SCHED_RESET_ON_FORK;
    if (priority->policy != SCHED_BATCH && priority->policy != SCHED_IDLE)
        priority->policy = SCHED_OTHER;
    priority->param.sched_priority = 0;
    priority->nice = MAX(priority->nice, 0);
}

fx_thread_priority fx__priority_of(pid_t thread) {
    fx_thread_priority priority = {0};
    int callers_errno = errno;
    errno = 0; /* -1 is also a nice value */
    priority.nice = getpriority(PRIO_PROCESS, (id_t)thread);
    priority.policy = sched_getscheduler(thread);
    priority.is_known =
        !errno && (priority.policy == SCHED_OTHER || sched_getparam(thread, &priority.param) == 0);
    errno = callers_errno;
    if (priority.policy & SCHED_RESET_ON_FORK)
        reset_on_fork(&priority);
    return priority;
}

void fx__priority_adopt(const fx_thread_priority *wanted) {
    fx_thread_priority own = fx__priority_of(0);
    if (!wanted->is_known || !own.is_known)
        return;
    /* Only what differs is set, because a system call filter may kill for these calls. A refusal
     * leaves the thread as it was started, which is the best that it can have. The nice value goes
     * first, since it decides whether a thread may leave SCHED_IDLE. */
    if (own.nice != wanted->nice)
        (void)setpriority(PRIO_PROCESS, 0, wanted->nice);
    if (own.policy != wanted->policy || own.param.sched_priority != wanted->param.sched_priority)
        (void)pthread_setschedparam(pthread_self(), wanted->policy, &wanted->param);
}
