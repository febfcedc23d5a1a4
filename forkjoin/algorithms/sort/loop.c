/* The sorts' own parallel loop. fx_parallel_for() would give up in a group that has stopped. */
#include "forkjoin/algorithms/sort/sort.h"

typedef struct {
    const fx_sort *sort;
    size_t begin, end, grain;
    fx_range_fn body;
    void *arg;
} loop;

static int run_loop(void *arg) {
    loop *whole = arg, low = *whole, high = *whole;
    low.end = high.begin = whole->begin + (whole->end - whole->begin) / 2;
    if (low.end - low.begin < whole->grain)
        whole->body(whole->begin, whole->end, whole->arg);
    else
        fx__sort_both(whole->sort, true, run_loop, &low, &high);
    return 0;
}

void fx__sort_share(const fx_sort *sort, size_t count, size_t grain, fx_range_fn body, void *arg) {
    run_loop(&(loop){sort, 0, count, grain, body, arg});
}
