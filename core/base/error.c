#include "core/base/error.h"

#include "core/base/sanitizers.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

FX_SHARED_THREAD_LOCAL char fx__detail[FX_DETAIL_SIZE];

const char *fx_error_detail(void) {
    return fx__detail;
}

void fx__explain(const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(fx__detail, sizeof fx__detail, format, args);
    va_end(args);
}

int fx__config_read(void *defaults, const void *config, const char *initialiser) {
    if (!config)
        return 0;
    size_t size = *(const size_t *)config;
    if (size != *(const size_t *)defaults)
        return fx__fail(-EINVAL, "the config was not made from this version's %s", initialiser);
    memcpy(defaults, config, size);
    return 0;
}

const char *fx_strerror(int code) {
    switch (code) {
    case FX_FAILED:
        return "The task failed";
    case -EAGAIN:
        return "No room for the task, or no thread to run it";
    case -ESHUTDOWN:
        return "The pool is shut down";
    case -ETIMEDOUT:
        return "Timed out";
    case -EINTR:
        return "The task was interrupted";
    case -ECANCELED:
        return "The task was cancelled";
    case -EDEADLK:
        return "The call would wait for its own caller";
    case -ENODATA:
        return "No task has been sampled yet";
    case -ECHILD:
        return "The pool belongs to the parent of this forked process";
    default:
        break;
    }
    const char *text = code <= 0 && code > FX_FAILED ? strerrordesc_np(-code) : NULL;
    return text ? text : "Unknown error";
}
