/** @file
 * Errors. Calls return 0 or a negative code: `-errno`, or FX_FAILED. */
#ifndef FASTEXEC_ERROR_H
#define FASTEXEC_ERROR_H

#include <fastexec/version.h>

#include <errno.h>

FX_BEGIN_DECLS

/** The task ran and failed. fx_future_error() gives what it returned. */
#define FX_FAILED (-4096)

/** Explains a code that the library returned. The text is static and never NULL. */
FX_API const char *fx_strerror(int code);

/**
 * Names the argument or setting behind this thread's latest -EINVAL, such as
 * "max_threads (2) is below core_threads (4)".
 *
 * Like errno, it means something only straight after the call that failed. The text belongs to
 * the thread and is never NULL.
 */
FX_API const char *fx_error_detail(void);

FX_END_DECLS

#endif
