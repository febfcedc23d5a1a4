/* For tests of fx_executor_dump(): reading a dump, and tasks to find in one. */
#ifndef TESTS_SUPPORT_DUMP_KIT_H
#define TESTS_SUPPORT_DUMP_KIT_H

#include "tests/support/waiting_kit.h"

extern char *last_dump;

/* Replaces last_dump, and returns it. */
char *dump_of(fx_executor *executor);

/* Whether one line has the parts of `pattern`, between which * stands for anything. */
bool has_line(const char *lines, const char *pattern);

/* Dumps until such a line appears. */
__attribute__((format(printf, 2, 3))) void expect_line(fx_executor *executor, const char *format,
                                                       ...);

/* How often `part` occurs in last_dump. */
int count_of(const char *part);

fx_future *start_named(fx_executor *executor, const char *name, fx_run_fn fn, void *arg);

/* Both interrupt what is running, and give up the handle. */
void stop_task(fx_future *future);
void stop_executor(fx_executor *executor);

fx_executor *make_serial(fx_executor *parent, const char *name);

/* Turns an interrupt or a cancel into success. A task that passes its wait's result through this
 * does not wait in a tail call, which would leave it no frame. */
int quietly(int error);

/* Tasks that wait quietly. */
int nap(void *unused);
int await_future(void *future);
int await_mutex(void *mutex);

#endif
