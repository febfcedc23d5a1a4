#include "forkjoin/vacancy.h"

#include "core/base/waiter.h"
#include "topology/cpus.h"

/* Callers on several CPUs must not keep a worker on the move. */
#define LEAST_STAY FX_MS(4)

void fx__vacancy_init(fx_forkjoin *pool) {
    pool->follows_caller = pool->parallelism > 1 && fx__placement_is_automatic(pool->placement);
    for (unsigned index = 0; pool->follows_caller && index < pool->parallelism; index++)
        pool->workers[index].cpu = (int)fx__placement_cpu(pool->placement, index);
}

static bool move(fx_forkjoin_worker *worker, int cpu) {
    fx_cpu_mask mask = {0};
    fx__mask_add(&mask, (unsigned)cpu);
    return pthread_setaffinity_np(worker->thread, sizeof mask, mask.bits) == 0;
}

void fx__vacate(fx_forkjoin *pool, int cpu) {
    /* Workers lease seats too, for their groups. One that fled from itself would never rest. */
    if (fx__waiter()->owner == &pool->submissions->owner)
        return;
    fx_forkjoin_worker *vacancy = &pool->workers[0];
    int64_t now = fx_now();
    if (now < pool->next_move)
        return;
    pool->next_move = now + LEAST_STAY;
    for (fx_forkjoin_worker *worker = vacancy + 1; worker < vacancy + pool->parallelism; worker++) {
        if (worker->cpu == cpu && move(worker, vacancy->cpu)) {
            worker->cpu = vacancy->cpu;
            vacancy->cpu = cpu;
            return;
        }
    }
}
