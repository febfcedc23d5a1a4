/* A correct program that passes plain data through every kind of fork and join. */
#include "kit.h"

enum {
    COUNT = 1 << 14,
    CHILDREN = 200
};

static long cells[COUNT];

static void bump_range(size_t begin, size_t end, void *unused) {
    for (size_t i = begin; i < end; i++)
        cells[i]++;
}

FX_TASK(long, sum, size_t, begin, size_t, end) {
    if (end - begin == 1)
        return ++cells[begin];
    FX_FORK(left, sum, begin, (begin + end) / 2);
    long right = FX_CALL(sum, (begin + end) / 2, end);
    return FX_JOIN(left) + right;
}

static atomic_int arrivals;

static int bump_on_own_thread(void *cell) {
    meet(&arrivals);
    ++*(long *)cell;
    return 0;
}

static int bump(void *cell) {
    ++*(long *)cell;
    return 0;
}

static void joins_and_groups(fx_forkjoin *pool) {
    long sides[2] = {1, 2}, chained = 0, own[CHILDREN] = {0};
    atomic_store_explicit(&arrivals, 0, memory_order_relaxed);
    OK(fx_parallel_join(pool, bump_on_own_thread, &sides[0], bump_on_own_thread, &sides[1]));
    CHECK(sides[0] == 2 && sides[1] == 3);

    fx_group group;
    OK(fx_group_init(&group, pool));
    for (int i = 0; i < CHILDREN; i++) {
        OK(fx_group_fork(&group, bump, &own[i]));
        OK(fx_group_fork_after(&group, bump, &chained, &(fx_access)FX_WRITES(&chained), 1));
    }
    OK(fx_group_join(&group));
    for (int i = 0; i < CHILDREN; i++)
        CHECK(own[i] == 1 && chained == CHILDREN);
}

static void fold(size_t begin, size_t end, void *total, void *unused) {
    for (size_t i = begin; i < end; i++)
        *(long *)total += cells[i];
}

static void combine(void *left, const void *right, void *unused) {
    *(long *)left += *(const long *)right;
}

static int compare_downwards(const void *a, const void *b, void *unused) {
    return (*(const long *)a < *(const long *)b) - (*(const long *)a > *(const long *)b);
}

FX_SORT(sort_upwards, long, a, b, unused) {
    return *a < *b;
}

static void shuffle(void) {
    for (long i = 0; i < COUNT; i++)
        cells[i] = i * 7919 % COUNT;
}

static int use(void *pool) {
    const long total = (long)COUNT * (COUNT - 1) / 2;
    shuffle();
    OK(sort_upwards(pool, cells, COUNT, NULL));
    CHECK(cells[COUNT / 3] == COUNT / 3);
    shuffle();
    OK(fx_parallel_stable_sort(pool, cells, COUNT, sizeof *cells, compare_downwards, NULL));
    CHECK(cells[0] == COUNT - 1);
    CHECK(FX_RUN(pool, sum, 0, COUNT) == total + COUNT);
    OK(fx_parallel_for(pool, 0, COUNT, 0, bump_range, NULL));
    long reduced = 0;
    OK(fx_parallel_reduce(pool, 0, COUNT, 64, &reduced, sizeof reduced, fold, combine, NULL));
    CHECK(reduced == total + 2L * COUNT);
    joins_and_groups(pool);
    return 0;
}

int main(void) {
    fx_forkjoin *pool = new_forkjoin();
    use(pool);
    OK(fx_forkjoin_limit(pool, 2, use, NULL));
    fx_executor *fibers = new_fibers(1);
    OK(fx_executor_execute(fibers, use, pool));
    OK(fx_executor_destroy(fibers));
    OK(fx_forkjoin_destroy(pool));
}
