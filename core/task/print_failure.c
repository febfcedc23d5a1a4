#include "core/base/no_cancel.h"

#include <fastexec/error.h>
#include <fastexec/task.h>

#include <stdio.h>
#include <string.h>

enum {
    QUOTED_SIZE = 256,
    LONGEST_END = sizeof "\\xff...\""
};

/* Writes prefix"name", or nothing for NULL, in under QUOTED_SIZE bytes, and returns their end. No
 * name can end the line or pass for part of it. */
static char *quote(char *out, const char *prefix, const char *name) {
    if (!name)
        return out;
    char *end = stpcpy(stpcpy(out, prefix), "\"");
    for (; *name && end - out < QUOTED_SIZE - LONGEST_END; name++) {
        unsigned char c = (unsigned char)*name;
        if (c < ' ' || c == 0x7f) {
            end += sprintf(end, "\\x%02x", c);
            continue;
        }
        if (c == '"' || c == '\\')
            *end++ = '\\';
        *end++ = *name;
    }
    return stpcpy(end, *name ? "...\"" : "\"");
}

/* The task may have had its code from any call, so ours is not the meaning to give it. */
static const char *meaning(int code) {
    const char *text = code > FX_FAILED ? strerrordesc_np(-code) : NULL;
    return text ? text : fx_strerror(code);
}

void fx_print_failure(const fx_failure *failure, void *context) {
    (void)context;
    if (!failure)
        return;
    char line[3 * QUOTED_SIZE];
    char *end = stpcpy(line, "fastexec: task");
    end = quote(end, " ", failure->task ? failure->task->name : NULL);
    end = quote(end, " in pool ", failure->pool);
    end += sprintf(end, " failed with %d", failure->error);
    /* A positive code is the task's own, and need not be an errno. */
    if (failure->error < 0)
        end = stpcpy(stpcpy(end, ": "), meaning(failure->error));
    stpcpy(end, "\n");
    FX_NO_CANCEL();
    fputs(line, stderr);
}
