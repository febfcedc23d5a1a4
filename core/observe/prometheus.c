#include "core/base/error.h"
#include "core/base/no_cancel.h"
#include "core/base/quote.h"

#include <fastexec/prometheus.h>
#include <fastexec/stats.h>

#include <stdlib.h>
#include <string.h>

typedef struct {
    fx_executor_stats stats;
    fx_worker_stats *workers;
    size_t worker_count;
    char *labels;
} snapshot;

static int take_snapshot(fx_executor *executor, snapshot *pool) {
    int error = fx_executor_get_stats(executor, &pool->stats);
    int count = error ? error : fx_executor_get_worker_stats(executor, NULL, 0);
    if (count <= 0)
        return count;
    pool->workers = calloc((size_t)count, sizeof *pool->workers);
    if (!pool->workers)
        return -ENOMEM;
    pool->worker_count = (size_t)count; /* the number never falls */
    fx_executor_get_worker_stats(executor, pool->workers, pool->worker_count);
    return 0;
}

/* ---- Labels */

static char *escape(char *out, const char *name) {
    while (*name) {
        size_t length = fx__character_length(name);
        if (length == 0)
            out = stpcpy(out, "\xef\xbf\xbd"); /* the replacement character */
        else if (*name == '\n' || *name == '"' || *name == '\\')
            out += sprintf(out, "\\%c", *name == '\n' ? 'n' : *name);
        else
            out = mempcpy(out, name, length);
        name += length ? length : 1;
    }
    return out;
}

static int label(snapshot *pool) {
    pool->labels =
        malloc(3 * strlen(pool->stats.name) + sizeof "pool=\"\",copy=\"18446744073709551615\"");
    if (!pool->labels)
        return -ENOMEM;
    stpcpy(escape(stpcpy(pool->labels, "pool=\""), pool->stats.name), "\"");
    return 0;
}

static int by_label_then_place(const void *left, const void *right) {
    const snapshot *a = *(snapshot *const *)left;
    const snapshot *b = *(snapshot *const *)right;
    int order = strcmp(a->labels, b->labels);
    return order ? order : (a > b) - (a < b);
}

/* One series twice would spoil the whole scrape, and unnamed pools all have the same name. */
static int number_copies(snapshot *pools, size_t count) {
    snapshot **sorted = calloc(count, sizeof *sorted);
    if (!sorted)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        sorted[i] = &pools[i];
    qsort(sorted, count, sizeof *sorted, by_label_then_place);
    for (size_t i = 1, original = 0; i < count; i++) {
        char *labels = sorted[i]->labels;
        if (strcmp(labels, sorted[original]->labels) == 0)
            sprintf(labels + strlen(labels), ",copy=\"%zu\"", i - original + 1);
        else
            original = i;
    }
    free(sorted);
    return 0;
}

/* ---- Text. A pool has over a hundred lines, and fprintf() would be most of their cost. */

typedef struct {
    FILE *stream;
    bool is_short; /* a memory stream that cannot grow says so in no other way */
    size_t used;
    char text[1024];
} writer;

static void write_through(writer *out, const char *text, size_t length) {
    out->is_short |= fwrite(text, 1, length, out->stream) != length;
}

static void drain(writer *out) {
    write_through(out, out->text, out->used);
    out->used = 0;
}

static inline void put_bytes(writer *out, const char *text, size_t length) {
    if (length > sizeof out->text - out->used) {
        drain(out);
        write_through(out, text, length);
        return;
    }
    memcpy(out->text + out->used, text, length);
    out->used += length;
}

static inline void put(writer *out, const char *text) {
    put_bytes(out, text, strlen(text));
}

static void put_number(writer *out, uint64_t number) {
    char digits[20];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + number % 10);
    while (number /= 10);
    put_bytes(out, digits + first, sizeof digits - first);
}

/* ---- Metrics */

typedef enum {
    INT_GAUGE,
    GAUGE,
    COUNTER,
    HISTOGRAM,
    /* These have series for each worker. */
    WORKER_GAUGE,
    WORKER_SECONDS,
    WORKER_STATES
} metric_type;

