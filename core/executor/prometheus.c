#include "core/base/error.h"

#include <fastexec/prometheus.h>
#include <fastexec/stats.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    fx_executor_stats stats;
    char *labels;
    size_t name_length; /* of the start of `labels`, which is pool="..." */
} snapshot;

/* ---- Labels */

/* The length of the UTF-8 character at `text`, or 0 if there is none. */
static size_t character_length(const unsigned char *text) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text[0] < 0x80)
        return 1;
    if (text[0] < 0xc0 || text[0] >= 0xf8)
        return 0;
    size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    uint32_t code = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[length] || code > 0x10ffff || surrogate ? 0 : length;
}

static char *escape(char *out, const char *name) {
    while (*name) {
        size_t length = character_length((const unsigned char *)name);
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

/* One series twice would spoil the whole scrape, and unnamed pools all have the same name. */
static int label(snapshot *pools, size_t index) {
    snapshot *pool = &pools[index];
    pool->labels =
        malloc(3 * strlen(pool->stats.name) + sizeof "pool=\"\",copy=\"18446744073709551615\"");
    if (!pool->labels)
        return -ENOMEM;
    char *end = stpcpy(escape(stpcpy(pool->labels, "pool=\""), pool->stats.name), "\"");
    pool->name_length = (size_t)(end - pool->labels);
    size_t copy = 1;
    for (size_t i = 0; i < index; i++)
        copy += strncmp(pools[i].labels, pool->labels, pool->name_length) == 0;
    if (copy > 1)
        sprintf(end, ",copy=\"%zu\"", copy);
    return 0;
}

/* ---- Metrics */

typedef enum {
    INT_GAUGE,
    GAUGE,
    COUNTER,
    HISTOGRAM
} metric_type;

typedef struct {
    const char *name;
    metric_type type;
    size_t offset;
    const char *help;
} metric;

#define AT(field) offsetof(fx_executor_stats, field)

static const metric metrics[] = {
    {"threads", INT_GAUGE, AT(pool_size), "Live threads."},
    {"threads_largest", INT_GAUGE, AT(largest), "The most threads there have been."},
    {"threads_core", INT_GAUGE, AT(core_threads), "The core_threads setting."},
    {"threads_max", INT_GAUGE, AT(max_threads), "The max_threads setting."},
    {"tasks_active", GAUGE, AT(active), "Tasks running."},
    {"tasks_queued", GAUGE, AT(queued), "Tasks waiting to start."},
    {"queue_capacity", GAUGE, AT(queue_capacity), "The most tasks that may wait."},
    {"timers", GAUGE, AT(timers), "Scheduled tasks not yet due."},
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
    {"task_queue_seconds", HISTOGRAM, AT(queue_time), "From acceptance to start; sampled."},
    {"task_wall_seconds", HISTOGRAM, AT(wall_time), "From start to end; sampled."},
    {"task_cpu_seconds", HISTOGRAM, AT(cpu_time), "CPU time of a task; sampled."},
};

/* Seconds are written as whole nanoseconds with an exponent: a decimal point follows the locale. */
static void write_histogram(FILE *out, const char *name, const char *labels,
                            const fx_histogram *histogram) {
    uint64_t so_far = 0;
    for (int i = 0; i < FX_HISTOGRAM_BUCKETS - 1; i++) {
        so_far += histogram->buckets[i];
        fprintf(out, "fastexec_%s_bucket{%s,le=\"%" PRId64 "e-9\"} %" PRIu64 "\n", name, labels,
                FX_HISTOGRAM_BOUND(i), so_far);
    }
    uint64_t count = histogram->count;
    fprintf(out, "fastexec_%s_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", name, labels, count);
    fprintf(out, "fastexec_%s_sum{%s} %.0fe-9\n", name, labels, histogram->sum);
    fprintf(out, "fastexec_%s_count{%s} %" PRIu64 "\n", name, labels, count);
}

static void write_sample(FILE *out, const metric *m, const snapshot *pool) {
    const void *value = (const char *)&pool->stats + m->offset;
    if (m->type == HISTOGRAM) {
        write_histogram(out, m->name, pool->labels, value);
        return;
    }
    fprintf(out, "fastexec_%s{%s} ", m->name, pool->labels);
    if (m->type == INT_GAUGE)
        fprintf(out, "%d\n", *(const int *)value);
    else if (m->type == COUNTER)
        fprintf(out, "%" PRIu64 "\n", *(const uint64_t *)value);
    else if (*(const int64_t *)value == FX_UNBOUNDED)
        fputs("+Inf\n", out);
    else
        fprintf(out, "%" PRId64 "\n", *(const int64_t *)value);
}

static int write_all(FILE *out, const snapshot *pools, size_t count) {
    static const char *const types[] = {"gauge", "gauge", "counter", "histogram"};
    errno = 0;
    for (const metric *m = metrics; m < metrics + sizeof metrics / sizeof *metrics; m++) {
        fprintf(out, "# HELP fastexec_%s %s\n", m->name, m->help);
        fprintf(out, "# TYPE fastexec_%s %s\n", m->name, types[m->type]);
        for (size_t i = 0; i < count; i++)
            write_sample(out, m, &pools[i]);
    }
    if (fflush(out) == 0 && !ferror(out))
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
        if (!(error = fx_executor_get_stats(executors[i], &pools[i].stats)))
            error = label(pools, i);
    if (!error)
        error = write_all(out, pools, count);
    for (size_t i = 0; i < count; i++)
        free(pools[i].labels);
    free(pools);
    return error;
}
