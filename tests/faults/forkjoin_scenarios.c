/* Most fork-join calls cannot fail: they must give the right result with whatever they can get. */
#include "tests/faults/scenarios.h"

enum {
    ITEMS = 1000
};

static fx_forkjoin *new_forkjoin(int parallelism) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = parallelism;
    config.pinning = FX_PIN_NONE;
    config.stack_size = 256 << 10;
    fx_forkjoin *pool;
    MUST(fx_forkjoin_create(&pool, &config));
    return pool;
}

FX_TASK(int, identity, int, n) {
    return n;
}

/* Enough forks at once that sharing them grows the deque. */
FX_TASK(int, sum_of_forks, int, count) {
    FX_HANDLE(identity) handles[ITEMS];
    for (int i = 0; i < count; i++)
        FX_FORK_AT(handles[i], identity, i);
    int sum = 0;
    for (int i = 0; i < count; i++)
        sum += FX_JOIN_AT(handles[i], identity);
    return sum;
}

static void count_items(size_t begin, size_t end, void *count) {
    *(atomic_int *)count += (int)(end - begin);
}

/* Too large for the stack buffers. */
typedef struct {
    size_t count;
    char padding[2000];
} tally;

static void fold(size_t begin, size_t end, void *value, void *unused) {
    ((tally *)value)->count += end - begin;
}

static void combine(void *left, const void *right, void *unused) {
    ((tally *)left)->count += ((const tally *)right)->count;
}

static void emit(size_t begin, size_t end, void *value, void *unused) {
    CHECK(((tally *)value)->count == begin);
    fold(begin, end, value, NULL);
}

static int compute(void *pool) {
    CHECK(FX_RUN(pool, sum_of_forks, ITEMS) == ITEMS * (ITEMS - 1) / 2);

    atomic_int count = 0;
    fx_group group;
    CHECK(fx_parallel_for(pool, 0, ITEMS, 1, count_items, &count) == 0);
    CHECK(fx_parallel_join(pool, count_up, &count, count_up, &count) == 0);
    CHECK(fx_group_init(&group, pool) == 0);
    for (int i = 0; i < ITEMS; i++)
        CHECK(fx_group_fork(&group, count_up, &count) == 0);
    CHECK(fx_group_join(&group) == 0 && count == 2 * ITEMS + 2);

    tally reduced = {0}, scanned = {0};
    MUST(fx_parallel_reduce(pool, 0, ITEMS, 10, &reduced, sizeof reduced, fold, combine, NULL));
    MUST(fx_parallel_scan(pool, 0, ITEMS, 10, &scanned, sizeof scanned, fold, combine, emit, NULL));
    CHECK(reduced.count == ITEMS && scanned.count == ITEMS);
    return 0;
}

static void own_pool(void) {
    fx_forkjoin *pool = new_forkjoin(3);
    compute(pool);
    CHECK(fx_forkjoin_limit(pool, 2, compute, pool) == 0);
    fx_future *future;
    MUST(fx_forkjoin_submit_task(pool, &(fx_task){.run = compute, .arg = pool}, &future));
    CHECK(finish(future) == 0);
    CHECK(fx_forkjoin_destroy(pool) == 0);
}

static int compare(const void *a, const void *b, void *unused) {
    return *(const int *)a - *(const int *)b;
}

static void sorting(void) {
    enum {
        COUNT = 1 << 14
    };
    static int numbers[2][COUNT];
    for (int i = 0; i < COUNT; i++)
        numbers[0][i] = numbers[1][i] = i * 7919 % COUNT;
    fx_forkjoin *pool = new_forkjoin(2);
    CHECK(fx_parallel_sort(pool, numbers[0], COUNT, sizeof(int), compare, NULL) == 0);
    MUST(fx_parallel_stable_sort(pool, numbers[1], COUNT, sizeof(int), compare, NULL));
    for (int i = 0; i < COUNT; i++)
        CHECK(numbers[0][i] == i && numbers[1][i] == i);
    CHECK(fx_forkjoin_destroy(pool) == 0);
}

static bool threads_have_begun(fx_executor *executor) {
    static fx_worker_stats workers[FX_MAX_THREADS];
    int count = fx_executor_get_worker_stats(executor, workers, FX_MAX_THREADS);
    for (int i = 0; i < count; i++)
        if (workers[i].state == FX_WORKER_ABSENT)
            return false;
    return true;
}

/* The pool stays, so every trial must leave it in the same state for its memory to be compared:
 * made, and with each thread past freeing what it was started with. */
static void shared_pool(void) {
    atomic_int count = 0;
    CHECK(fx_parallel_for(NULL, 0, 16, 1, count_items, &count) == 0 && count == 16);
    if (!fx_forkjoin_executor(NULL))
        recover_from(-ENOMEM);
    EVENTUALLY(fx_forkjoin_executor(NULL));
    EVENTUALLY(threads_have_begun(fx_forkjoin_executor(NULL)));
}

/* While the first seat is taken, a second caller needs one made. */
static int have_another_call(void *pool) {
    fx_executor *executor = new_pool(fx_preset_single(1));
    fx_future *future;
    MUST(fx_executor_submit_task(executor, &(fx_task){.run = compute, .arg = pool}, &future));
    CHECK(finish(future) == 0);
    return fx_executor_destroy(executor);
}

static void two_callers(void) {
    fx_forkjoin *pool = new_forkjoin(2);
    CHECK(fx_parallel_join(pool, have_another_call, pool, do_nothing, NULL) == 0);
    CHECK(fx_forkjoin_destroy(pool) == 0);
}

const scenario forkjoin_scenarios[] = {
    {"fork-join", own_pool},      {"sorting", sorting}, {"the shared pool", shared_pool},
    {"two callers", two_callers}, {NULL, NULL},
};
