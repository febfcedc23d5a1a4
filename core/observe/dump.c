/* A survey, as text. */
#include "core/base/no_cancel.h"
#include "core/base/quote.h"
#include "core/observe/survey.h"
#include "core/observe/symbols.h"

#include <fastexec/descriptor.h>
#include <fastexec/dump.h>

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_LINES = 20 /* about the tasks of one group: each request may have a name of its own */
};

typedef struct {
    FILE *out;
    fx_survey survey;
    fx_symbols symbols;
    int64_t began;
} dump;

/* Neighbours in a sorted array. */
typedef struct {
    const fx_sighting **members;
    size_t count;
} run;

/* ---- One thread or fiber */

static const char *task_of(const fx_sighting *seen) {
    return seen->task ? seen->task : "unnamed";
}

static void print_name(dump *self, const char *prefix, const fx_executor *executor) {
    char quoted[FX_QUOTED_SIZE];
    fx__quote(quoted, prefix, executor->owner.name);
    fputs(quoted, self->out);
}

static void print_place(dump *self, const fx_sighting *seen) {
    if (seen->fiber)
        fprintf(self->out, "fiber %p, carrier %d", seen->fiber, seen->worker);
    else if (seen->pool)
        fprintf(self->out, "worker %d", seen->worker);
    else
        fprintf(self->out, "thread %s", seen->thread);
    if (seen->pool && !seen->is_wanted)
        fprintf(self->out, " of %s", seen->pool);
    if (seen->queue)
        print_name(self, ", queue ", seen->queue->executor);
}

static void print_who(dump *self, const fx_sighting *seen) {
    if (seen->state == FX_SEEN_IDLE || (!seen->pool && !seen->task)) {
        print_place(self, seen);
        return;
    }
    fprintf(self->out, "%s (", task_of(seen));
    print_place(self, seen);
    fputc(')', self->out);
}

static void print_holder(dump *self, const fx_sighting *seen) {
    const fx_sighting *holder = fx__survey_holder(&self->survey, seen);
    if (seen->is_unstarted)
        fputs(holder ? ", which is still queued behind " : ", which is still queued", self->out);
    else if (seen->reason == FX_FOR_FUTURE)
        fputs(holder ? ", run by " : "", self->out);
    else if (seen->holder)
        fputs(holder ? ", held by " : ", held by a thread or fiber that has ended", self->out);
    if (holder)
        print_who(self, holder);
}

static void print_wait(dump *self, const fx_sighting *seen) {
    fputs(fx__wait_words[seen->reason], self->out);
    if (seen->reason == FX_FOR_DESCRIPTOR)
        fprintf(self->out, " %d", (int)seen->object);
    else if (seen->object)
        fprintf(self->out, " %#" PRIxPTR, seen->object);
    if (seen->awaited_task)
        fprintf(self->out, " of %s", seen->awaited_task);
    print_holder(self, seen);
    if (seen->deadline != FX_FOREVER) {
        int64_t left = (seen->deadline - self->began) / FX_MS(1);
        fprintf(self->out, ", %" PRId64 " ms %s", imaxabs(left), left < 0 ? "overdue" : "left");
    }
}

static void print_state(dump *self, const fx_sighting *seen) {
    static const char *const words[] = {
        [FX_SEEN_RUNNING] = "running", [FX_SEEN_READY] = "ready to run", [FX_SEEN_IDLE] = "idle"};
    if (seen->state == FX_SEEN_WAITING)
        print_wait(self, seen);
    else
        fputs(words[seen->state], self->out);
}

static void print_line(dump *self, const fx_sighting *seen, size_t others) {
    fputs("  ", self->out);
    print_who(self, seen);
    if (others)
        fprintf(self->out, " and %zu more", others);
    fputs(": ", self->out);
    print_state(self, seen);
    fputc('\n', self->out);
}

/* ---- Sorting into groups by backtrace, and those into lines by name and object */

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