typedef struct {
    const char *name;
    metric_type type;
    size_t offset;
    const char *help;
} metric;

#define AT(field) offsetof(fx_executor_stats, field)
#define AT_WORKER(field) offsetof(fx_worker_stats, field)

static const metric metrics[] = {
    {"threads", INT_GAUGE, AT(pool_size), "Live threads."},
    {"threads_largest", INT_GAUGE, AT(largest), "The most threads there have been."},
    {"threads_core", INT_GAUGE, AT(core_threads), "The core_threads setting."},
    {"threads_max", INT_GAUGE, AT(max_threads), "The max_threads setting."},
    {"tasks_active", GAUGE, AT(active), "Tasks running."},
    {"tasks_queued", GAUGE, AT(queued), "Tasks waiting to start."},
    {"queue_capacity", GAUGE, AT(queue_capacity), "The most tasks that may wait."},
    {"timers", GAUGE, AT(timers), "Scheduled tasks not yet due."},
    {"timers_due", GAUGE, AT(timers_due), "Scheduled tasks that are due, and wait to start."},
    {"tasks_completed_total", COUNTER, AT(completed), "Tasks that a worker ran to their end."},
    {"tasks_failed_total", COUNTER, AT(failed), "Completed tasks that failed."},
    {"tasks_cancelled_total", COUNTER, AT(cancelled), "Tasks cancelled."},
    {"tasks_rejected_total", COUNTER, AT(rejected), "Tasks refused with an error."},
    {"tasks_discarded_total", COUNTER, AT(discarded), "Tasks dropped by the rejection policy."},
    {"tasks_caller_runs_total", COUNTER, AT(caller_runs), "Tasks run by their submitter."},
    {"steals_total", COUNTER, AT(steals), "Tasks taken from another worker."},
    {"steal_attempts_total", COUNTER, AT(steal_attempts), "Tries at stealing."},
    {"parks_total", COUNTER, AT(parks), "Times that a worker went to sleep."},
    {"wakes_total", COUNTER, AT(wakes), "Times that a worker was woken for work."},
    {"stalls_total", COUNTER, AT(stalls), "Stalls reported to the on_stall hook."},
    {"worker_seconds_total", WORKER_STATES, 0, "Time that a worker has spent in each state."},
    {"worker_task_running_seconds", WORKER_SECONDS, AT_WORKER(running_time),
     "How long a worker's current task has run without a switch."},
    {"worker_fibers", WORKER_GAUGE, AT_WORKER(fibers), "Unfinished fibers on a carrier."},
    {"task_queue_seconds", HISTOGRAM, AT(queue_time), "From acceptance to start; sampled."},
    {"task_wall_seconds", HISTOGRAM, AT(wall_time), "From start to end; sampled."},
    {"task_cpu_seconds", HISTOGRAM, AT(cpu_time), "CPU time of a task; sampled."},
};

/* Up to the end of the pool's labels. */
static inline void begin_line(writer *out, const metric *m, const char *suffix,
                              const snapshot *pool) {
    put(out, "fastexec_");
    put(out, m->name);
    put(out, suffix);
    put(out, "{");
    put(out, pool->labels);
}

static void end_line(writer *out, uint64_t value) {
    put(out, "} ");
    put_number(out, value);
    put(out, "\n");
}

/* Seconds are written as whole nanoseconds with an exponent: a decimal point follows the locale. */
static void write_worker_line(writer *out, const metric *m, const snapshot *pool, int worker,
                              const char *state_label, int64_t value) {
    begin_line(out, m, "", pool);
    put(out, ",worker=\"");
    put_number(out, (uint64_t)worker);
    put(out, "\"");
    put(out, state_label);
    put(out, "} ");
    put_number(out, (uint64_t)value);
    put(out, m->type == WORKER_GAUGE ? "\n" : "e-9\n");
}

