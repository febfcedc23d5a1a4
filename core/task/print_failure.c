#include "core/base/no_cancel.h"
#include "core/base/quote.h"

#include <fastexec/error.h>
#include <fastexec/task.h>

#include <stdio.h>
#include <string.h>

/* The task may have had its code from any call, so ours is not the meaning to give it. */
static const char *meaning(int code) {
    const char *text = code > FX_FAILED ? strerrordesc_np(-code) : NULL;
    return text ? text : fx_strerror(code);
}

static char *explain(char *end, const fx_failure *failure) {
    if (failure->message)
        return fx__quote(end, " failed: ", failure->message);
    end += sprintf(end, " failed with %d", failure->error);
    /* A positive code is the task's own, and need not be an errno. */
    return failure->error < 0 ? stpcpy(stpcpy(end, ": "), meaning(failure->error)) : end;
}

void fx_print_failure(const fx_failure *failure, void *context) {
    (void)context;
    if (!failure)
        return;
    char line[4 * FX_QUOTED_SIZE];
    char *end = stpcpy(line, "fastexec: task");
    end = fx__quote(end, " ", failure->task ? failure->task->name : NULL);
    end = fx__quote(end, " in pool ", failure->pool);
    stpcpy(explain(end, failure), "\n");
    FX_NO_CANCEL();
    fputs(line, stderr);
}