typedef int (*order)(const fx_sighting *, const fx_sighting *);

static int by_group(const fx_sighting *a, const fx_sighting *b) {
    int sign = COMPARE(a->state, b->state);
    sign = sign ? sign : COMPARE(!a->fiber, !b->fiber);
    return sign ? sign : COMPARE((uintptr_t)a->trace, (uintptr_t)b->trace);
}

static int by_line(const fx_sighting *a, const fx_sighting *b) {
    int sign = by_group(a, b);
    sign = sign ? sign : strcmp(task_of(a), task_of(b));
    sign = sign ? sign : COMPARE((uintptr_t)a->queue, (uintptr_t)b->queue);
    sign = sign ? sign : COMPARE(a->reason, b->reason);
    sign = sign ? sign : COMPARE(a->object, b->object);
    /* It matters which carrier has a crowd of fibers that are ready. */
    return sign || a->state == FX_SEEN_WAITING ? sign : COMPARE(a->worker, b->worker);
}

/* A line shows its first member, so let that be the one with the least time left. */
static int in_full(const void *left, const void *right) {
    const fx_sighting *a = *(fx_sighting *const *)left, *b = *(fx_sighting *const *)right;
    int sign = by_line(a, b);
    sign = sign ? sign : COMPARE(a->deadline, b->deadline);
    return sign ? sign : COMPARE(a->worker, b->worker);
}

/* Removes the first members, for as long as they are equal. There must be one. */
static run take_equal(run *rest, order compare) {
    run first = {rest->members, 1};
    while (first.count < rest->count && compare(*first.members, first.members[first.count]) == 0)
        first.count++;
    *rest = (run){rest->members + first.count, rest->count - first.count};
    return first;
}

/* ---- The sections */

static void print_heading(dump *self, const fx_executor_stats *stats, int state) {
    static const char *const states[] = {[FX_EXECUTOR_RUNNING] = "accepting tasks",
                                         [FX_EXECUTOR_SHUTDOWN] = "shut down",
                                         [FX_EXECUTOR_STOPPING] = "stopping",
                                         [FX_EXECUTOR_TERMINATED] = "terminated"};
    char name[FX_QUOTED_SIZE];
    fx__quote(name, "executor ", stats->name);
    fprintf(self->out,
            "%s: %s; threads %d, active %" PRId64 ", queued %" PRId64 ", timers %" PRId64 "\n",
            name, states[state], stats->pool_size, stats->active, stats->queued + stats->timers_due,
            stats->timers);
}

/* Those below `head` that have a backlog. */
static void print_queues(dump *self, const fx_executor *head) {
    size_t count = 0;
    for (size_t i = 0; i < self->survey.family.count; i++) {
        fx_executor *queue = self->survey.family.members[i].executor;
        fx_executor_stats stats = {0};
        queue->ops->stats(queue, &stats);
        if (queue == head || stats.queued <= 0 || ++count > MOST_LINES)
            continue;
        print_name(self, "  queue ", queue);
        fprintf(self->out, ": active %" PRId64 " of %d, queued %" PRId64 "\n", stats.active,
                stats.max_threads, stats.queued);
    }
    if (count > MOST_LINES)
        fprintf(self->out, "  and %zu other queues with tasks queued\n", count - MOST_LINES);
}

static void print_cycle(dump *self, const fx_sighting *first) {
    fputs("\ncycle of waits:\n", self->out);
    const fx_sighting *member = first;
    do {
        print_line(self, member, 0);
        member = fx__survey_holder(&self->survey, member);
    } while (member != first);
}

static void print_trace(dump *self, const fx_backtrace *trace) {
    for (size_t i = 0; i < trace->depth; i++) {
        fprintf(self->out, "    #%-2zu ", i);
        fx__symbols_print(&self->symbols, self->out, trace->calls[i]);
        fputc('\n', self->out);
    }
    if (trace->is_cut)
        fputs("    ...\n", self->out);
}

