#include "tests/support/forkjoin_kit.h"

#include "forkjoin/pool.h"

fx_forkjoin *make_forkjoin(int parallelism) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = parallelism;
    fx_forkjoin *pool;
    CHECK(fx_forkjoin_create(&pool, &config) == 0);
    return pool;
}

void end_forkjoin(fx_forkjoin *pool) {
    CHECK(fx_forkjoin_destroy(pool) == 0);
}

fx_forkjoin *next_forkjoin(fx_forkjoin *previous) {
    int size = previous ? fx_forkjoin_parallelism(previous) : 0;
    end_forkjoin(previous);
    return size == 8 ? NULL : make_forkjoin(size == 3 ? 8 : size + 1);
}

fx_forkjoin_stats forkjoin_stats(fx_forkjoin *pool) {
    fx_forkjoin_stats stats;
    CHECK(fx_forkjoin_get_stats(pool, &stats) == 0);
    return stats;
}

static bool all_parked(fx_forkjoin *pool) {
    for (unsigned index = 1; index < pool->parallelism; index++)
        if (atomic_load(&fx__worker_at(pool->sched, index - 1)->parker->state) != FX_PARKED)
            return false;
    return true;
}

void await_sleep(fx_forkjoin *pool) {
    EVENTUALLY(all_parked(pool));
}

FX_DEFINE_TASK(long, fib, int, n) {
    if (n < 2)
        return n;
    FX_FORK(left, fib, n - 1);
    long right = FX_CALL(fib, n - 2);
    return FX_JOIN(left) + right;
}

long plain_fib(int n) {
    long current = 0, next = 1;
    for (; n > 0; n--) {
        next += current;
        current = next - current;
    }
    return current;
}

int meet(void *arg) {
    meeting *place = arg;
    atomic_fetch_add(&place->arrived, 1);
    EVENTUALLY(atomic_load(&place->arrived) >= place->expected);
    return 0;
}

void meet_range(size_t begin, size_t end, void *arg) {
    meet(arg);
}

void add_indices(size_t begin, size_t end, void *sum) {
    size_t own = 0;
    for (size_t i = begin; i < end; i++)
        own += i;
    atomic_fetch_add((atomic_size_t *)sum, own);
}

void burn(int64_t duration) {
    for (int64_t end = fx_now() + duration; fx_now() < end;)
        continue;
}
