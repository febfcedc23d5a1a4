/** @file
 * Statistics in the Prometheus text format, version 0.0.4.
 *
 * Each executor's name is its `pool` label, with any bytes that are not UTF-8 replaced. Executors
 * that would share a label are told apart by a `copy` label, counting from 2. */
#ifndef FASTEXEC_PROMETHEUS_H
#define FASTEXEC_PROMETHEUS_H

#include <fastexec/executor.h>

#include <stdio.h>

FX_BEGIN_DECLS

/** The `Content-Type` to serve the text with. */
#define FX_PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/**
 * Writes the metrics of `count` executors to `out`, and flushes it. For a string, use
 * `open_memstream()`. It does not hold up the executors, and the locale makes no difference.
 *
 * @retval 0        Written.
 * @retval -EINVAL  out or an executor is NULL; nothing was written.
 * @return Or -ENOMEM, -ECHILD, or the error of the stream.
 */
FX_API int fx_write_prometheus(FILE *out, fx_executor *const *executors, size_t count);

FX_END_DECLS

#endif
