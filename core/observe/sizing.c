#include "core/base/error.h"

#include <fastexec/sizing.h>
#include <fastexec/stats.h>

#include <math.h>

static int check_workload(const fx_workload *workload) {
    if (workload->cores < 1)
        return fx__fail(-EINVAL, "cores (%d) is below 1", workload->cores);
    if (workload->downstream_limit < 1)
        return fx__fail(-EINVAL, "downstream_limit (%d) is below 1", workload->downstream_limit);
    if (!(workload->utilisation > 0 && workload->utilisation <= 1))
        return fx__fail(-EINVAL, "utilisation (%g) is no share above 0 and up to 1; 80%% is 0.8",
                        workload->utilisation);
    if (workload->compute <= 0)
        return fx__fail(-EINVAL, "compute is not above 0");
    if (workload->wait < 0 || workload->allowed_delay < 0)
        return fx__fail(-EINVAL, "%s is negative", workload->wait < 0 ? "wait" : "allowed_delay");
    return 0;
}

int fx_advise_sizing(const fx_workload *workload, fx_sizing *sizing) {
    if (!workload || !sizing)
        return fx__fail(-EINVAL, "%s is NULL", workload ? "sizing" : "workload");
    fx_workload own = FX_WORKLOAD_INIT;
    int error = fx__config_read(&own, workload, "FX_WORKLOAD_INIT");
    if (own.cores == FX_AUTO)
        own.cores = fx_cpu_count();
    if (error || (error = check_workload(&own)))
        return error;

    double compute = (double)own.compute;
    double duration = compute + (double)own.wait;
    double wanted = fmax(1, round(own.cores * own.utilisation * duration / compute));
    double threads = fmin(wanted, fmin(own.downstream_limit, FX_MAX_THREADS));
    /* Rounding up may have added a thread that the cores cannot keep busy. */
    double busy = fmin(threads, own.cores * duration / compute);
    double queue = floor(busy * (double)own.allowed_delay / duration);
    *sizing = (fx_sizing){.threads = (int)threads,
                          .limited = wanted > own.downstream_limit,
                          .throughput = busy * 1e9 / duration,
                          .queue_capacity = (int64_t)fmin(queue, (double)FX_MAX_QUEUE_CAPACITY)};
    return 0;
}

static int64_t mean(const fx_histogram *histogram) {
    return llround(histogram->sum / (double)histogram->count);
}

int fx_executor_measure_workload(fx_executor *executor, fx_workload *workload) {
    if (!workload)
        return fx__fail(-EINVAL, "workload is NULL");
    fx_executor_stats stats;
    int error = fx_executor_get_stats(executor, &stats);
    if (error)
        return error;
    if (stats.wall_time.count == 0)
        return fx__fail(-ENODATA, "no task has ended with sampling on; a queue's default is off");
    if (stats.cpu_time.count == 0)
        return fx__fail(-ENODATA, "no task has a sample of CPU time, and on fibers none will");
    int64_t cpu = mean(&stats.cpu_time);
    int64_t wall = mean(&stats.wall_time);
    workload->compute = cpu > 0 ? cpu : 1;
    workload->wait = wall > cpu ? wall - cpu : 0;
    return 0;
}
