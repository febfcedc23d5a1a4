#include "forkjoin/vacancy.h"

#include "core/base/waiter.h"
#include "topology/cpus.h"

/* Callers on several CPUs must not keep a worker on the move. */
#define LEAST_STAY FX_MS(4)

void fx__vacancy_init(fx_forkjoin *pool) {
    pool->moves_workers = pool->parallelism > 1 && fx__placement_is_automatic(pool->placement);
    for (unsigned index = 0; pool->moves_workers && index < pool->parallelism; index++)
        pool->workers[index].cpu = (int)fx__placement_cpu(pool->placement, index);
}

bool fx__move_worker(fx_forkjoin_worker *worker, int cpu) {
    fx_cpu_mask mask = {0};
    fx__mask_add(&mask, (unsigned)cpu);
    return pthread_setaffinity_np(worker->thread, sizeof mask, mask.bits) == 0;
}

static void swap_cpus(fx_forkjoin_worker *worker, fx_forkjoin_worker *vacancy) {
    if (!fx__hold_worker(worker))
        return;
    int cpu = worker->cpu;
    if (fx__move_worker(worker, vacancy->cpu)) {
        worker->cpu = vacancy->cpu;
        vacancy->cpu = cpu;
    }
    fx__release_worker(worker);
}

void fx__vacate(fx_forkjoin *pool, int cpu) {
    /* Workers lease seats too, for their groups. One that fled from itself would never rest. */
    if (fx__waiter()->owner == &pool->submissions->owner)
        return;
    int64_t now = fx_now();
    if (now < pool->next_move)
        return;
    pool->next_move = now + LEAST_STAY;
    for (unsigned index = 1; index < pool->parallelism; index++)
        if (pool->workers[index].cpu == cpu)
            swap_cpus(&pool->workers[index], &pool->workers[0]);
}
