/* No library call is a cancellation point. A thread that died of pthread_cancel() inside one would
 * take a lock or a wake-up with it, so the cancel stays pending until the call has returned. */
#ifndef FX_BASE_NO_CANCEL_H
#define FX_BASE_NO_CANCEL_H

#include <pthread.h>

static inline int fx__disable_cancel(void) {
    int before;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
    return before;
}

static inline void fx__restore_cancel(const int *before) {
    pthread_setcancelstate(*before, NULL);
}

/* Goes before any call that pthreads(7) lists as a cancellation point, and lasts to the end of the
 * block. The state is the thread's, so the block must not park a fiber. */
#define FX_NO_CANCEL()                                                                             \
    __attribute__((cleanup(fx__restore_cancel), unused)) int fx__cancel_state = fx__disable_cancel()

/* Waits for one of the library's own threads to end. */
static inline void fx__join_thread(pthread_t thread) {
    FX_NO_CANCEL();
    pthread_join(thread, NULL);
}

#endif
