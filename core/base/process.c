#include "core/base/process.h"

#include "core/base/fence.h"

#include <pthread.h>
#include <stdatomic.h>

unsigned fx__generation;

static void in_child(void) {
    fx__generation++;
}

int fx__process_init(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static atomic_bool watching_forks;
    pthread_once(&once, fx__fence_init);
    if (atomic_load(&watching_forks))
        return 0;
    /* Outside the once so that a failure is tried again; registering twice does no harm. */
    int error = pthread_atfork(NULL, NULL, in_child);
    if (!error)
        atomic_store(&watching_forks, true);
    return -error;
}
