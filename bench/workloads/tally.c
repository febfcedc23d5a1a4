#include "bench/workloads/tally.h"

#include "bench/driver/driver.h"

#include <math.h>
#include <stdalign.h>
#include <stdatomic.h>

enum {
    MAX_THREADS = 8192
};

typedef struct {
    alignas(128) _Atomic(uint64_t) count;
    _Atomic(uint64_t) sum;
} tally;

static tally tallies[MAX_THREADS];
static atomic_size_t thread_count;
static _Thread_local tally *own;

void tally_add(uint64_t number) {
    if (!own) {
        size_t index = atomic_fetch_add(&thread_count, 1);
        BENCH_REQUIRE(index < MAX_THREADS);
        own = &tallies[index];
    }
    /* One writer. The release hands the sum and the task's writes to tally_await()'s load. */
    atomic_store_explicit(&own->sum, own->sum + number, memory_order_relaxed);
    atomic_store_explicit(&own->count, own->count + 1, memory_order_release);
}

uint64_t tally_await(long count, int64_t started) {
    static uint64_t count_wanted;
    static uint64_t sum_seen;
    count_wanted += (uint64_t)count;
    for (;;) {
        uint64_t total = 0;
        uint64_t sum = 0;
        for (size_t i = 0; i < thread_count; i++) {
            total += tallies[i].count;
            sum += tallies[i].sum;
        }
        if (total >= count_wanted) {
            uint64_t added = sum - sum_seen;
            sum_seen = sum;
            return added;
        }
        int64_t now = bench_now();
        double left = (double)(count_wanted - total);
        double share = fmin(left / ((double)count - left + 1), 1) / 4;
        bench_sleep_until(now + (int64_t)((double)(now - started) * fmax(share, 1.0 / 256)));
    }
}
