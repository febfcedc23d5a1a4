#include <fastexec/error.h>
#include <fastexec/task.h>

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum {
    QUOTED_SIZE = 256,
    LONGEST_END = sizeof "\\xff...\""
};

/* Writes prefix"name", or nothing for NULL. No name can end the line or pass for part of it. */
static const char *quote(char out[QUOTED_SIZE], const char *prefix, const char *name) {
    if (!name)
        return "";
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
    stpcpy(end, *name ? "...\"" : "\"");
    return out;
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
    char task[QUOTED_SIZE];
    char pool[QUOTED_SIZE];
    /* A positive code is the task's own, and need not be an errno. */
    bool known = failure->error < 0;
    fprintf(stderr, "fastexec: task%s%s failed with %d%s%s\n",
            quote(task, " ", failure->task ? failure->task->name : NULL),
            quote(pool, " in pool ", failure->pool), failure->error, known ? ": " : "",
            known ? meaning(failure->error) : "");
}
