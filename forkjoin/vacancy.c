#include "forkjoin/vacancy.h"

#include "topology/cpus.h"

/* Callers on several CPUs must not keep a worker on the move. */
#define LEAST_STAY FX_MS(4)

/* The one CPU planned for thread `index`, or -1. */
static int planned_cpu(const fx_placement *placement, unsigned index) {
    pthread_attr_t attr;
    fx_cpu_mask mask;
    pthread_attr_init(&attr);
    bool known = fx__placement_bind(placement, index, &attr) == 0 &&
                 pthread_attr_getaffinity_np(&attr, sizeof mask, mask.bits) == 0;
    pthread_attr_destroy(&attr);
    if (!known || fx__mask_count(&mask) != 1)
        return -1;
    unsigned cpu = 0;
    while (!fx__mask_has(&mask, cpu))
        cpu++;
    return (int)cpu;
}

void fx__vacancy_init(fx_forkjoin *pool) {
    for (unsigned index = 0; index < pool->parallelism; index++) {
        pool->workers[index].cpu = planned_cpu(pool->placement, index);
        if (pool->workers[index].cpu < 0)
            return;
    }
    pool->follows_caller = pool->parallelism > 1;
}

static bool move(fx_forkjoin_worker *worker, int cpu) {
    fx_cpu_mask mask = {0};
    fx__mask_add(&mask, (unsigned)cpu);
    return pthread_setaffinity_np(worker->thread, sizeof mask, mask.bits) == 0;
}

void fx__vacate(fx_forkjoin *pool, int cpu) {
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
