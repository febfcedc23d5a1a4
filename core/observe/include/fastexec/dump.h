/** @file
 * Seeing why a service is stuck. */
#ifndef FASTEXEC_DUMP_H
#define FASTEXEC_DUMP_H

#include <fastexec/executor.h>

FX_BEGIN_DECLS

/**
 * Writes, as text for people, what the executor's workers and fibers are doing: each task's name,
 * its state, what it waits for, and a backtrace if it is in one of the library's waits. Those with
 * the same backtrace are grouped. It also names each cycle of waits for mutexes and futures that
 * holds up one of the tasks, wherever in the process the cycle's members run.
 * For a queue, it shows the tasks in progress of that queue and of those on it.
 *
 * Any thread or task may call it, but no signal handler. It needs nothing of the workers, so it
 * works when they are blocked or deadlocked. They go on meanwhile, so the tasks are seen at
 * different instants. It blocks the calling thread, for a few microseconds a fiber.
 *
 * @retval 0        Written.
 * @retval -EINVAL  executor is NULL.
 * @return Or -ENOMEM or -ECHILD, with nothing written; or the error of writing to `fd`.
 */
FX_API int fx_executor_dump(fx_executor *executor, int fd);

FX_END_DECLS

#endif
