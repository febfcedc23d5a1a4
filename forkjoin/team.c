/* fx_forkjoin_limit(). A team is a smaller pool with no threads of its own: each of its workers is
 * a task forked in the pool that lends them. */
#include "core/base/error.h"
#include "core/base/memory.h"
#include "forkjoin/place.h"
#include "forkjoin/worker.h"

#include <fastexec/typed_task.h>

static fx_forkjoin *new_team(fx_forkjoin *lender, unsigned threads) {
    fx_forkjoin *team = fx__forkjoin_alloc(threads);
    if (!team)
        return NULL;
    fx_sched_settings settings = lender->sched->settings;
    settings.capacity = 0;
    settings.most_workers = threads;
    settings.context = team;
    team->lender = lender;
    team->sched = fx__alloc_lines(sizeof *team->sched);
    bool is_whole = team->sched && fx__sched_init(team->sched, &settings) == 0;
    for (unsigned index = 1; is_whole && index < threads; index++)
        is_whole = fx__sched_add(team->sched, sizeof(fx_worker));
    if (is_whole)
        return team;
    fx__forkjoin_free(team);
    return NULL;
}

static fx_forkjoin *take_team(fx_forkjoin *lender, unsigned threads) {
    if (fx__forkjoin_is_serial(lender))
        return NULL;
    fx_forkjoin *team = atomic_exchange(&lender->spare_team, NULL);
    if (!team || team->parallelism != threads) {
        fx__forkjoin_free(team);
        team = new_team(lender, threads);
    }
    if (team)
        atomic_store(&team->stopping, false);
    return team;
}

static void put_team(fx_forkjoin *team) {
    fx__stats_retire(team);
    fx__forkjoin_free(atomic_exchange(&team->lender->spare_team, team));
}

static int lead(fx_forkjoin *team, fx_run_fn fn, void *arg) {
    fx_place place;
    fx__place_enter_at(&place, team);
    int result = fn(arg);
    fx__place_leave(&place);
    return result;
}

/* With a team that has no seats, and so needs no memory. */
static __attribute__((noinline)) int lead_alone(fx_forkjoin *lender, fx_run_fn fn, void *arg) {
    fx_forkjoin team = {.parallelism = 1, .lender = lender};
    return lead(&team, fn, arg);
}

typedef struct {
    fx_forkjoin *team;
    fx_run_fn fn;
    void *arg;
    int result;
} errand;

FX_VOID_TASK(serve, fx_forkjoin *, team, unsigned, index) {
    /* A fiber would put its whole carrier to sleep. */
    if (!fx__waiter()->parker.ops)
        fx__forkjoin_serve(fx__worker_at(team->sched, index - 1));
}

/* Forks workers `index` and up, so that all are on offer before the errand starts. */
FX_VOID_TASK(muster, errand *, job, unsigned, index) {
    if (index == job->team->parallelism) {
        job->result = lead(job->team, job->fn, job->arg);
        fx__forkjoin_stop(job->team);
        return;
    }
    FX_FORK(worker, serve, job->team, index);
    FX_CALL(muster, job, index + 1);
    FX_JOIN(worker);
}

int fx_forkjoin_limit(fx_forkjoin *pool, int threads, fx_run_fn fn, void *arg) {
    if (!fn)
        return fx__fail(-EINVAL, "fn is NULL");
    if (threads < 1)
        return fx__fail(-EINVAL, "threads (%d) is below 1", threads);
    pool = fx__forkjoin_for(pool);
    if ((unsigned)threads >= pool->parallelism)
        return lead(pool, fn, arg);

    fx_forkjoin *team = take_team(pool, (unsigned)threads);
    if (!team)
        return lead_alone(pool, fn, arg);
    errand job = {team, fn, arg, 0};
    FX_RUN(pool, muster, &job, 1);
    put_team(team);
    return job.result;
}
