/* 10,000 requests, each on its own fiber, share a downstream that allows 50 calls at once. The
 * limit is a semaphore around the call, so no pool has to be sized to it. */
#include <fastexec/fastexec.h>

#include <stdatomic.h>
#include <stdio.h>

enum {
    REQUESTS = 10000,
    LIMIT = 50
};

static fx_semaphore *permits;
static atomic_int in_flight, overloads, served;

/* Stands for a remote service that takes a millisecond. */
static int call_downstream(void) {
    if (atomic_fetch_add(&in_flight, 1) >= LIMIT)
        overloads++;
    int error = fx_sleep(FX_MS(1));
    in_flight--;
    served++;
    return error;
}

static int handle_request(void *unused) {
    (void)unused;
    int error = fx_semaphore_acquire(permits, FX_SEC(60));
    if (error)
        return error;
    error = call_downstream();
    fx_semaphore_release(permits);
    return error;
}

int main(void) {
    fx_executor *fibers = NULL;
    int error = fx_semaphore_create(&permits, LIMIT);
    if (!error)
        error = fx_executor_create_fibers(&fibers, NULL);
    for (int i = 0; i < REQUESTS && !error; i++)
        error = fx_executor_execute(fibers, handle_request, NULL);
    if (error)
        fprintf(stderr, "%s\n", fx_strerror(error));
    fx_executor_destroy(fibers);
    fx_semaphore_destroy(permits);

    printf("%d calls, %d of them over the limit of %d\n", served, overloads, LIMIT);
    return served != REQUESTS || overloads > 0;
}