static void print_group(dump *self, run group) {
    const fx_sighting *first = *group.members;
    fprintf(self->out, "\n%zu %s%s:\n", group.count, first->fiber ? "fiber" : "worker",
            group.count == 1 ? "" : "s");
    for (int lines = 0; group.count && (lines < MOST_LINES || !first->fiber); lines++) {
        run line = take_equal(&group, by_line);
        print_line(self, *line.members, line.count - 1);
    }
    if (group.count)
        fprintf(self->out, "  and %zu others\n", group.count);
    if (first->trace)
        print_trace(self, first->trace);
}

static int print_sightings(dump *self) {
    const fx_survey *survey = &self->survey;
    const fx_sighting **wanted = calloc(survey->count + 1, sizeof *wanted);
    if (!wanted)
        return -ENOMEM;
    run rest = {wanted, 0};
    for (size_t i = 0; i < survey->count; i++) {
        const fx_sighting *seen = &survey->sightings[i];
        if (seen->begins_cycle)
            print_cycle(self, seen);
        /* A fiber that is running speaks for its carrier. */
        const fx_sighting *carried = fx__survey_find(survey, seen->carried);
        if (seen->is_wanted && !(carried && carried->state == FX_SEEN_RUNNING))
            wanted[rest.count++] = seen;
    }
    qsort(wanted, rest.count, sizeof *wanted, in_full);
    while (rest.count)
        print_group(self, take_equal(&rest, by_group));
    free(wanted);
    return 0;
}

/* ---- Gathering the text. If open_memstream() cannot grow, glibc drops text and sets no error. */

typedef struct {
    char *bytes;
    size_t size, capacity;
    bool is_short;
} buffer;

static ssize_t append(void *arg, const char *bytes, size_t size) {
    buffer *text = arg;
    if (size > text->capacity - text->size) {
        size_t capacity = 2 * text->capacity + size;
        char *larger = realloc(text->bytes, capacity);
        if (!larger) {
            text->is_short = true;
            return 0;
        }
        text->bytes = larger;
        text->capacity = capacity;
    }
    memcpy(text->bytes + text->size, bytes, size);
    text->size += size;
    return (ssize_t)size;
}

static int compose(fx_executor *executor, buffer *text) {
    FX_NO_CANCEL();
    fx_executor_stats stats;
    int error = fx_executor_get_stats(executor, &stats);
    if (error)
        return error;
    dump self = {.out = fopencookie(text, "w", (cookie_io_functions_t){.write = append}),
                 .began = fx_now()};
    if (!self.out)
        return -ENOMEM;
    print_heading(&self, &stats, fx_executor_state(executor));
    error = fx__survey_take(&self.survey, executor);
    if (!error) {
        print_queues(&self, executor);
        error = print_sightings(&self);
    }
    fx__survey_destroy(&self.survey);
    fx__symbols_destroy(&self.symbols);
    return fclose(self.out) != 0 || text->is_short ? -ENOMEM : error;
}

/* ---- Writing it out. fx_write() would wait for its turn, which a stuck fiber may have. */

static ssize_t write_some(int fd, const char *text, size_t size) {
    FX_NO_CANCEL();
    ssize_t count = write(fd, text, size);
    return count < 0 ? -errno : count;
}

static int write_all(int fd, const char *text, size_t size) {
    while (size > 0) {
        ssize_t result = write_some(fd, text, size);
        if (result >= 0) {
            text += result;
            size -= (size_t)result;
        } else if (result == -EAGAIN) {
            int events = fx_wait_fd(fd, POLLOUT, FX_FOREVER);
            if (events < 0)
                return events;
        } else if (result != -EINTR) {
            return (int)result;
        }
    }
    return 0;
}

int fx_executor_dump(fx_executor *executor, int fd) {
    buffer text = {0};
    int error = compose(executor, &text);
    if (!error)
        error = write_all(fd, text.bytes, text.size);
    free(text.bytes);
    return error;
}