static void write_worker(writer *out, const metric *m, const snapshot *pool,
                         const fx_worker_stats *stats) {
    int worker = stats->worker;
    if (m->type == WORKER_STATES) {
        write_worker_line(out, m, pool, worker, ",state=\"busy\"", stats->busy_time);
        write_worker_line(out, m, pool, worker, ",state=\"searching\"", stats->searching_time);
        write_worker_line(out, m, pool, worker, ",state=\"sleeping\"", stats->sleeping_time);
    } else {
        const void *value = (const char *)stats + m->offset;
        write_worker_line(out, m, pool, worker, "", *(const int64_t *)value);
    }
}

static void write_histogram(writer *out, const metric *m, const snapshot *pool,
                            const fx_histogram *histogram) {
    uint64_t so_far = 0;
    for (int i = 0; i < FX_HISTOGRAM_BUCKETS - 1; i++) {
        so_far += histogram->buckets[i];
        begin_line(out, m, "_bucket", pool);
        put(out, ",le=\"");
        put_number(out, (uint64_t)FX_HISTOGRAM_BOUND(i));
        put(out, "e-9\"");
        end_line(out, so_far);
    }
    begin_line(out, m, "_bucket", pool);
    put(out, ",le=\"+Inf\"");
    end_line(out, histogram->count);
    char sum[64]; /* it can outgrow a uint64_t, but not the square of one */
    snprintf(sum, sizeof sum, "} %.0fe-9\n", histogram->sum);
    begin_line(out, m, "_sum", pool);
    put(out, sum);
    begin_line(out, m, "_count", pool);
    end_line(out, histogram->count);
}

static void write_sample(writer *out, const metric *m, const snapshot *pool) {
    if (m->type >= WORKER_GAUGE) {
        for (size_t i = 0; i < pool->worker_count; i++)
            write_worker(out, m, pool, &pool->workers[i]);
        return;
    }
    const void *value = (const char *)&pool->stats + m->offset;
    if (m->type == HISTOGRAM) {
        write_histogram(out, m, pool, value);
        return;
    }
    begin_line(out, m, "", pool);
    if (m->type == INT_GAUGE)
        end_line(out, (uint64_t)(*(const int *)value));
    else if (m->type == GAUGE && *(const int64_t *)value == FX_UNBOUNDED)
        put(out, "} +Inf\n");
    else
        end_line(out, *(const uint64_t *)value); /* no gauge is negative */
}

static void write_heading(writer *out, const char *kind, const metric *m, const char *text) {
    put(out, kind);
    put(out, m->name);
    put(out, " ");
    put(out, text);
    put(out, "\n");
}

static int write_all(FILE *stream, const snapshot *pools, size_t count) {
    static const char *const types[] = {
        [INT_GAUGE] = "gauge",      [GAUGE] = "gauge",        [COUNTER] = "counter",
        [HISTOGRAM] = "histogram",  [WORKER_GAUGE] = "gauge", [WORKER_SECONDS] = "gauge",
        [WORKER_STATES] = "counter"};
    writer out = {.stream = stream};
    FX_NO_CANCEL();
    errno = 0;
    for (const metric *m = metrics; m < metrics + sizeof metrics / sizeof *metrics; m++) {
        write_heading(&out, "# HELP fastexec_", m, m->help);
        write_heading(&out, "# TYPE fastexec_", m, types[m->type]);
        for (size_t i = 0; i < count; i++)
            write_sample(&out, m, &pools[i]);
    }
    drain(&out);
    if (fflush(stream) == 0 && !ferror(stream) && !out.is_short)
        return 0;
    return errno ? -errno : -EIO;
}

int fx_write_prometheus(FILE *out, fx_executor *const *executors, size_t count) {
    if (!out || (count && !executors))
        return fx__fail(-EINVAL, "%s is NULL", out ? "executors" : "the stream");
    if (count == 0)
        return 0;
    snapshot *pools = calloc(count, sizeof *pools);
    if (!pools)
        return -ENOMEM;
    int error = 0;
    for (size_t i = 0; !error && i < count; i++)
        if (!(error = take_snapshot(executors[i], &pools[i])))
            error = label(&pools[i]);
    if (!error)
        error = number_copies(pools, count);
    if (!error)
        error = write_all(out, pools, count);
    for (size_t i = 0; i < count; i++) {
        free(pools[i].labels);
        free(pools[i].workers);
    }
    free(pools);
    return error;
}
