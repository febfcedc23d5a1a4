/** @file
 * Naming the task that has overflowed a fiber's stack. */
#ifndef FASTEXEC_OVERFLOW_H
#define FASTEXEC_OVERFLOW_H

#include <fastexec/error.h>

FX_BEGIN_DECLS

/**
 * Installs a handler for `SIGSEGV` that, when a fiber overflows its stack, prints the task's name,
 * its pool and `stack_size` to standard error. It covers every fiber executor, old or new.
 *
 * The process then dies of the signal, as it would have. Every other `SIGSEGV` goes to the handler
 * that the program had before, so call this after installing that one. If that handler has
 * `SA_ONSTACK` it also sees an overflow, after the line is printed.
 *
 * Later calls do nothing. Returns 0, or the error of `sigaction()`.
 */
FX_API int fx_report_stack_overflows(void);

FX_END_DECLS

#endif
